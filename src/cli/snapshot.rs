//! `holdfast snapshot`: the history of held sessions.

use holdfast_protocol::{Failure, Role};
use holdfast_wire::terminal::{Named, Reply, Request, Restored, SnapshotSummary};
use jiff::Timestamp;
use serde_json::json;

use crate::client::held;
use crate::client::service::Service;
use crate::output;
use crate::output::{Output, PLAIN};
use crate::present::words;

/// List, restore or delete snapshots of held sessions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast snapshot restore latest")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the current snapshot and the earlier ones, newest first
    #[command(visible_alias = "ls", after_help = "Example:\n  holdfast snapshot list")]
    List,
    /// Reattach a snapshot's sessions that are alive, and respawn the dead
    #[command(after_help = "Example:\n  holdfast snapshot restore latest")]
    Restore {
        /// An id from `snapshot list`, or `latest`
        #[arg(default_value = "latest")]
        id: String,
    },
    /// Delete a snapshot, and end the unrestored sessions that no other names
    #[command(after_help = "Example:\n  holdfast snapshot delete 3-20261225-091549")]
    Delete { id: String },
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let request = match self.command {
            Command::List => Request::Snapshots,
            Command::Restore { id } => Request::Restore { snapshot: id, caller: held::caller() },
            Command::Delete { id } => Request::Delete { snapshot: id },
        };
        let reply = match request {
            Request::Snapshots => service.ask(Role::Terminal, &request)?.1,
            _ => service.ask_once(Role::Terminal, &request)?,
        };
        match reply {
            Reply::Snapshots { snapshots, current } => {
                let report = json!({"snapshots": snapshots, "current": {"sessions": current}});
                output.report(&report, || current_line(&current) + &table(&snapshots))
            }
            Reply::Restored(restored) => {
                held::await_restored(service, &restored);
                output.report(&restored, || account(&restored))?;
                anyhow::ensure!(
                    restored.failed.is_empty(),
                    "{} failed",
                    words::count(restored.failed.len(), "session")
                );
                Ok(())
            }
            Reply::Deleted { id, dropped, warning } => {
                warning.iter().for_each(|warning| output::note(warning));
                let ended = words::count(dropped as usize, "draining session");
                output.report(&json!({"id": id, "dropped": dropped}), || {
                    format!("Deleted {id}; {ended} ended.")
                })
            }
            _ => Err(Failure::unexpected_reply().into()),
        }
    }
}

fn current_line(sessions: &[Named]) -> String {
    let names: Vec<_> = sessions.iter().map(|one| one.name.as_str()).collect();
    match names.len() {
        0 => "The current snapshot has no sessions.\n".into(),
        count => format!(
            "The current snapshot has {}: {}\n",
            words::count(count, "session"),
            names.join(", ")
        ),
    }
}

fn table(snapshots: &[SnapshotSummary]) -> String {
    if snapshots.is_empty() {
        return "The history is empty. The current snapshot is copied there when the service next starts.".into();
    }
    let row = |snapshot: &SnapshotSummary| {
        let names: Vec<_> = snapshot.sessions.iter().map(|one| one.name.as_str()).collect();
        let age = snapshot.saved_at.map(|at| words::age(at, Timestamp::now())).unwrap_or_default();
        let (ending, about) = match &snapshot.error {
            Some(error) => ("", error.clone()),
            None => (if snapshot.clean { "clean" } else { "unclean" }, names.join(", ")),
        };
        [snapshot.id.clone(), age, ending.into(), about].map(|cell| (PLAIN, cell))
    };
    output::table(["ID", "AGE", "SHUTDOWN", "SESSIONS"], snapshots.iter().map(row).collect())
}

fn account(restored: &Restored) -> String {
    let Restored { reattached, respawned, already_live, failed } = restored;
    let outcomes = [
        ("reattached", reattached),
        ("respawned", respawned),
        ("already live", already_live),
        ("failed", failed),
    ];
    let line = |outcome, Named { name, error, .. }: &Named| match error {
        Some(error) => {
            format!("{name}: {outcome}: {}\n", holdfast_protocol::text::line(error, 500))
        }
        None => format!("{name}: {outcome}\n"),
    };
    outcomes
        .into_iter()
        .flat_map(|(outcome, sessions)| sessions.iter().map(move |one| line(outcome, one)))
        .collect()
}
