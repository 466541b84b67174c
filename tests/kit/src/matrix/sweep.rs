//! Sends prompts of many lengths and shapes to real agents in panes of several sizes, and checks
//! that the scripted model got each one whole, and once.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use super::{Player, chosen, play_all};
use crate::agent::Agent;
use crate::model::Turn;
use crate::terminal::Terminal;
use crate::tmux::{Pane, Tmux};
use crate::wait::retry;

const NAME: &str = "agent";
const SIZES: [(u16, u16); 3] = [(60, 15), (80, 24), (200, 50)];
/// These are swept unless a word names another agent.
const USUAL_AGENTS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];
/// The agents collapse a paste into a placeholder at 150, 500, 800 or 1,000 characters, so their
/// boxes are tallest just below those. The first is as tall as opencode's first screen gets.
const LENGTHS: [usize; 14] = [149, 1, 3, 58, 151, 300, 499, 560, 790, 801, 999, 1001, 2000, 3000];
/// The prompts of several lines take turns at having this many.
const LINE_COUNTS: [usize; 5] = [2, 3, 5, 12, 40];
/// Lines that resemble an agent's own frames, marks and hints.
const AWKWARD: [&str; 4] = [
    "> a quotation\n> of two lines, and then what to do about it",
    "Keep this rule:\n────────\nand the words that come under the rule ↑",
    "Ask anything you need to\n\n* 1. Yes\n❯ 2. No, and say why not",
    "│ a\tb │ cafe\u{301} 👩‍💻 ✅ │",
];

/// One agent in a tmux pane of one size.
#[derive(Clone, Copy)]
pub struct Cell {
    player: Player,
    size: (u16, u16),
}

/// The characters of a prompt.
#[derive(Clone, Copy)]
pub enum Script {
    /// Words with spaces between them.
    Latin,
    /// Characters two columns wide, with no spaces.
    Cjk,
}

/// A prompt of exactly `length` characters on at most `lines` lines. Each `seed` gives another.
pub fn prompt(script: Script, length: usize, lines: usize, seed: usize) -> String {
    let mut characters: Vec<char> = match script {
        Script::Latin => {
            let start = char::from(b'A' + (seed % 26) as u8);
            let words = (0..length).map(|at| format!("{start}{}ord ", at * 7 + seed));
            words.collect::<String>().chars().take(length).collect()
        }
        Script::Cjk => {
            let ideograph = |at| char::from_u32(0x4e00 + ((seed * 311 + at) % 20_000) as u32);
            (0..length).filter_map(ideograph).collect()
        }
    };
    let lines = lines.min(length.div_ceil(2));
    for line in 1..lines {
        characters[line * length / lines] = '\n';
    }
    if let Some(last) = characters.last_mut().filter(|last| last.is_whitespace()) {
        *last = '.';
    }
    characters.into_iter().collect()
}

fn all_prompts() -> Vec<String> {
    let mut prompts = Vec::new();
    for (place, length) in LENGTHS.into_iter().enumerate() {
        for (offset, script) in [Script::Cjk, Script::Latin].into_iter().enumerate() {
            prompts.push(prompt(script, length, 1, prompts.len()));
            if length > 1 {
                let lines = LINE_COUNTS[(place + offset * 2) % LINE_COUNTS.len()];
                prompts.push(prompt(script, length, lines, prompts.len()));
            }
        }
    }
    prompts.extend(AWKWARD.map(str::to_owned));
    prompts
}

/// How far a cell got. It stops at the first prompt that goes wrong, which may block the rest.
pub struct Swept {
    cell: Cell,
    delivered: usize,
    planned: usize,
    failure: Option<String>,
}

impl Cell {
    fn all() -> Vec<Cell> {
        let players = [Player::Claude].into_iter().chain(Agent::ALL.map(Player::Other));
        players.flat_map(|player| SIZES.map(|size| Cell { player, size })).collect()
    }

    /// The cell with a name such as `codex 60x15`.
    #[track_caller]
    pub fn named(name: &str) -> Cell {
        Self::all().into_iter().find(|cell| cell.to_string() == name).expect("a cell of that name")
    }

    /// Sends the prompts, one after another, to one agent in a sandbox of its own.
    pub fn sweep(self, prompts: &[String]) -> Swept {
        let mut delivered = 0;
        let send_all = AssertUnwindSafe(|| {
            let sandbox = self.player.sandbox().by_keys();
            sandbox.holdfast().start();
            sandbox.holdfast().run(&["integrate", self.player.name()]).exits(0);
            let pane = Tmux::new(&sandbox).session(NAME);
            pane.resize(self.size.0, self.size.1);
            pane.launch(&self.player.command(&sandbox));
            self.player.wait_ready(&pane);
            sandbox.holdfast().wait_board("an idle agent", |board| {
                board.named(NAME).is_some_and(|row| row["status"] == "idle")
            });
            // One more prompt shows whether the last was sent again afterwards.
            let prompts = [prompts, &["That is all".to_owned()]].concat();
            for count in 1..=prompts.len() {
                let with_screen = |why| format!("{why}\n{}", pane.screen());
                send_last(&pane, &prompts[..count]).map_err(with_screen)?;
                delivered = count.min(prompts.len() - 1);
            }
            Ok(())
        });
        let panicked = "a step panicked, as printed above".to_owned();
        let failure = catch_unwind(send_all).unwrap_or(Err(panicked)).err();
        Swept { cell: self, delivered, planned: prompts.len(), failure }
    }
}

/// Sends the last of `prompts`. The model must then have been told each of them exactly once.
fn send_last(pane: &Pane<'_>, prompts: &[String]) -> Result<(), String> {
    let (sandbox, text) = (pane.sandbox(), prompts.last().expect("a prompt"));
    let described = |text: &str| {
        let start: String = text.chars().take(12).collect();
        format!("{start:?}, {} characters on {} lines", text.chars().count(), text.lines().count())
    };
    // An agent may expand a tab, so the script goes by what comes before one.
    let marker = text.split('\t').next().unwrap_or_default();
    sandbox.model().on(marker, [Turn::say(&format!("Heard number {}.", prompts.len()))]);
    let sent = sandbox.holdfast().run(&["send", NAME, "--wait", "--json", "--", text]);
    if !sent.status.success() {
        return Err(format!(
            "{} was not delivered: {}{}",
            described(text),
            sent.stdout,
            sent.stderr
        ));
    }
    // On a loaded machine an agent can take a prompt too late for `send` to see it.
    if sent.json()["outcome"] != "delivered" {
        eprintln!("{} was {}", described(text), sent.json()["outcome"]);
    }
    // A turn that the agent has queued or repeated is in the history of the next request.
    let request = retry(|| sandbox.model().request_for(marker).ok_or(()))
        .map_err(|()| format!("{} did not reach the model whole", described(text)))?;
    let told: Vec<_> = request.user_texts().iter().map(|said| by_lines(said)).collect();
    for prompt in prompts {
        let wanted = by_lines(prompt);
        let count: usize = told.iter().map(|said| said.matches(&wanted).count()).sum();
        if count != 1 {
            return Err(format!("the model got {} {count} times", described(prompt)));
        }
    }
    Ok(())
}

/// `text` between line breaks, so that a search for it finds only whole lines. An agent may put
/// tags around a paste and a space after it, expand its tabs, and join an accent to its letter.
fn by_lines(text: &str) -> String {
    let text = text.replace('\t', "    ").replace("e\u{301}", "é");
    format!("\n{}\n", text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}x{}", self.player.name(), self.size.0, self.size.1))
    }
}

impl Swept {
    /// Panics unless every prompt was delivered whole, and once.
    #[track_caller]
    pub fn assert_delivered(&self) {
        if let Some(failure) = &self.failure {
            panic!("{self}\n{failure}");
        }
    }
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.failure.is_some() { "  failed" } else { "" };
        write!(f, "{:<18}{:>4} of {}{verdict}", self.cell, self.delivered, self.planned)
    }
}

/// Sweeps the cells whose names have all these words, and prints a table.
pub fn sweep_and_print(words: &[String]) -> ExitCode {
    let mut cells = Cell::all();
    cells.retain(|cell| {
        let name = cell.player.name();
        USUAL_AGENTS.contains(&name) || words.iter().any(|word| word == name)
    });
    let Some(cells) = chosen(cells, words, "codex 60x15") else { return ExitCode::FAILURE };
    let prompts = all_prompts();
    let results = play_all(cells, |cell| {
        let swept = cell.sweep(&prompts);
        eprintln!("{swept}");
        swept.failure.iter().for_each(|failure| eprintln!("{failure}"));
        swept
    });
    println!("\nprompts delivered whole, and once");
    results.iter().for_each(|swept| println!("{swept}"));
    let delivered: usize = results.iter().map(|swept| swept.delivered).sum();
    println!("{:<18}{delivered:>4} of {}", "all", results.len() * prompts.len());
    let has_failed = results.iter().any(|swept| swept.failure.is_some());
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
