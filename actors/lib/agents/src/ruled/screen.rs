//! Applying an agent's rules to successive screens, and timing what changes between them.

use std::time::{Duration, Instant};

use holdfast_protocol::session::Ask;

use crate::adapter::{Controls, Input, Screen};
use crate::reopening::Reopening;
use crate::rules::{Reading, Rules, Signs};

/// An agent may lay a dialog that is too tall out several times, and hide other lines each time.
const LAYOUT_TIME: Duration = Duration::from_millis(600);
/// Text that streams changes the screen at least this often.
const CHANGE_TIME: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub struct ScreenReader {
    /// Whether any screen so far has shown an input box or a dialog.
    pub has_drawn: bool,
    /// The last screen that the rules were applied to, and its signs.
    last: Option<(String, Signs)>,
    reading: Reading,
    pub input: Input,
    /// The upper half of the last screen, and when that last changed.
    top: Option<(String, Option<Instant>)>,
    /// The id of the ask on the screen, and when it was first read.
    ask_seen: Option<(String, Instant)>,
}

impl ScreenReader {
    /// What the rules make of `screen`, and whether its input box shows.
    pub fn read(
        &mut self,
        rules: &Rules,
        screen: &Screen,
        mut signs: Signs,
        reopening: &mut Reopening,
    ) -> (Reading, bool) {
        if rules.minds_change() {
            let lines: Vec<_> = screen.text.lines().collect();
            let top = lines[..lines.len() / 2].concat();
            let before = self.top.take();
            let changed =
                before.and_then(|(old, at)| if old == top { at } else { Some(screen.taken) });
            self.top = Some((top, changed));
            signs.is_changing = changed.is_some_and(|at| at.elapsed() < CHANGE_TIME);
        }
        if self.last.as_ref().is_none_or(|(text, old)| (text, old) != (&screen.text, &signs)) {
            self.input = rules.input(&screen.text);
            reopening.read_screen(rules, &screen.text, self.input == Input::Empty);
            self.reading = rules.read(&screen.text, &signs);
            self.has_drawn |= self.input != Input::Absent || self.reading.ask.is_some();
            self.last = Some((screen.text.clone(), signs));
        }
        (self.reading.clone(), self.input != Input::Absent)
    }

    /// Whether `ask` is cut, and so new that the agent may still lay its dialog out again.
    pub fn may_redraw(&mut self, ask: Option<&Ask>, screen: Option<&Screen>) -> bool {
        let earlier = self.ask_seen.take();
        let Some((ask, screen)) = ask.zip(screen) else { return false };
        let since = earlier.filter(|(id, _)| *id == ask.id).map_or(screen.taken, |(_, at)| at);
        self.ask_seen = Some((ask.id.clone(), since));
        ask.cut && screen.taken.saturating_duration_since(since) < LAYOUT_TIME
    }
}
