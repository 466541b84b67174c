//! What a session's terminal shows: an emulator to feed, read, and dump back to escape sequences.
//!
//! Nothing here does I/O. [`Scanner`] is the cheap stand-in that watches every byte, so that the
//! emulator need only run when somebody wants to know what is on the screen.

mod answers;
pub mod detach;
mod emulator;
mod handler;
mod history;
mod lexer;
mod line;
mod modes;
mod osc;
mod paint;
mod plain;
mod resize;
mod scanner;
mod skim;
mod switching;
#[cfg(test)]
mod tests;
mod view;

use std::panic::{AssertUnwindSafe, catch_unwind};

use holdfast_wire::terminal::Size;

use self::emulator::{Emulator, MAX_SIDE};
use self::history::History;
use self::lexer::Lexer;
use self::line::{End, Line};
pub use self::paint::RESET;
pub use self::scanner::{Scanned, Scanner};

/// A wide character must fit on a row.
const MIN_COLUMNS: u16 = 2;

/// A terminal with no display.
pub struct Screen {
    lexer: Lexer,
    emulator: Emulator,
}

impl Screen {
    /// A blank screen that remembers up to `history_lines` rows that scroll off its top.
    pub fn new(size: Size, history_lines: usize) -> Screen {
        let emulator = Emulator::new(clamp(size), History::new(history_lines));
        Screen { lexer: Lexer::default(), emulator }
    }

    /// The size in use, which is the one asked for, clamped to 2..=1000 by 1..=1000.
    pub fn size(&self) -> Size {
        self.emulator.size
    }

    /// Applies a program's output, which may be split anywhere. Queries go unanswered.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.guarded(|screen| screen.lexer.lex(bytes, |token| screen.emulator.apply(token)));
    }

    /// Like [`feed`](Self::feed), and returns the answers to the queries that end in `bytes`.
    pub fn feed_and_answer(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.emulator.answers = Some(Vec::new());
        self.feed(bytes);
        self.emulator.answers.take().unwrap_or_default()
    }

    /// Changes the size. The primary screen is rewrapped; the alternate screen is cropped.
    pub fn resize(&mut self, size: Size) {
        self.guarded(|screen| screen.emulator.resize(clamp(size)));
    }

    /// The bytes that bring a terminal of this size, or a new `Screen`, to this state.
    ///
    /// A sequence that is only half fed is left out: see [`Scanner::unfinished`].
    pub fn paint(&mut self, with_history: bool) -> Vec<u8> {
        paint::paint(&mut self.emulator, with_history)
    }

    /// The active screen: a line for each row, without trailing spaces.
    pub fn visible_text(&mut self) -> String {
        let mut text = String::new();
        for (cells, _) in line::rows(self.emulator.grid()) {
            cells.iter().for_each(|cell| text.extend(line::characters(cell)));
            end_line(&mut text);
        }
        text
    }

    /// Like [`visible_text`](Self::visible_text), with SGR sequences. Each row starts unstyled.
    pub fn visible_styled(&mut self) -> String {
        let mut text = String::new();
        for (cells, _) in line::rows(self.emulator.grid()) {
            line::encode_without_links(cells, &mut text);
            end_line(&mut text);
        }
        text
    }

    /// The history, then the active screen down to its last row in use, with wrapped rows joined.
    pub fn text(&mut self) -> String {
        let mut text = String::new();
        let mut last_end = End::Break;
        for Line { styled, end } in self.emulator.history.lines() {
            text.extend(line::unstyled(styled));
            if end == End::Break {
                end_line(&mut text);
            }
            last_end = end;
        }
        if last_end != End::Break && self.emulator.parked_primary.is_some() {
            end_line(&mut text);
        }
        for (cells, end) in line::rows(self.emulator.grid()) {
            cells.iter().for_each(|cell| text.extend(line::characters(cell)));
            if end == End::Break {
                end_line(&mut text);
            }
        }
        text.truncate(text.trim_end_matches('\n').len());
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }

    /// Whether rows have fallen off the history's limit since the program last cleared it.
    pub fn has_dropped_history(&self) -> bool {
        self.emulator.history.has_dropped()
    }

    /// The window title, if the program has set one. It holds no control characters.
    pub fn title(&self) -> Option<&str> {
        self.emulator.title.as_deref()
    }

    /// Whether the program wants pasted text marked.
    pub fn bracketed_paste(&self) -> bool {
        self.emulator.modes.is_set(modes::BRACKETED_PASTE)
    }

    /// Whether the program wants the arrow keys, Home and End as `ESC O` and a letter.
    pub fn application_cursor_keys(&self) -> bool {
        self.emulator.modes.is_set(modes::APPLICATION_CURSOR)
    }

    /// Alacritty's known panics are avoided. An unknown one costs this screen's contents, rather
    /// than the process that serves every session.
    fn guarded(&mut self, change: impl FnOnce(&mut Screen)) {
        if catch_unwind(AssertUnwindSafe(|| change(self))).is_err() {
            self.lexer = Lexer::default();
            self.emulator.start_over();
        }
    }
}

fn clamp(size: Size) -> Size {
    Size { columns: size.columns.clamp(MIN_COLUMNS, MAX_SIDE), rows: size.rows.clamp(1, MAX_SIDE) }
}

fn end_line(text: &mut String) {
    text.truncate(text.trim_end_matches(' ').len());
    text.push('\n');
}
