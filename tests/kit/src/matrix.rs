//! Plays one scenario with each real agent in each kind of terminal, and judges what Holdfast reads.

mod player;
mod scenario;
pub mod sweep;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;
use std::{fmt, thread};

pub use self::player::Player;
use self::scenario::{MOMENTS, Stage};
use crate::agent::Agent;

/// Columns and rows: a third of a split window, a default window, and a full screen.
const SIZES: [(u16, u16); 3] = [(45, 30), (80, 24), (200, 50)];

/// One agent in one kind of terminal.
#[derive(Clone, Copy)]
pub struct Cell {
    player: Player,
    is_held: bool,
    /// Whether the terminal has colours of its own, which it tells to an agent that asks.
    is_themed: bool,
    size: (u16, u16),
}

/// How far a cell's scenario got. It stops at the first moment that is not read right.
pub struct Played {
    cell: Cell,
    right: usize,
    misreading: Option<Misreading>,
}

/// A moment that was not read right.
struct Misreading {
    /// Whether the row said `unknown`, rather than something false.
    is_unknown: bool,
    seen: String,
}

impl Cell {
    fn all() -> Vec<Cell> {
        let others = Agent::ALL.map(Player::Other);
        let mut cells = Vec::new();
        for player in [Player::Claude].into_iter().chain(others) {
            for (is_held, is_themed) in [(false, false), (false, true), (true, false), (true, true)]
            {
                cells.extend(SIZES.map(|size| Cell { player, is_held, is_themed, size }));
            }
        }
        cells
    }

    /// The cell with a name such as `codex held themed 45`.
    #[track_caller]
    pub fn named(name: &str) -> Cell {
        Self::all().into_iter().find(|cell| cell.to_string() == name).expect("a cell of that name")
    }

    fn moments(self) -> impl Iterator<Item = &'static (&'static str, scenario::Moment)> {
        MOMENTS.iter().filter(move |(name, _)| self.player.has(name))
    }

    /// Plays the scenario in a sandbox of its own.
    pub fn play(self) -> Played {
        let mut right = 0;
        let scenario = AssertUnwindSafe(|| {
            // The plain cells have whatever control `integrate` gives, and the themed ones only keys.
            let sandbox = self.player.sandbox();
            let sandbox = if self.is_themed { sandbox.by_keys() } else { sandbox };
            let stage = Stage::open(&sandbox, self);
            self.moments().try_for_each(|(_, moment)| moment(&stage).map(|()| right += 1))
        });
        let panicked =
            Misreading { is_unknown: false, seen: "a step panicked, as printed above".into() };
        let misreading = catch_unwind(scenario).unwrap_or(Err(panicked)).err();
        Played { cell: self, right, misreading }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.is_held { "held" } else { "tmux" };
        let theme = if self.is_themed { "themed" } else { "plain" };
        f.pad(&format!("{} {place} {theme} {}", self.player.name(), self.size.0))
    }
}

impl Played {
    /// Panics unless every moment was read right.
    #[track_caller]
    pub fn assert_right(&self) {
        if let Some(misreading) = &self.misreading {
            panic!("{self}\n{}", misreading.seen);
        }
    }

    /// How many moments were right, unknown and wrong.
    fn counts(&self) -> [usize; 3] {
        let missed = |is_unknown| {
            self.misreading.iter().filter(|misreading| misreading.is_unknown == is_unknown).count()
        };
        [self.right, missed(true), missed(false)]
    }
}

fn table_row(name: &str, [right, unknown, wrong]: [impl fmt::Display; 3]) -> String {
    format!("{name:<26}{right:>6}{unknown:>9}{wrong:>7}")
}

impl fmt::Display for Played {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table_row(&self.cell.to_string(), self.counts()))?;
        self.cell
            .moments()
            .nth(self.right)
            .map_or(Ok(()), |(name, _)| write!(f, "  stopped at: {name}"))
    }
}

/// The cells whose names have all these words. If there is none, it says so, with an `example` of a name.
pub(crate) fn chosen<C: fmt::Display>(
    mut cells: Vec<C>,
    words: &[String],
    example: &str,
) -> Option<Vec<C>> {
    cells
        .retain(|cell| words.iter().all(|word| cell.to_string().split(' ').any(|own| own == word)));
    if cells.is_empty() {
        eprintln!("No cell has the words {words:?}. Cells have names such as `{example}`.");
    }
    Some(cells).filter(|cells| !cells.is_empty())
}

/// Plays the cells, one for each core at a time, and gives their results in order.
pub(crate) fn play_all<C: Send, R: Send>(cells: Vec<C>, play: impl Fn(C) -> R + Sync) -> Vec<R> {
    let (queue, results) = (Mutex::new(cells.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some((place, cell)) = next() {
            let result = play(cell);
            results.lock().unwrap().push((place, result));
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Plays the cells whose names have all these words, and prints a table.
pub fn play_and_print(words: &[String]) -> ExitCode {
    let Some(cells) = chosen(Cell::all(), words, "codex held themed 45") else {
        return ExitCode::FAILURE;
    };
    let results = play_all(cells, |cell| {
        let played = cell.play();
        eprintln!("{played}");
        played.misreading.iter().for_each(|misreading| eprintln!("{}", misreading.seen));
        played
    });
    println!("\n{}", table_row("moments", ["right", "unknown", "wrong"]));
    results.iter().for_each(|played| println!("{played}"));
    let totals: [usize; 3] =
        [0, 1, 2].map(|column| results.iter().map(|played| played.counts()[column]).sum());
    println!("{}", table_row("all", totals));
    if totals[1..] == [0, 0] { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
