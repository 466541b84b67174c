//! The active screen as runs of styled text, for a client that has no emulator.

use std::hash::{DefaultHasher, Hash, Hasher};

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;
use holdfast_protocol::operations::{Colour, Cursor, Run, View};

use crate::{Screen, line, modes};

const STYLES: [(Flags, char); 6] = [
    (Flags::BOLD, 'b'),
    (Flags::DIM, 'd'),
    (Flags::ITALIC, 'i'),
    (Flags::ALL_UNDERLINES, 'u'),
    (Flags::INVERSE, 'r'),
    (Flags::STRIKEOUT, 's'),
];

impl Screen {
    /// What the screen shows. Equal views have equal digests.
    pub fn view(&self) -> View {
        let emulator = &self.emulator;
        let cursor = Cursor { row: emulator.row() as u16, column: emulator.column() as u16 };
        let view = View {
            columns: emulator.size.columns,
            rows: line::rows(emulator.grid()).map(|(cells, _)| runs(cells)).collect(),
            cursor: emulator.modes.is_set(modes::CURSOR_VISIBLE).then_some(cursor),
            ..View::default()
        };
        let mut hasher = DefaultHasher::new();
        view.hash(&mut hasher);
        View { digest: hasher.finish(), ..view }
    }
}

fn runs(cells: &[Cell]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for cell in cells.iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
        let is_wide = cell.flags.contains(Flags::WIDE_CHAR);
        let width = (is_wide || !line::marks(cell).is_empty()).then_some(1 + u8::from(is_wide));
        let styles = STYLES.iter().filter(|(flags, _)| cell.flags.intersects(*flags));
        let style: String = styles.map(|(_, letter)| letter).collect();
        let (fg, bg) = (colour(cell.fg), colour(cell.bg));
        let continues = |last: &Run| {
            last.width.or(width).is_none() && (last.fg, last.bg, &last.style) == (fg, bg, &style)
        };
        if !runs.last().is_some_and(continues) {
            runs.push(Run { text: String::new(), width, fg, bg, style });
        }
        let last = runs.len() - 1;
        match cell.flags.contains(Flags::HIDDEN) {
            true => runs[last].text.push(' '),
            false => runs[last].text.extend(line::characters(cell)),
        }
    }
    runs
}

fn colour(colour: Color) -> Option<Colour> {
    match colour {
        Color::Named(name) => ((name as usize) < 16).then_some(Colour::Indexed(name as u8)),
        Color::Indexed(number) => Some(Colour::Indexed(number)),
        Color::Spec(rgb) => Some(Colour::Rgb([rgb.r, rgb.g, rgb.b])),
    }
}
