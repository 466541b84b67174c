//! Claude Code's input box, and the keys that answer its dialogs.

use std::sync::Arc;

use holdfast_protocol::session::Ask;
use holdfast_protocol::text;
use holdfast_wire::key::Key;

use super::screen::{self, Shown};
use crate::adapter::{Controls, Input};
use crate::rules::Rules;
use crate::styled;

pub struct ClaudeControls(pub Arc<Rules>);

impl Controls for ClaudeControls {
    fn input(&self, styled: &str) -> Input {
        // The agent view has the same box, and a prompt there starts another session.
        let is_agent_view = screen::input_text(&text::plain(styled))
            .is_some_and(|text| text.contains("describe a task for"));
        match screen::input_text(&styled::without_hints(styled)).filter(|_| !is_agent_view) {
            None => Input::Absent,
            // Only blank lines of a draft that has scrolled are in view.
            Some(text) if text.is_empty() => Input::Draft(text),
            // Any other mark is a mode of the user's, such as `!` for the shell.
            Some(text) => match text.strip_prefix(['❯', '>']).unwrap_or(&text).trim() {
                "" => Input::Empty,
                draft => Input::Draft(draft.to_owned()),
            },
        }
    }

    fn rules(&self) -> &Rules {
        &self.0
    }

    /// The field is the option after the last. A list of boxes has a button under it.
    fn own_words(&self, styled: &str, ask: &Ask) -> Option<(Vec<Key>, Vec<Key>)> {
        let (plain, field) = (text::plain(styled), ask.options.len() + 1);
        let cursor_line = plain.lines().rfind(|line| line.trim_start().starts_with('❯'))?;
        let (number, _) = cursor_line.trim_start_matches([' ', '❯']).split_once(". ")?;
        let steps = field.checked_sub(number.parse().ok()?)?;
        let is_empty_field =
            |line: &str| line.contains(&format!("{field}. ")) && line.contains("Type something");
        let submit = vec![Key::Enter; 1 + usize::from(ask.multiple)];
        plain.lines().any(is_empty_field).then(|| (vec![Key::Down; steps], submit))
    }

    fn choose(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
        let plain = text::plain(styled);
        let Shown::Dialog(dialog) = screen::read(&plain) else { return None };
        let digit = |place: usize| char::from_digit(place as u32 + 1, 10).map(Key::Char);
        let cursor_line = plain.lines().rfind(|line| line.trim_start().starts_with('❯'))?;
        let cursor_label = cursor_line.trim_start_matches([' ', '❯']);
        let number =
            cursor_label.split_once(". ").and_then(|(number, _)| number.parse::<usize>().ok());
        // With the cursor in a field for free text, a digit would be typed there.
        let is_in_field = number.is_some_and(|number| number > ask.options.len())
            || cursor_label.contains("Tell Claude");
        if is_in_field {
            return None;
        }
        if ask.multiple {
            let is_ticked = |place: usize| plain.contains(&format!("{}. [✔]", place + 1));
            let toggled =
                (0..ask.options.len()).filter(|&place| is_ticked(place) != places.contains(&place));
            // Right goes to the next question's tab or, where there are no tabs, to a Submit button.
            let submit = (!dialog.title().ends_with("Submit")).then_some(Some(Key::Enter));
            return toggled.map(digit).chain([Some(Key::Right)]).chain(submit).collect();
        }
        let &place = places.first()?;
        if dialog.options.get(place)?.label.starts_with("Tell Claude") {
            return Some(vec![Key::Escape]);
        }
        if let Some(key) = digit(place).filter(|_| number.is_some()) {
            return Some(vec![key]);
        }
        let unnumbered =
            || dialog.options.iter().position(|option| cursor_label.starts_with(&option.label));
        let cursor = number.map(|number| number.saturating_sub(1)).or_else(unnumbered)?;
        let step = if place > cursor { Key::Down } else { Key::Up };
        Some(std::iter::repeat_n(step, place.abs_diff(cursor)).chain([Key::Enter]).collect())
    }
}
