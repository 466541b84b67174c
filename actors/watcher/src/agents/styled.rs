//! Telling what the user typed from a placeholder, which only its style gives away.

/// `styled` as plain text, with blanks in place of dim text and of a cursor drawn on its start.
pub fn without_hints(styled: &str) -> String {
    let (mut cells, mut dim, mut reversed) = (Vec::new(), false, false);
    for (at, piece) in styled.split("\x1b[").enumerate() {
        let length = piece.find(|c: char| c.is_ascii_alphabetic()).map_or(0, |last| last + 1);
        let (sequence, text) = piece.split_at(if at == 0 { 0 } else { length });
        let mut codes = sequence.strip_suffix('m').into_iter().flat_map(|codes| codes.split(';'));
        while let Some(code) = codes.next() {
            match code {
                "" | "0" => (dim, reversed) = (false, false),
                "2" | "22" => dim = code == "2",
                "7" | "27" => reversed = code == "7",
                // A colour's own numbers are not attributes.
                "38" | "48" | "58" => {
                    let count = if codes.next() == Some("2") { 3 } else { 1 };
                    codes.nth(count - 1);
                }
                _ => {}
            }
        }
        cells.extend(
            holdfast_protocol::text::plain(text)
                .chars()
                .map(|character| (character, dim, reversed)),
        );
    }
    let is_hint =
        |at: usize| cells.get(at).is_some_and(|&(character, dim, _)| dim && is_text(character));
    let shown = |(at, &(character, _, reversed)): (usize, &(char, bool, bool))| {
        if is_hint(at) || reversed && is_hint(at + 1) { ' ' } else { character }
    };
    cells.iter().enumerate().map(shown).collect()
}

/// The frame and mark of an input box may be dim too, and must stay.
fn is_text(character: char) -> bool {
    character != '\n'
        && !('\u{2500}'..='\u{259f}').contains(&character)
        && !['❯', '›'].contains(&character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_is_blanked_and_a_draft_under_the_cursor_is_not() {
        assert_eq!(without_hints("❯ \x1b[7mT\x1b[0;2mry it\x1b[0m").trim_end(), "❯");
        assert_eq!(without_hints("❯ \x1b[7ma\x1b[0m"), "❯ a");
        assert_eq!(without_hints("\x1b[38;5;2m❯ \x1b[38;2;2;2;2mdraft"), "❯ draft");
    }
}
