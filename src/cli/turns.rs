//! `holdfast turns` and `holdfast undo`.

use holdfast_protocol::operations::{ListTurns, Undo};
use holdfast_protocol::turns::Turn;
use holdfast_protocol::work::DiffScope;
use jiff::Timestamp;

use crate::client::changes;
use crate::client::service::Service;
use crate::output::{self, BOLD, DIM, Output, PLAIN};
use crate::present::{turns, words};

/// List a session's turns, and what each changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast turns api")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let (listed, now) = (service.run(&self.session, ListTurns)?.1, Timestamp::now());
        let row = |turn: &Turn| {
            let marks = Some(turns::marks(turn)).filter(|marks| !marks.is_empty());
            let change =
                turns::change(turn) + &marks.map(|it| format!(" ({it})")).unwrap_or_default();
            [
                (BOLD, turn.number.to_string()),
                (DIM, words::age(turn.at, now)),
                (if turn.undone { DIM } else { PLAIN }, change),
                (PLAIN, turns::request(turn)),
            ]
        };
        output.report(&listed, || {
            let rows: Vec<_> = listed.turns.iter().map(row).collect();
            let table = (!rows.is_empty())
                .then(|| output::table(["TURN", "AGE", "CHANGED", "REQUEST"], rows));
            table.into_iter().chain(turns::remark(&listed)).collect()
        })
    }
}

/// Take back what a session's last turn did to its files, index and branch
#[derive(clap::Args)]
#[command(
    after_help = "Your own later edits stay. It refuses, with exit code 5, if they overlap, \
    while an agent works there, and during a rebase or merge.\n\n\
    Example:\n  holdfast undo api --turn 3 --dry-run"
)]
pub struct UndoArgs {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Take back every turn from this one on: a number from `holdfast turns`, or `last`
    #[arg(long, value_name = "N")]
    turn: Option<String>,
    /// Take back the last undo
    #[arg(long, conflicts_with = "turn")]
    redo: bool,
    /// Only check, and say what would change
    #[arg(long)]
    dry_run: bool,
}

impl UndoArgs {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let UndoArgs { session, turn, redo, dry_run } = self;
        let turn = match changes::scope(turn.as_deref(), false)? {
            DiffScope::Turn(number) => Some(number),
            _ => None,
        };
        let undo = Undo { turn, redo, dry_run, expected: None };
        super::steer(service, output, &session, undo)
    }
}
