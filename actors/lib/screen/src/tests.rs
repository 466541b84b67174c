//! The screen's tests, and what they share.

mod behaviour;
mod grammar;
mod limits;
mod round_trip;
mod scanning;
mod skimming;
mod state;
mod viewing;

use holdfast_wire::terminal::Size;
use proptest::test_runner::{Config, RngSeed};

use crate::Screen;

/// More than any generated output scrolls.
const AMPLE_HISTORY: usize = 100_000;

/// A fixed run, which `PROPTEST_CASES` can lengthen.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7501), failure_persistence: None, ..Config::default() }
}

fn screen(columns: u16, rows: u16, output: &str) -> Screen {
    let mut screen = Screen::new(Size { columns, rows }, AMPLE_HISTORY);
    screen.feed(output.as_bytes());
    screen
}

/// Feeds without the guard against panics, so that a test sees them.
fn feed_unguarded(screen: &mut Screen, bytes: &[u8]) {
    screen.lexer.lex(bytes, |token| screen.emulator.apply(token));
}

/// The cursor's row and column, from 0.
fn cursor(screen: &Screen) -> (usize, usize) {
    (screen.emulator.row(), screen.emulator.column())
}
