//! Checks of how the real agents are steered, through their own interfaces and by keys.
//!
//! CI runs a small sample of them. `tests/control` runs them at full size.

pub mod absence;
pub mod queue;
pub mod races;
mod steered;
pub mod story;
pub mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

pub use self::steered::{PICTURE, Place, Steered};
use crate::agent::Agent;
use crate::matrix::{Player, chosen, play_all};

const CLAUDE: Player = Player::Claude;
const CODEX: Player = Player::Other(Agent::Codex);

/// A named check, which gives its line of the report.
struct Check(String, Box<dyn Fn() -> String + Send>);

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

fn checks(count: usize) -> Vec<Check> {
    let mut all = Vec::new();
    let mut add = |name: String, check| all.push(Check(name, check));
    for player in [CLAUDE].into_iter().chain(Agent::ALL.map(Player::Other)) {
        for place in Place::ALL {
            let name = format!("table {} {place}", player.name());
            add(name, Box::new(move || table::row(player, place, false)));
        }
    }
    for player in [CLAUDE, CODEX, Player::Other(Agent::Opencode)] {
        for place in Place::ALL {
            let name = format!("old {} {place}", player.name());
            add(name, Box::new(move || table::row(player, place, true)));
        }
        add(format!("absence {}", player.name()), Box::new(move || absence::measure(player, 5)));
    }
    for player in [CLAUDE, CODEX] {
        let name = player.name();
        add(format!("story {name}"), Box::new(move || story::play(player)));
        add(format!("races {name}"), Box::new(move || races::run(player, count)));
        add(format!("queue {name}"), Box::new(move || queue::run(player, count)));
    }
    add("races subagent".to_owned(), Box::new(move || races::run_in_subagent(count / 4)));
    all
}

/// Runs the checks whose names have all these words. A number among them is how many races or prompts.
pub fn run_and_print(words: &[String]) -> ExitCode {
    let (counts, words): (Vec<_>, Vec<_>) =
        words.iter().cloned().partition(|word| word.parse::<usize>().is_ok());
    let count = counts.first().and_then(|count| count.parse().ok()).unwrap_or(200);
    let Some(checks) = chosen(checks(count), &words, "table codex pty") else {
        return ExitCode::FAILURE;
    };
    let results = play_all(checks, |check| {
        let result = catch_unwind(AssertUnwindSafe(&check.1)).ok();
        let line =
            format!("{check:<22}{}", result.as_deref().unwrap_or("FAILED, as printed above"));
        eprintln!("{line}");
        (line, result.is_some())
    });
    results.iter().for_each(|(line, _)| println!("{line}"));
    if results.iter().all(|(_, has_passed)| *has_passed) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
