//! `holdfast count`: the board in one line, for a status bar.

use std::time::Duration;

use holdfast_protocol::Role;
use holdfast_protocol::board::{Board, Urgency};
use holdfast_wire::publisher::{Reply, Request};
use serde::Serialize;

use crate::client::service::Service;
use crate::output::Output;
use crate::present::bands::{Badge, ERROR, SHELL, band};
use crate::present::words;

/// A status bar runs this every few seconds, and must not pile up behind a hung service.
const PATIENCE: Duration = Duration::from_secs(2);

/// Count the sessions that wait, are to review and work, in one line
#[derive(clap::Args)]
#[command(after_help = "Starts nothing, and exits 0 when the service is stopped.\n\n\
    Example, in ~/.tmux.conf:\n  set -g status-right '#(holdfast count --tmux --short)'")]
pub struct Args {
    /// Add tmux's colour codes
    #[arg(long)]
    tmux: bool,
    /// Marks and numbers only
    #[arg(long)]
    short: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Ok,
    /// The watcher is away, so the numbers may be old.
    Stale,
    /// The service runs, but gave no board.
    Unreachable,
    Stopped,
}

#[derive(Serialize)]
struct Counts {
    service: State,
    waiting: usize,
    to_review: usize,
    working: usize,
    idle: usize,
    /// These are also counted under their status.
    errors: usize,
    shells: usize,
    total: usize,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let (state, sessions) = match board(service) {
            Some(board) if board.health.stale => (State::Stale, board.sessions),
            Some(board) => (State::Ok, board.sessions),
            None if service.is_running() => (State::Unreachable, Vec::new()),
            None => (State::Stopped, Vec::new()),
        };
        let count = |urgency| sessions.iter().filter(|row| Urgency::of(row) == urgency).count();
        let counts = Counts {
            service: state,
            waiting: count(Urgency::Waiting),
            to_review: count(Urgency::Attention),
            working: count(Urgency::Working),
            idle: count(Urgency::Idle),
            errors: sessions.iter().filter(|row| row.error.is_some()).count(),
            shells: sessions.iter().filter(|row| words::is_shell(row)).count(),
            total: sessions.len(),
        };
        output.report(&counts, || self.line(&counts))
    }

    fn line(&self, counts: &Counts) -> String {
        let busy = [
            (Urgency::Waiting, counts.waiting),
            (Urgency::Attention, counts.to_review),
            (Urgency::Working, counts.working),
        ];
        let mut parts: Vec<_> = busy
            .into_iter()
            .filter(|&(_, n)| n > 0)
            .map(|(of, n)| self.part(band(of), n))
            .collect();
        if parts.is_empty() {
            parts.push(self.part(band(Urgency::Idle), counts.idle));
            if counts.shells > 0 {
                parts.push(self.part(SHELL.counted(counts.shells), counts.shells));
            }
        }
        if counts.errors > 0 {
            parts.push(self.part(ERROR.counted(counts.errors), counts.errors));
        }
        match counts.service {
            State::Ok => {}
            State::Stale => parts.push("stale".to_owned()),
            State::Unreachable => return "holdfast unreachable".to_owned(),
            State::Stopped => return "holdfast stopped".to_owned(),
        }
        parts.join(if self.short { " " } else { "  " })
    }

    fn part(&self, badge: Badge, number: usize) -> String {
        let text = match self.short {
            true => format!("{}{number}", badge.mark),
            false => format!("{} {number} {}", badge.mark, badge.word),
        };
        match badge.style.fg.filter(|_| self.tmux) {
            // With its own background, since tmux's bar is green unless the user changes it.
            Some(colour) => {
                format!("#[fg=black,bg={}] {text} #[default]", colour.to_string().to_lowercase())
            }
            None => text,
        }
    }
}

/// Not [`Service::board`], which would start the service.
fn board(service: &Service) -> Option<Board> {
    let request = Request::List { all: false, history: false };
    match service.probe_within(Role::Publisher, &request, Some(PATIENCE)).ok()? {
        Reply::State(board) => Some(board),
        _ => None,
    }
}
