//! The terminal's state: alacritty's grid and pen, and all that alacritty keeps private.
//!
//! Only states that escape sequences can rebuild are allowed, which is what makes a paint exact:
//! a wide character has both its halves, only a row's last cell says that it wraps, and neither
//! the bottom row nor a row on which a wrap is pending has wrapped.

use std::cell::RefCell;
use std::mem;
use std::ops::Range;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::Config;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Color, Handler, NamedColor, Processor, Timeout};
use holdfast_wire::terminal::Size;
use unicode_width::UnicodeWidthChar;

use crate::history::History;
use crate::lexer::Token;
use crate::line::Grid;
use crate::modes::{AUTOWRAP, Keyboard, Modes};
use crate::osc::{Command, MAX_TITLE_BYTES};
use crate::{line, osc};

/// More than any script or emoji puts on one cell.
pub const MAX_MARKS: usize = 16;
const TAB_WIDTH: usize = 8;

thread_local! {
    /// vte reserves 2 MiB for each parser. It is only ever given whole sequences, so it carries
    /// nothing from one to the next, and screens can share it.
    static PARSER: RefCell<Processor<Unbuffered>> = RefCell::default();
}

/// Stops vte from holding back a synchronized update: a read must see everything fed.
#[derive(Default)]
struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: std::time::Duration) {}
    fn clear_timeout(&mut self) {}
    fn pending_timeout(&self) -> bool {
        false
    }
}

/// What `DECSC` saves beyond alacritty's [`Cursor`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Addressing {
    /// Rows count from the top of the scroll region.
    pub origin: bool,
    /// The G1 character set is in use.
    pub shifted: bool,
}

/// What each of the two screens has for itself, beside its grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerScreen {
    pub saved_addressing: Addressing,
    pub keyboard: Keyboard,
}

pub struct Emulator {
    /// Holds the active screen only, and no scrollback.
    pub term: Term<VoidListener>,
    pub active: PerScreen,
    /// The primary screen, while the alternate one is active.
    pub parked_primary: Option<(Grid, PerScreen)>,
    pub size: Size,
    pub history: History,
    pub modes: Modes,
    pub addressing: Addressing,
    pub region: Range<usize>,
    pub tabs: Vec<bool>,
    pub title: Option<String>,
    pub title_stack: Vec<Option<String>>,
    /// Collects the answers to queries, while they are wanted.
    pub answers: Option<Vec<u8>>,
    /// The character for `REP` to repeat.
    last_printed: Option<char>,
}

pub fn default_tabs(columns: Range<usize>) -> impl Iterator<Item = bool> {
    columns.map(|column| column % TAB_WIDTH == 0)
}

fn new_term(size: Size) -> Term<VoidListener> {
    let config = Config { scrolling_history: 0, ..Config::default() };
    let shape = Grid::new(size.rows.into(), size.columns.into(), 0);
    let mut term = Term::new(config, &shape, VoidListener);
    // Alacritty's inactive grid cannot be read, so it only ever holds a minimal placeholder.
    *term.grid_mut() = Grid::new(1, 1, 0);
    term.swap_alt();
    term
}

impl Emulator {
    pub fn new(size: Size, history: History) -> Emulator {
        Emulator {
            term: new_term(size),
            active: PerScreen::default(),
            parked_primary: None,
            size,
            history,
            modes: Modes::default(),
            addressing: Addressing::default(),
            region: 0..size.rows.into(),
            tabs: default_tabs(0..size.columns.into()).collect(),
            title: None,
            title_stack: Vec::new(),
            answers: None,
            last_printed: None,
        }
    }

    /// Forgets everything but the history, the title and answers already given.
    pub fn start_over(&mut self) {
        self.history.break_line();
        let fresh = Emulator::new(self.size, mem::take(&mut self.history));
        *self = Emulator { title: self.title.take(), answers: self.answers.take(), ..fresh };
    }

    pub fn grid(&self) -> &Grid {
        self.term.grid()
    }

    pub fn cursor(&mut self) -> &mut Cursor<Cell> {
        &mut self.term.grid_mut().cursor
    }

    pub fn row(&self) -> usize {
        self.grid().cursor.point.line.0 as usize
    }

    pub fn column(&self) -> usize {
        self.grid().cursor.point.column.0
    }

    pub fn rows(&self) -> usize {
        self.size.rows.into()
    }

    pub fn columns(&self) -> usize {
        self.size.columns.into()
    }

    pub fn apply(&mut self, token: Token<'_>) {
        let last_printed = self.last_printed.take();
        match token {
            Token::Text(bytes) => {
                for chunk in bytes.utf8_chunks() {
                    chunk.valid().chars().for_each(|character| self.character(character));
                    if !chunk.invalid().is_empty() {
                        self.character(char::REPLACEMENT_CHARACTER);
                    }
                }
            }
            Token::Escape(body) => self.parse([b"\x1b", body, b""]),
            Token::Csi([count @ .., b'b']) => self.repeat(last_printed, count),
            Token::Csi(b"!p") => self.soft_reset(),
            Token::Csi(b">q" | b">0q") => self.answer_version(),
            Token::Csi(body) => self.parse([b"\x1b[", body, b""]),
            Token::Osc { body, terminator } => match osc::classify(body) {
                Command::Title(title) => self.title = Some(osc::text(title, MAX_TITLE_BYTES)),
                Command::Hyperlink | Command::Colour => self.parse([b"\x1b]", body, terminator]),
                Command::Status(_) | Command::Other => {}
            },
        }
    }

    /// Has vte decode one sequence and call our [`Handler`].
    fn parse(&mut self, parts: [&[u8]; 3]) {
        PARSER.with_borrow_mut(|parser| parts.iter().for_each(|part| parser.advance(self, part)));
    }

    fn character(&mut self, character: char) {
        self.last_printed = None;
        match character {
            '\x08' => self.term.backspace(),
            '\t' => self.move_forward_tabs(1),
            '\n' | '\x0b' | '\x0c' => self.newline(),
            '\r' => self.term.carriage_return(),
            '\x0e' => self.shift(true),
            '\x0f' => self.shift(false),
            _ => self.print(character),
        }
    }

    /// Programs repeat within a row; a larger count would only buy much work for a few bytes.
    fn repeat(&mut self, character: Option<char>, count: &[u8]) {
        let count = count.iter().try_fold(0u32, |count, &digit| {
            Some((count * 10 + char::from(digit).to_digit(10)?).min(MAX_SIDE.into()))
        });
        if let (Some(character), Some(count)) = (character, count) {
            (0..count.max(1)).for_each(|_| self.print(character));
        }
    }

    /// Wraps and inserts here, rather than in alacritty, to see each row before it scrolls away.
    fn print(&mut self, character: char) {
        let Some(width) = character.width() else { return };
        self.last_printed = Some(character);
        if width == 0 {
            return self.add_mark(character);
        }
        if self.cursor().input_needs_wrap && self.modes.is_set(AUTOWRAP) {
            self.wrap();
        }
        if width > 1 && self.column() + 1 == self.columns() {
            if !self.modes.is_set(AUTOWRAP) {
                return;
            }
            self.split_wide_at(self.column());
            *self.term.grid_mut().cursor_cell() =
                Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() };
            self.wrap();
        }
        if self.modes.insert {
            self.insert_blank(width.min(2));
        }
        self.cursor().input_needs_wrap = false;
        self.term.input(character);
    }

    fn add_mark(&mut self, mark: char) {
        let back = usize::from(!self.cursor().input_needs_wrap);
        let row = &self.grid()[Line::from(self.row())];
        let mut column = Column(self.column().saturating_sub(back));
        if row[column].flags.contains(Flags::WIDE_CHAR_SPACER) {
            column -= 1;
        }
        if line::marks(&row[column]).len() < MAX_MARKS {
            self.term.input(mark);
        }
    }

    fn wrap(&mut self) {
        self.term.grid_mut().cursor_cell().flags.insert(Flags::WRAPLINE);
        // As in tmux and kitty, a row that a wrap scrolls in does not take the pen's background.
        let plain = Color::Named(NamedColor::Background);
        let background = mem::replace(&mut self.cursor().template.bg, plain);
        self.linefeed();
        self.cursor().template.bg = background;
        self.term.carriage_return();
        self.unwrap_row(self.rows() - 1);
    }

    pub fn unwrap_row(&mut self, row: usize) {
        unwrap_row(self.term.grid_mut(), Line::from(row));
    }

    /// Blanks the wide character, if any, that an edge just left of `column` would cut in two.
    pub fn split_wide_at(&mut self, column: usize) {
        let row = Line::from(self.row());
        split_wide_at(self.term.grid_mut(), row, column);
    }

    pub fn shift(&mut self, shifted: bool) {
        self.addressing.shifted = shifted;
        self.term.set_active_charset(if shifted { CharsetIndex::G1 } else { CharsetIndex::G0 });
    }

    /// Copies the top `count` rows to the history, if the primary screen is active.
    pub fn remember_rows(&mut self, count: usize) {
        if self.parked_primary.is_none() {
            (0..count).for_each(|row| self.history.push(&self.term.grid()[Line::from(row)]));
        }
    }
}

pub fn unwrap_row(grid: &mut Grid, row: Line) {
    let last = grid.last_column();
    // Merely borrowing a cell mutably makes alacritty clear the whole row when it is next reused.
    if grid[row][last].flags.contains(Flags::WRAPLINE) {
        grid[row][last].flags.remove(Flags::WRAPLINE | Flags::LEADING_WIDE_CHAR_SPACER);
    }
}

pub fn split_wide_at(grid: &mut Grid, row: Line, column: usize) {
    if grid[row][..].get(column).is_some_and(|cell| cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
        grid[row][Column(column)].flags.remove(Flags::WIDE_CHAR_SPACER);
        grid[row][Column(column - 1)].clear_wide();
    }
}

/// The most rows or columns. A cell takes 24 bytes, so this holds a grid to 24 MB.
pub(crate) const MAX_SIDE: u16 = 1000;
