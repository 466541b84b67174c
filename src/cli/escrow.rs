//! `holdfast escrow`: what the holder has, and claims for apps that are not written in Rust.

use std::path::PathBuf;

use holdfast_protocol::escrow::{EscrowClient, EscrowId};
use holdfast_protocol::{Failure, Role};
use holdfast_wire::holder::{Escrowed, Reply, Request};
use serde_json::json;

use crate::client::service::Service;
use crate::output;
use crate::output::{Output, PLAIN};
use crate::present::words;

/// Look at the PTYs in escrow, claim them, or let them go
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast escrow ls")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every session in escrow
    #[command(visible_alias = "list", after_help = "Example:\n  holdfast escrow ls --json")]
    Ls,
    /// End the sessions that an app has left behind
    #[command(
        after_help = "Example:\n  holdfast escrow release --owner 6f1f6f0e-4a51-4c0b-9d0e-3f6d2f1a7b11"
    )]
    Release {
        #[arg(required_unless_present = "owner", conflicts_with = "owner")]
        id: Option<EscrowId>,
        /// All of this app's
        #[arg(long, value_name = "UUID")]
        owner: Option<EscrowId>,
    },
    /// Keep the sessions that these snapshots name, and drop the owner's other orphans
    #[command(
        after_help = "Example:\n  holdfast escrow claim --owner \"$APP_ID\" session.json session-history"
    )]
    Claim {
        #[arg(long, value_name = "UUID")]
        owner: EscrowId,
        /// A snapshot, or a folder that stands for its *.json
        #[arg(required = true, value_name = "FILE_OR_DIR")]
        snapshots: Vec<PathBuf>,
    },
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        match self.command {
            Command::Ls => {
                let sessions = sessions(service.ask(Role::Holder, &Request::List)?.1)?;
                output.report(&json!({"sessions": sessions}), || table(&sessions))
            }
            Command::Release { id, owner } => {
                let released =
                    sessions(service.ask_once(Role::Holder, &Request::Release { id, owner })?)?;
                let text = || format!("Released {}.", words::count(released.len(), "session"));
                output.report(&json!({"released": released}), text)
            }
            Command::Claim { owner, snapshots } => {
                let socket = service.home.escrow_socket();
                // Whatever holder is there is used, even one that is not this service's.
                let client = EscrowClient::connect(&socket, owner).or_else(|_| {
                    service.ask(Role::Holder, &Request::List)?;
                    anyhow::Ok(EscrowClient::connect(&socket, owner)?)
                })?;
                let dropped = client.claim(&snapshots).map_err(Failure::failed)?;
                let text =
                    || format!("Committed; {} dropped.", words::count(dropped as usize, "orphan"));
                output.report(&json!({"dropped": dropped}), text)
            }
        }
    }
}

fn sessions(reply: Reply) -> Result<Vec<Escrowed>, Failure> {
    let Reply::Sessions { sessions } = reply else { return Err(Failure::unexpected_reply()) };
    Ok(sessions)
}

fn table(sessions: &[Escrowed]) -> String {
    if sessions.is_empty() {
        return "Nothing is in escrow.".to_owned();
    }
    let row = |row: &Escrowed| {
        let claimed = row.claimed.map_or("-", |claimed| if claimed { "yes" } else { "no" });
        let owner = row.owner.map_or("-".to_owned(), String::from);
        [row.id.to_string(), row.pid.to_string(), row.state.to_string(), claimed.into(), owner]
            .map(|cell| (PLAIN, cell))
    };
    output::table(["ID", "PID", "STATE", "CLAIMED", "OWNER"], sessions.iter().map(row).collect())
}
