//! Decoding outside text, and making it safe to draw and fit to compare.

use std::borrow::Cow;
use std::io;

use encoding_rs::UTF_8;
use unicode_normalization::UnicodeNormalization;

/// `bytes` as UTF-8, or as UTF-16 if a byte order mark says so. The mark is dropped, and invalid bytes become U+FFFD.
///
/// ```
/// use holdfast_protocol::text;
///
/// assert_eq!(text::decode(b"\xef\xbb\xbfcaf\xe9"), "caf\u{fffd}");
/// assert_eq!(text::decode(b"\xff\xfeo\0k\0"), "ok");
/// ```
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The same as [`decode`], but invalid bytes are an error that names their line.
pub fn decode_strictly(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (text, encoding, is_invalid) = UTF_8.decode(bytes);
    if is_invalid {
        let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        return Err(io::Error::other(format!("line {line} is not {}", encoding.name())));
    }
    Ok(text)
}

/// `text` on one line of at most `max_chars`, with its white space collapsed.
///
/// ```
/// use holdfast_protocol::text;
///
/// assert_eq!(text::line("\x1b[31mred\x1b[0m\n  alert", 20), "red alert");
/// assert_eq!(text::line("abcdef", 4), "abc…");
/// ```
pub fn line(text: &str, max_chars: usize) -> String {
    cut(plain(text).split_whitespace().collect::<Vec<_>>().join(" "), max_chars)
}

/// `text`, trimmed, with its line breaks and at most `max_chars`.
pub fn block(text: &str, max_chars: usize) -> String {
    cut(plain(text).trim().to_owned(), max_chars)
}

/// `text` without escape sequences, direction overrides or control characters, other than line feeds and tabs.
///
/// A sequence that is not terminated ends at the next control character, and so within its line.
pub fn plain(text: &str) -> String {
    let mut kept = Printed(String::with_capacity(text.len()));
    let mut last_control = "";
    for piece in text.split_inclusive(char::is_control) {
        let body = piece.strip_suffix(char::is_control).unwrap_or(piece);
        // No sequence starts with a character beyond ASCII, but the parser would skip them all.
        if last_control == "\x1b" && body.starts_with(|first: char| first.is_ascii()) {
            let mut parser = vte::Parser::new();
            parser.advance(&mut kept, b"\x1b");
            parser.advance(&mut kept, body.as_bytes());
        } else {
            kept.0.push_str(body);
        }
        let control = &piece[body.len()..];
        match control {
            "\n" if last_control == "\r" && body.is_empty() => {}
            "\n" | "\r" => kept.0.push('\n'),
            "\t" => kept.0.push('\t'),
            _ => {}
        }
        last_control = control;
    }
    if !text.is_ascii() {
        kept.0.retain(|one| !matches!(one, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
    }
    kept.0
}

struct Printed(String);

impl vte::Perform for Printed {
    fn print(&mut self, character: char) {
        self.0.push(character);
    }
}

/// `text` with each letter and its accents as one character, where Unicode has one.
pub fn composed(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// `text` as a search compares it: in lower case, and the same however its accents were typed.
///
/// ```
/// use holdfast_protocol::text;
///
/// assert_eq!(text::folded("CAFE\u{301}"), text::folded("caf\u{e9}"));
/// ```
pub fn folded(text: &str) -> String {
    composed(&text.to_lowercase())
}

fn cut(mut text: String, max_chars: usize) -> String {
    let mut tail = text.char_indices().skip(max_chars.saturating_sub(1));
    if let (Some((end, _)), Some(_)) = (tail.next(), tail.next()) {
        // A new string, because a truncated one would keep all the memory of the long text.
        text = [&text[..end], "…"].concat();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_that_would_drive_a_terminal_are_removed_whole() {
        assert_eq!(plain("a\x1b]52;c;Zm9v\x07b\x1b]0;t\x1b\\c\u{9b}d\u{202e}e\x00"), "abcde");
    }

    #[test]
    fn every_family_of_escape_sequence_is_removed() {
        assert_eq!(plain("ok\x1b(B\x1b[m done"), "ok done");
        assert_eq!(plain("\x1b7a\x1b=b\x1bP1$r0m\x1b\\c\x1b_Gf=1;é\x1b\\d\x1b#8é\x1b8"), "abcdé");
    }

    #[test]
    fn an_unfinished_sequence_takes_nothing_from_the_next_line() {
        for start in ["\x1b", "\x1b(", "\x1b[1;", "\x1b]0;title", "\x1bPq", "\x1b_G", "\x1bX"] {
            assert_eq!(plain(&format!("a{start}\r\nb\tc")), "a\nb\tc", "{start:?}");
        }
        assert_eq!(plain("\x1b日本語"), "日本語");
    }

    #[test]
    fn every_kind_of_line_ending_becomes_a_line_feed() {
        assert_eq!(plain("a\r\nb\rc\n"), "a\nb\nc\n");
    }

    #[test]
    fn text_of_exactly_the_limit_is_not_cut() {
        assert_eq!(line("日本語", 3), "日本語");
        assert_eq!(line("日本語だ", 3), "日本…");
    }
}
