//! A tmux pane's screen as runs of styled text.

use std::fmt::Write;

use holdfast_protocol::operations::{Cursor, View};
use holdfast_screen::Screen;
use holdfast_wire::terminal::Size;

/// The first line of what [`parse`] takes. The rest is `capture-pane -e -N`.
pub const FORMAT: &str = "#{pane_width} #{pane_height} #{cursor_flag} #{cursor_y} #{cursor_x}";

/// A row that tmux measures otherwise than we do must not spill into the next one. tmux marks line
/// drawing with Shift Out.
const SET_UP: &str = "\x1b[?7l\x1b)0";

/// tmux sets a style where it changes, even across rows, so an emulator has to follow them.
pub fn parse(output: &str) -> Option<View> {
    let (head, rows) = output.split_once('\n')?;
    let numbers: Option<Vec<u16>> = head.split(' ').map(|number| number.parse().ok()).collect();
    let [columns, height, is_shown, row, column] = numbers?.try_into().ok()?;
    let mut paint = SET_UP.to_owned();
    for (number, text) in (1..=height).zip(rows.lines()) {
        write!(paint, "\x1b[{number}H{text}").ok()?;
    }
    let mut screen = Screen::new(Size { columns, rows: height }, 0);
    screen.feed(paint.as_bytes());
    let cursor = Cursor { row, column: column.min(columns.saturating_sub(1)) };
    Some(View { cursor: (is_shown == 1).then_some(cursor), ..screen.view() })
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::operations::Colour;

    use super::*;

    #[test]
    fn styles_carry_over_to_the_next_row_and_long_rows_do_not() {
        let view = parse("4 3 1 2 4\n\x1b[31mabcdd\n\x0elqk\x0f\n\x1b[39mz\n").unwrap();
        let runs: Vec<_> = view.rows.iter().map(|row| (&*row[0].text, row[0].fg)).collect();
        let red = Some(Colour::Indexed(1));
        assert_eq!(runs, [("abcd", red), ("┌─┐", red), ("z", None)]);
        assert_eq!(view.cursor, Some(Cursor { row: 2, column: 3 }));
        assert_eq!(parse("4 3\ntorn"), None);
    }
}
