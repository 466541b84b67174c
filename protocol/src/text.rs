//! Making outside text safe to draw, with no escape sequences, controls or direction overrides, and fit to compare.

use unicode_normalization::UnicodeNormalization;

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

/// `text` without escape sequences or control characters, other than line feeds and tabs.
pub fn plain(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\x1b' if characters.next_if_eq(&'[').is_some() => {
                while characters.next_if(|next| (' '..='?').contains(next)).is_some() {}
                characters.next_if(|next| ('@'..='~').contains(next));
            }
            '\x1b' if characters.next_if_eq(&']').is_some() => {
                while characters.next_if(|next| !next.is_control()).is_some() {}
            }
            '\x1b' => {
                characters.next_if_eq(&'\\');
            }
            '\r' if characters.peek() != Some(&'\n') => kept.push('\n'),
            '\n' | '\t' => kept.push(character),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ if character.is_control() => {}
            _ => kept.push(character),
        }
    }
    kept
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
    fn every_kind_of_line_ending_becomes_a_line_feed() {
        assert_eq!(plain("a\r\nb\rc\n"), "a\nb\nc\n");
    }

    #[test]
    fn text_of_exactly_the_limit_is_not_cut() {
        assert_eq!(line("日本語", 3), "日本語");
        assert_eq!(line("日本語だ", 3), "日本…");
    }
}
