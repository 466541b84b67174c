//! `holdfast ls`: the board, once.

use clap::builder::styling::{AnsiColor, Style};
use holdfast_protocol::board::{Board, Urgency};
use holdfast_protocol::session::Session;
use jiff::Timestamp;

use crate::client::service::Service;
use crate::client::sleep;
use crate::output;
use crate::output::{BOLD, DIM, Output, PLAIN};
use crate::present::{task, width, words};

/// The widest that a name, project or title may make its column.
const MAX_CELL_COLUMNS: usize = 32;

/// List the sessions, most urgent first
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  holdfast ls --json | jq '.sessions[] | select(.ask) | .name'")]
pub struct Args {
    /// Add tmux panes that have no agent
    #[arg(short, long)]
    all: bool,
    /// Measure the memory of each agent and all that it has started
    #[arg(long)]
    memory: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let mut board = service.board(self.all, false)?;
        for row in board.sessions.iter_mut().filter(|_| self.memory) {
            row.memory = sleep::memory(service, &row.id);
        }
        output.report(&board, || table(&board))?;
        if !output.json {
            board.health.warnings.iter().for_each(|warning| output::note(&warning.message));
            for row in &board.sessions {
                for warning in &row.warnings {
                    output::note(&format!("{}: {}", row.name, warning.message));
                }
                if let Some(offer) = task::handoff_offer(row) {
                    output::note(&format!("{} is at a usage limit; {offer}", row.name));
                }
            }
        }
        Ok(())
    }
}

fn table(board: &Board) -> String {
    if board.sessions.is_empty() {
        return words::EMPTY_BOARD.to_owned();
    }
    let now = Timestamp::now();
    let short = |text: &str| width::fit(text, MAX_CELL_COLUMNS);
    let row = |session: &Session| {
        [
            (DIM, session.id.to_string()),
            (BOLD, short(&words::name(session))),
            status(session),
            (DIM, words::age(session.since, now)),
            (PLAIN, short(format!("{} {}", session.project, words::branch(session)).trim_end())),
            (PLAIN, short(session.title.as_deref().unwrap_or_default())),
            (PLAIN, doing(session)),
        ]
    };
    let headings = ["ID", "NAME", "STATUS", "FOR", "PROJECT", "TITLE", "NOW"];
    output::table(headings, board.sessions.iter().map(row).collect())
}

fn doing(session: &Session) -> String {
    let memory = session.memory.map(words::bytes).unwrap_or_default();
    let parts = [memory, task::ports(session), words::headline(session)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}

/// A session's status with its marks, and the style for it.
pub fn status(session: &Session) -> (Style, String) {
    let style = match Urgency::of(session) {
        _ if session.error.is_some() => AnsiColor::Red.on_default(),
        Urgency::Waiting => AnsiColor::Yellow.on_default().bold(),
        Urgency::Attention => AnsiColor::Green.on_default(),
        Urgency::Working => AnsiColor::Cyan.on_default(),
        Urgency::Idle => PLAIN,
        Urgency::Other => DIM,
    };
    let word = words::status(session);
    let error = if session.error.is_some() { " (error)" } else { "" };
    let unread = if session.unread { "*" } else { "" };
    let stale = if session.stale { " (stale)" } else { "" };
    let queued = if session.queued > 0 { format!(" +{}", session.queued) } else { String::new() };
    let pinned = if session.pinned { " (pinned)" } else { "" };
    let stopped = if session.stopped && words::is_cut_off(session) { " (stopped)" } else { "" };
    let git = task::mark(session).map(|mark| format!(" ({mark})")).unwrap_or_default();
    (style, format!("{word}{unread}{queued}{stopped}{error}{git}{pinned}{stale}"))
}
