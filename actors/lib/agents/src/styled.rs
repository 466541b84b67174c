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

/// `styled` as plain text, with blanks in place of dim text and of a cursor drawn on its start.
pub fn without_hints(styled: &str) -> String {
    let mut screen = Cells::default();
    <Processor>::new().advance(&mut screen, styled.as_bytes());
    let cells = screen.cells;
    let is_hint =
        |at: usize| cells.get(at).is_some_and(|&(character, dim, _)| dim && is_text(character));
    let shown = |(at, &(character, _, reversed)): (usize, &(char, bool, bool))| {
        if is_hint(at) || reversed && is_hint(at + 1) { ' ' } else { character }
    };
    cells.iter().enumerate().map(shown).collect()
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
}
