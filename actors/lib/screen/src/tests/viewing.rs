//! The screen as runs of styled text.

use holdfast_protocol::operations::{Colour, Cursor, Run};

use super::screen;

fn run(text: &str) -> Run {
    Run { text: text.into(), ..Run::default() }
}

#[test]
fn cells_that_look_alike_are_joined_and_wide_or_marked_ones_stand_alone() {
    let output = "a─\x1b[1;4:3;91;48;2;1;2;3mb\x1b[m日本e\u{301}\x1b[8mkey\x1b[m.";
    let (fg, bg) = (Some(Colour::Indexed(9)), Some(Colour::Rgb([1, 2, 3])));
    let cell = |text, width| Run { width: Some(width), ..run(text) };
    let styled = Run { fg, bg, style: "bu".into(), ..run("b") };
    let row = [run("a─"), styled, cell("日", 2), cell("本", 2), cell("e\u{301}", 1), run("   .")];
    let view = screen(20, 2, output).view();
    assert_eq!(view.rows, [row.to_vec(), Vec::new()]);
    assert_eq!(view.cursor, Some(Cursor { row: 0, column: 12 }));
}

#[test]
fn the_digest_changes_with_what_is_shown_and_with_nothing_else() {
    let digest = |output| screen(10, 2, output).view().digest;
    assert_eq!(digest("ab"), digest("xy\rab\x1b]0;title\x07"));
    for other in ["ac", "ab\r", "ab\x1b[?25l", "a\x1b[31mb"] {
        assert_ne!(digest("ab"), digest(other), "{other:?}");
    }
}
