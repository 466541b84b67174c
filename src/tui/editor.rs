//! A small text editor: text, a cursor, and the usual keys of a shell's prompt.

use std::ops::Range;

use holdfast_protocol::queue::MAX_PROMPT_BYTES;
use holdfast_protocol::text;
use ratatui::crossterm::event::KeyCode;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::keys::Key;
use super::keys::Key::{Control, Plain};

/// Text that would pass what can be sent. None of it is taken, since a part could mislead.
#[derive(Debug, thiserror::Error)]
#[error("that would make more than {MAX_PROMPT_BYTES} bytes, so none of it was added")]
pub struct TooLong;

#[derive(Clone, Default)]
pub struct Editor {
    text: String,
    /// In bytes.
    cursor: usize,
}

impl Editor {
    pub fn of(text: String) -> Editor {
        Editor { cursor: text.len(), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn insert(&mut self, typed: &str) -> Result<(), TooLong> {
        let typed = text::plain(typed);
        if self.text.len() + typed.len() > MAX_PROMPT_BYTES {
            return Err(TooLong);
        }
        self.text.insert_str(self.cursor, &typed);
        self.cursor += typed.len();
        Ok(())
    }

    /// `width` is that of the lines on the screen, among which the arrows move.
    pub fn press(&mut self, key: Key, width: usize) -> Result<(), TooLong> {
        let (at, (before, after)) = (self.cursor, self.text.split_at(self.cursor));
        let previous = at - before.graphemes(true).next_back().map_or(0, str::len);
        let next = at + after.graphemes(true).next().map_or(0, str::len);
        let start = before.rfind('\n').map_or(0, |found| found + 1);
        let end = at + after.find('\n').unwrap_or(after.len());
        let word = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        match key {
            Plain(KeyCode::Char(typed)) => return self.insert(typed.encode_utf8(&mut [0; 4])),
            Plain(KeyCode::Left) | Control('b') => self.cursor = previous,
            Plain(KeyCode::Right) | Control('f') => self.cursor = next,
            Plain(KeyCode::Home) | Control('a') => self.cursor = start,
            Plain(KeyCode::End) | Control('e') => self.cursor = end,
            Plain(KeyCode::Up) => self.climb(-1, width),
            Plain(KeyCode::Down) => self.climb(1, width),
            Plain(KeyCode::Backspace) | Control('h') => self.delete(previous..at),
            Plain(KeyCode::Delete) | Control('d') => self.delete(at..next),
            Control('w') => self.delete(word..at),
            Control('u') => self.delete(start..at),
            Control('k') => self.delete(at..end),
            Control('x') => self.delete(0..self.text.len()),
            _ => {}
        }
        Ok(())
    }

    /// The text in lines of `width` columns, and the cursor's line and column.
    pub fn layout(&self, width: usize) -> (Vec<String>, (usize, usize)) {
        let lines = self.lines(width);
        let cursor = self.locate(&lines);
        (lines.into_iter().map(|line| self.text[line].replace('\t', " ")).collect(), cursor)
    }

    fn delete(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.text.drain(range);
    }

    fn climb(&mut self, by: isize, width: usize) {
        let lines = self.lines(width);
        let (line, column) = self.locate(&lines);
        let Some(target) = line.checked_add_signed(by).filter(|&to| to < lines.len()) else {
            return;
        };
        let Range { start, end } = lines[target];
        // The end of a wrapped line is the start of the next.
        let is_wrapped = lines.get(target + 1).is_some_and(|next| next.start == end);
        let stops = self.text[start..end].grapheme_indices(true).map(|(at, _)| start + at);
        let stops = stops.chain((!is_wrapped).then_some(end));
        self.cursor =
            stops.take_while(|&at| self.text[start..at].width() <= column).last().unwrap_or(start);
    }

    fn locate(&self, lines: &[Range<usize>]) -> (usize, usize) {
        let line = lines.partition_point(|line| line.start <= self.cursor) - 1;
        (line, self.text[lines[line].start..self.cursor].width())
    }

    /// Broken after spaces where there are any. Every byte but the line feeds is in one.
    fn lines(&self, width: usize) -> Vec<Range<usize>> {
        let (mut lines, mut start, mut used) = (Vec::new(), 0, 0);
        for (at, symbol) in self.text.grapheme_indices(true) {
            if symbol == "\n" {
                lines.push(start..at);
                (start, used) = (at + 1, 0);
                continue;
            }
            while used + symbol.width() > width && at > start {
                let end = self.text[start..at].rfind(' ').map_or(at, |space| start + space + 1);
                lines.push(start..end);
                (start, used) = (end, self.text[end..at].width());
            }
            used += symbol.width();
        }
        lines.push(start..self.text.len());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str, keys: &[Key]) -> Editor {
        let mut editor = Editor::of(text.to_owned());
        keys.iter().for_each(|&key| editor.press(key, 8).unwrap());
        editor
    }

    #[test]
    fn keys_move_over_and_delete_whole_characters_words_and_lines() {
        let (left, backspace) = (Plain(KeyCode::Left), Plain(KeyCode::Backspace));
        assert_eq!(after("a👩‍👩‍👧e\u{301}", &[left, backspace]).text(), "ae\u{301}");
        assert_eq!(after("one two  ", &[Control('w')]).text(), "one ");
        assert_eq!(after("one\ntwo", &[left, Control('u')]).text(), "one\no");
        assert_eq!(after("", &[left, backspace, Plain(KeyCode::Delete)]).text(), "");
    }

    #[test]
    fn the_cursor_keeps_its_column_through_wrapped_lines_of_wide_characters() {
        let (lines, cursor) = after("say 日本語の文\nabcd", &[Plain(KeyCode::Up)]).layout(8);
        assert_eq!(lines, ["say ", "日本語の", "文", "abcd"]);
        assert_eq!(cursor, (2, 2));
        assert_eq!(after("say 日本語の文", &[Plain(KeyCode::Up); 5]).layout(8).1, (0, 2));
    }

    #[test]
    fn a_paste_loses_only_its_controls_and_one_too_long_is_refused_whole() {
        let mut editor = Editor::default();
        editor.insert("a\r\n\tb\x1b[201~\rc").unwrap();
        assert!(editor.insert(&"x".repeat(MAX_PROMPT_BYTES)).is_err());
        assert_eq!(editor.text(), "a\n\tb\nc");
    }
}
