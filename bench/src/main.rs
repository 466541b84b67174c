//! Measures Holdfast beside tmux and dtach.

mod checkouts;
mod checkpoints;
mod held;
mod history;
mod keeper;
mod many;
mod page;
mod page_typing;
mod queue;
mod report;
mod steering;
mod terminal;
mod usage;
mod watching;
mod window;
mod work;

use std::process::ExitCode;

const PARTS: [(&str, fn()); 24] = [
    ("echo", held::echo),
    ("output", held::output),
    ("reattach", held::reattach),
    ("hold-1", many::smallest),
    ("hold-100", || many::measure(100)),
    ("hold-1000", || many::measure(1000)),
    ("new", many::one_more),
    ("watch-100", || watching::panes(100)),
    ("watch-1000", || watching::panes(1000)),
    ("idle", watching::idle),
    ("transcript", watching::huge_transcript),
    ("queue", queue::delivery),
    ("send", steering::measure),
    ("history", history::measure),
    ("start", work::start),
    ("land", work::land),
    ("untracked", checkouts::untracked),
    ("worktrees", checkouts::worktrees),
    ("checkpoint", checkpoints::time),
    ("checkpoint-disk", checkpoints::disk),
    ("page", page::measure),
    ("terminal", terminal::measure),
    ("page-typing", page_typing::measure),
    ("points", work::points),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no part {unknown}. The parts are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    report::header();
    for (name, measure) in PARTS {
        if wanted.is_empty() && name != "points" || wanted.iter().any(|one| one == name) {
            measure();
        }
    }
    ExitCode::SUCCESS
}
