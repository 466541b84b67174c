//! `holdfast events`: the board and its changes, as JSON lines.

use holdfast_protocol::board::{Board, Change};
use serde::Serialize;

use crate::client::feed::{Feed, Update};
use crate::client::service::Service;
use crate::output;

/// Print the whole state, then one JSON line per change
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast events | jq -r '.session | select(.ask) | .ask.text'")]
pub struct Args {
    /// Add tmux panes that have no agent
    #[arg(short, long)]
    all: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "state")]
struct StateLine {
    #[serde(flatten)]
    board: Board,
}

#[derive(Serialize)]
struct ChangeLine<'a> {
    #[serde(flatten)]
    change: Change,
    epoch: &'a str,
    revision: u64,
}

impl Args {
    pub fn run(self, service: &Service) -> anyhow::Result<()> {
        let mut epoch = String::new();
        for update in Feed::open(service, self.all)? {
            let line = match update {
                Update::State(board) => {
                    epoch.clone_from(&board.epoch);
                    serde_json::to_value(StateLine { board })
                }
                Update::Changed { revision, change } => {
                    serde_json::to_value(ChangeLine { change, epoch: &epoch, revision })
                }
                Update::Lost => continue,
            };
            line.map_or(Ok(()), |line| output::print_json(&line))?;
        }
        Ok(())
    }
}
