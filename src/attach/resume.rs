//! `holdfast resume`: opens a conversation again.

use std::io::IsTerminal;

use holdfast_config::Place;
use holdfast_protocol::Obstacle;
use holdfast_protocol::operations::Resume;
use serde_json::json;

use super::existing;
use crate::client::service::Service;
use crate::client::{cut_off, history};
use crate::output::{self, Output};
use crate::present::complaint;

/// Open a conversation again; with --all, all that a reboot cut off
#[derive(clap::Args)]
#[command(after_help = "If it is live, this goes there and starts no second copy.\n\n\
                        Example:\n  holdfast resume api#12\n  holdfast resume --all")]
pub struct Args {
    /// The start of an id from `holdfast history`, a session's name, or a pull request
    #[arg(required_unless_present_any = ["all", "dismiss"], value_name = "CONVERSATION|REF")]
    conversation: Option<String>,
    /// Every conversation and held shell that a reboot, a logout or the death of a tmux server cut off
    #[arg(long, conflicts_with = "conversation")]
    all: bool,
    /// Resume none of those, and stop saying that they were cut off
    #[arg(long, conflicts_with_all = ["conversation", "all"])]
    dismiss: bool,
    /// Do not go to it
    #[arg(short, long)]
    detach: bool,
    /// tmux or held; by default `[start] in`, or else tmux when this runs inside tmux
    #[arg(long = "in", value_name = "WHERE", value_parser = parse_place)]
    place: Option<Place>,
    /// Resume it although its transcript ends in half a line
    #[arg(long)]
    allow_torn: bool,
    /// Make its worktree again, if that was finished
    #[arg(long)]
    worktree: bool,
}

pub fn parse_place(word: &str) -> Result<Place, &'static str> {
    serde_json::from_value(json!(word.to_lowercase())).map_err(|_| "expected tmux, held or auto")
}

/// Whether the user is there to be taken to a session.
pub fn can_go(detach: bool, output: Output) -> bool {
    !detach && !output.json && std::io::stdin().is_terminal()
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        if self.dismiss {
            cut_off::dismiss(service)?;
            return output.report(&json!({"dismissed": true}), || {
                "They stay in `holdfast history` and `holdfast snapshot list`.".into()
            });
        }
        let placement = history::placement(service, self.place, true);
        if let Some(conversation) = &self.conversation {
            let plain = history::plain_resume(conversation, placement);
            let wanted = Resume { allow_torn: self.allow_torn, ..plain };
            let resume = |make_worktree| {
                history::resume(service, Resume { make_worktree, ..wanted.clone() })
            };
            let is_offered = |error: &anyhow::Error| {
                complaint::obstacle(error) == Some(Obstacle::FinishedWorktree)
                    && can_go(self.detach, output)
                    && output::confirm("Its worktree was finished. Make it again?")
            };
            let row = match resume(self.worktree) {
                Err(error) if is_offered(&error) => resume(true)?,
                row => row?,
            };
            if can_go(self.detach, output) {
                return existing::attach(service, row);
            }
            return output
                .report(&json!({"session": row.id, "name": row.name}), || row.name.clone());
        }
        let resumed = cut_off::resume_all(service, &placement)?;
        let reports = resumed.conversations.iter().map(|(one, result)| match result {
            Ok(row) => json!({"conversation": one.conversation, "session": row.id, "name": row.name}),
            Err(error) => json!({"conversation": one.conversation, "session": null, "error": format!("{error:#}")}),
        });
        let report = json!({"resumed": reports.collect::<Vec<_>>(), "shells": resumed.shells});
        output.report(&report, || resumed.sentences())?;
        let failed = resumed.failures();
        anyhow::ensure!(failed == 0, "{failed} of {} could not be resumed", resumed.count());
        Ok(())
    }
}
