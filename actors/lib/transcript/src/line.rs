//! Gathering one JSON line of any length in bounded memory, by cutting its long strings.
//!
//! A 20 MB line is an image or a command's output inside an ordinary row, and the row still
//! matters: it may be the request, or the result that ends a step. serde_json would hold the whole
//! string, 20 MB, where this holds only its two ends, so the line is cut before it is parsed.

use std::borrow::Cow;

use holdfast_protocol::text;

/// What is kept of each string's start: more than is ever shown or sent to a model.
const MAX_STRING_BYTES: usize = 32 << 10;
/// What is kept of a longer string's end, where a reply has its question and a log its outcome.
const END_BYTES: usize = 4 << 10;
const GAP: &str = " […] ";
/// A line that is longer even after cutting is skipped.
const MAX_LINE_BYTES: usize = 2 << 20;
/// The longest escape, `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// The same two limits for a person who reads the conversation, and wants a long reply whole.
const MAX_WHOLE_STRING_BYTES: usize = 1 << 20;
const MAX_WHOLE_LINE_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct LineBuffer {
    keeps_whole: bool,
    kept: Vec<u8>,
    /// Inside a string: how many more bytes of its start may be kept.
    room: Option<usize>,
    /// The latest bytes of a string that has run out of room.
    rest: Vec<u8>,
    /// Whether any have been dropped before those.
    has_gap: bool,
    /// Whether the last byte was a backslash that escapes the next.
    escaping: bool,
}

impl LineBuffer {
    pub fn new(keeps_whole: bool) -> LineBuffer {
        LineBuffer { keeps_whole, ..LineBuffer::default() }
    }

    fn max_string_bytes(&self) -> usize {
        if self.keeps_whole { MAX_WHOLE_STRING_BYTES } else { MAX_STRING_BYTES }
    }

    fn is_within_limit(&self) -> bool {
        self.kept.len() <= if self.keeps_whole { MAX_WHOLE_LINE_BYTES } else { MAX_LINE_BYTES }
    }

    /// Takes more of the line, which holds no line feed.
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.is_within_limit() {
            let Some(room) = self.room else {
                let quote = memchr::memchr(b'"', bytes);
                let (outside, rest) = bytes.split_at(quote.map_or(bytes.len(), |at| at + 1));
                self.kept.extend_from_slice(outside);
                self.room = quote.map(|_| self.max_string_bytes());
                bytes = rest;
                continue;
            };
            let escaped = std::mem::take(&mut self.escaping);
            let length = match bytes[0] {
                _ if escaped => 1,
                b'"' => {
                    self.end_string();
                    bytes = &bytes[1..];
                    continue;
                }
                b'\\' => {
                    self.escaping = true;
                    if room < ESCAPE_BYTES {
                        self.keep_latest(b"\\");
                        (self.room, bytes) = (Some(0), &bytes[1..]);
                        continue;
                    }
                    1
                }
                _ => memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
            };
            let (start, rest) = bytes[..length].split_at(length.min(room));
            self.kept.extend_from_slice(start);
            self.keep_latest(rest);
            (self.room, bytes) = (Some(room - start.len()), &bytes[length..]);
        }
    }

    fn keep_latest(&mut self, bytes: &[u8]) {
        self.rest.extend_from_slice(&bytes[bytes.len().saturating_sub(2 * END_BYTES)..]);
        if self.rest.len() >= 2 * END_BYTES {
            self.rest.drain(..self.rest.len() - END_BYTES);
            self.has_gap = true;
        }
    }

    fn end_string(&mut self) {
        let mut rest = &self.rest[..];
        if std::mem::take(&mut self.has_gap) {
            // A space, or the first byte of a longer character, is never inside an escape.
            let start = rest.iter().position(|&byte| byte == b' ' || byte >= 0xc0);
            rest = &rest[start.unwrap_or(rest.len())..];
            self.kept.extend_from_slice(GAP.as_bytes());
        }
        self.kept.extend_from_slice(rest);
        self.kept.push(b'"');
        self.rest.clear();
        self.room = None;
    }

    /// Ends the line, and gives it to `parse` as text that a JSON parser will take.
    pub fn finish<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let line = std::mem::replace(self, LineBuffer::new(self.keeps_whole));
        line.is_within_limit().then(|| parse_line(&line.kept, parse))?
    }
}

/// Whether `text` may be, or be made from, a string whose middle was left out as it was read.
pub fn is_shortened(text: &str) -> bool {
    text.len() >= MAX_STRING_BYTES / ESCAPE_BYTES && text.contains(GAP)
}

/// Gives one whole line to `parse`, as `LineBuffer::finish` does, but with no string cut.
pub fn parse_line<T>(line: &[u8], parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    parse(&without_lone_surrogates(&text::decode(line)))
}

/// JavaScript writes half of an emoji that it has cut as an escape, which JSON parsers refuse.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(text), 0);
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + 6), Some(0xdc00..0xe000)) => next = at + 12,
            Some(0xd800..0xe000) => mended.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn gather(line: &[u8], piece: usize) -> Option<Vec<String>> {
        let mut buffer = LineBuffer::default();
        line.chunks(piece).for_each(|bytes| buffer.push(bytes));
        buffer.finish(|text| serde_json::from_str(text).ok())
    }

    #[test]
    fn invalid_text_is_replaced_and_the_row_survives() {
        let line = b"[\"a\xffb\", \"\\ud83d\", \"\\ud83d\\ude00\", \"\\\\ud83d\"]";
        assert_eq!(gather(line, 3).unwrap(), ["a\u{fffd}b", "\u{fffd}", "😀", "\\ud83d"]);
    }

    #[test]
    fn a_line_that_is_long_without_long_strings_is_skipped() {
        assert_eq!(
            gather(format!("[{}\"\"]", "\"\",".repeat(MAX_LINE_BYTES)).as_bytes(), 4096),
            None
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_long_string_keeps_both_its_ends_and_what_follows_is_whole(
            short_by in 0usize..20,
            middle in "[\"\\\\\\x01\\nau é]{0,30}",
            repeats in 1usize..2000,
            piece in 1usize..20_000,
        ) {
            let start = "x".repeat(MAX_STRING_BYTES - short_by);
            let long = format!("{start}{} Which one?", middle.repeat(repeats));
            let line = serde_json::to_vec(&[&long, &middle]).unwrap();
            let strings = gather(&line, piece).unwrap();
            prop_assert!(strings[0].len() <= MAX_STRING_BYTES + 2 * END_BYTES + 2 * GAP.len());
            match strings[0].split_once(GAP) {
                None => prop_assert_eq!(&strings[0], &long),
                Some((first, last)) => {
                    let first = first.trim_end_matches('\u{fffd}');
                    prop_assert!(long.starts_with(first) && first.starts_with(&start));
                    prop_assert!(long.ends_with(last) && last.ends_with(" Which one?"));
                }
            }
            prop_assert_eq!(&strings[1], &middle);
        }
    }
}
