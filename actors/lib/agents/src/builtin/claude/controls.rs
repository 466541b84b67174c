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

fn digit(place: usize) -> Option<Key> {
    char::from_digit(place as u32 + 1, 10).map(Key::Char)
}

/// The number of the option that the cursor is on.
fn cursor_number(plain: &str) -> Option<usize> {
    let line = plain.lines().rfind(|line| line.trim_start().starts_with('❯'))?;
    line.trim_start_matches([' ', '❯']).split_once(". ")?.0.parse().ok()
}

/// The digits that leave just the boxes at `places` ticked.
fn toggles(plain: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
    let is_ticked = |place: usize| plain.contains(&format!("{}. [✔]", place + 1));
    let wrong = (0..ask.options.len()).filter(|&place| is_ticked(place) != places.contains(&place));
    wrong.map(digit).collect()
}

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
        let steps = field.checked_sub(cursor_number(&plain)?)?;
        let is_empty_field =
            |line: &str| line.contains(&format!("{field}. ")) && line.contains("Type something");
        let submit = vec![Key::Enter; 1 + usize::from(ask.multiple)];
        plain.lines().any(is_empty_field).then(|| (vec![Key::Down; steps], submit))
    }

    fn tick(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
        let plain = ask.multiple.then(|| text::plain(styled))?;
        let digits = toggles(&plain, ask, places)?;
        // With the cursor in the field, a digit would be typed there.
        Some(match !digits.is_empty() && cursor_number(&plain)? > ask.options.len() {
            true => [vec![Key::Up], digits, vec![Key::Down]].concat(),
            false => digits,
        })
    }

    fn choose(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>> {
        let plain = text::plain(styled);
        let Shown::Dialog(dialog) = screen::read(&plain) else { return None };
        let cursor_line = plain.lines().rfind(|line| line.trim_start().starts_with('❯'))?;
        let cursor_label = cursor_line.trim_start_matches([' ', '❯']);
        let number = cursor_number(&plain);
        // With the cursor in a field for free text, a digit would be typed there.
        let is_in_field = number.is_some_and(|number| number > ask.options.len())
            || cursor_label.contains("Tell Claude");
        if is_in_field {
            return None;
        }
        if ask.multiple {
            // Right goes to the next question's tab or, where there are no tabs, to a Submit button.
            let submit = (!dialog.title().ends_with("Submit")).then_some(Key::Enter);
            let toggles = toggles(&plain, ask, places)?.into_iter();
            return Some(toggles.chain([Key::Right]).chain(submit).collect());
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
