//! Evidence from a screen, for an agent with no transcript: the lines that were never seen before.
//!
//! Text is compared by its letters and digits alone, run together, so that a redraw, a new width
//! or a shifted window shows nothing new. The price is that a line repeated word for word is not
//! new either.

use std::collections::{HashSet, VecDeque};

use crate::file::Place;
use crate::timeline::{Item, Source, Speaker, Timeline};

/// How much of what was seen is remembered, and how much new text waits for a model.
const MAX_KNOWN_BYTES: usize = 512 << 10;
const MAX_ITEMS: usize = 256;
/// A shorter line would be found in any text, so it cannot show where a capture continues.
const ANCHOR_BYTES: usize = 12;
/// Lines are grouped into items that need no cutting.
const ITEM_BYTES: usize = 1500;

#[derive(Default)]
pub struct ScreenLines {
    known: String,
    /// The unknown lines of the last capture. A spinner or a half-drawn line is gone by the next.
    candidates: HashSet<String>,
    items: VecDeque<Item>,
    /// How many items there have ever been.
    end: u64,
    has_baseline: bool,
    /// Whether the last capture had a line long enough to be found again.
    had_anchor: bool,
}

fn letters(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).collect()
}

impl ScreenLines {
    /// Takes a capture of the screen and some scrollback. An empty capture is ignored.
    pub fn take(&mut self, capture: &str) {
        let lines = capture.lines().map(|line| (line.trim(), letters(line)));
        let lines: Vec<_> = lines.filter(|(_, letters)| !letters.is_empty()).collect();
        if lines.is_empty() {
            return;
        }
        let is_known: Vec<_> =
            lines.iter().map(|(_, letters)| self.known.contains(letters)).collect();
        let anchor = (0..lines.len()).find(|&at| is_known[at] && lines[at].1.len() >= ANCHOR_BYTES);
        // What stands above the first known line was there before, and has been scrolled to. With
        // no known line at all, continuity is lost, and this capture is a new baseline.
        let first = if self.had_anchor { anchor.unwrap_or(lines.len()) } else { 0 };
        let is_first = !std::mem::replace(&mut self.has_baseline, true);
        let before = std::mem::take(&mut self.candidates);
        let (mut new, mut settled) = (Vec::new(), String::new());
        for (at, (line, letters)) in lines.iter().enumerate() {
            let is_candidate = !is_first && at >= first && !is_known[at];
            if is_candidate && !before.contains(letters) {
                self.candidates.insert(letters.clone());
                continue;
            }
            new.extend((is_first || is_candidate).then_some(*line));
            settled += letters;
        }
        self.had_anchor = lines.iter().any(|(_, letters)| {
            letters.len() >= ANCHOR_BYTES && !self.candidates.contains(letters)
        });
        self.remember(&settled);
        self.add(&new);
    }

    fn remember(&mut self, text: &str) {
        if !self.known.contains(text) {
            self.known += text;
            let excess = self.known.len().saturating_sub(MAX_KNOWN_BYTES);
            self.known.drain(..self.known.ceil_char_boundary(excess));
        }
    }

    fn add(&mut self, lines: &[&str]) {
        let mut groups: Vec<String> = Vec::new();
        for line in lines {
            match groups.last_mut().filter(|group| group.len() + line.len() < ITEM_BYTES) {
                Some(group) => *group += &format!("\n{line}"),
                None => groups.push((*line).to_owned()),
            }
        }
        for text in groups {
            self.end += 1;
            self.items.push_back(Item { speaker: Speaker::Screen, text, end: self.end });
        }
        self.items.drain(..self.items.len().saturating_sub(MAX_ITEMS));
    }

    /// All that has been seen so far belongs to an earlier conversation.
    pub fn start_conversation(&mut self) {
        self.items.clear();
        let unconfirmed: String = self.candidates.drain().collect();
        self.remember(&unconfirmed);
    }

    /// The first capture, then each run of new lines.
    pub fn timeline(&self) -> Timeline {
        Timeline {
            source: Source::Lines(self.items.iter().cloned().collect()),
            end: Place { offset: self.end, ..Place::default() },
            last_content: self.end,
            // Lines that have been seen only once may be the end of a reply.
            in_turn: !self.candidates.is_empty(),
            ..Timeline::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "Please review acme/api#12 today\nI have left two comments on it\n> ";

    fn new_after(captures: &[&str]) -> Vec<String> {
        let mut screen = ScreenLines::default();
        [START].iter().chain(captures).for_each(|capture| screen.take(capture));
        screen.items.into_iter().skip(1).map(|item| item.text).collect()
    }

    #[test]
    fn a_line_is_new_once_it_has_stood_for_two_captures_and_only_once() {
        let (one, two) = (
            format!("{START}\nNow fix #13\nWorking 1s"),
            format!("{START}\nNow fix #13\nWorking 2s"),
        );
        assert_eq!(new_after(&[&one, &two, START, &one, START, &two]), ["Now fix #13"]);
    }

    #[test]
    fn a_resize_a_redraw_and_a_shifted_window_show_nothing_new() {
        let narrow = "│ Please review ac\n│ me/api#12 today I\n│ have left two comments on it";
        let taller = format!("Work on acme/api#7 from long ago\n{START}");
        let elsewhere = "A different screen altogether";
        assert_eq!(
            new_after(&[narrow, narrow, "", &taller, &taller, elsewhere, elsewhere, START, START]),
            [""; 0]
        );
    }
}
