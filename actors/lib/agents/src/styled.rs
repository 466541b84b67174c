//! Telling what the user typed from a placeholder, which only its style gives away.

use vte::ansi::{Attr, Handler, Processor};

/// Each character of a screen, with whether it is dim and whether it is in reverse video.
#[derive(Default)]
struct Cells {
    cells: Vec<(char, bool, bool)>,
    dim: bool,
    reversed: bool,
}

impl Handler for Cells {
    fn input(&mut self, character: char) {
        self.cells.push((character, self.dim, self.reversed));
    }

    fn linefeed(&mut self) {
        self.input('\n');
    }

    fn put_tab(&mut self, _: u16) {
        self.input('\t');
    }

    fn terminal_attribute(&mut self, attribute: Attr) {
        match attribute {
            Attr::Reset => (self.dim, self.reversed) = (false, false),
            Attr::Dim => self.dim = true,
            Attr::CancelBoldDim => self.dim = false,
            Attr::Reverse => self.reversed = true,
            Attr::CancelReverse => self.reversed = false,
            _ => {}
        }
    }
}

/// Each character of `styled`, with whether it is dim text or a cursor drawn on the start of that.
fn marked(styled: &str) -> Vec<(char, bool)> {
    let mut screen = Cells::default();
    <Processor>::new().advance(&mut screen, styled.as_bytes());
    let cells = screen.cells;
    let is_dim =
        |at: usize| cells.get(at).is_some_and(|&(character, dim, _)| dim && is_text(character));
    let mark = |(at, &(character, _, reversed)): (usize, &(char, bool, bool))| {
        (character, is_dim(at) || reversed && is_dim(at + 1))
    };
    cells.iter().enumerate().map(mark).collect()
}

/// `styled` as plain text, with blanks in place of hints.
pub fn without_hints(styled: &str) -> String {
    marked(styled).into_iter().map(|(shown, is_hint)| if is_hint { ' ' } else { shown }).collect()
}

/// Whether a hint starts at the first `letter` of the lowest line that starts with `line`.
pub fn is_hint_at(styled: &str, line: &str, letter: char) -> bool {
    let cells = marked(styled);
    let is_line = |cells: &&[(char, bool)]| {
        cells.iter().map(|it| it.0).take(line.chars().count()).eq(line.chars())
    };
    let mut found = cells.rsplit(|it| it.0 == '\n').find(is_line).into_iter().flatten();
    found.find(|it| it.0 == letter).is_some_and(|it| it.1)
}

/// The frame and mark of an input box may be dim too, and must stay.
fn is_text(character: char) -> bool {
    character != '\n' && !crate::prompt::is_frame(character) && !['❯', '›'].contains(&character)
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

    #[test]
    fn a_draft_is_no_hint_for_being_in_dim_text_elsewhere() {
        let screen = "\x1b[2m› 1 earlier\x1b[0m\n› 1  \x1b[2m1 line\n1 warning";
        assert!(!is_hint_at(screen, "› 1  1 line", '1'));
        assert!(is_hint_at("› \x1b[2mAsk\x1b[0m\nAsk", "› Ask", 'A'));
    }
}
