//! `holdfast interrupt`: ends the running turn.

use holdfast_protocol::operations::Interrupt;

use crate::client::service::Service;
use crate::output::Output;

/// End an agent's running turn with its own key; the agent stays
#[derive(clap::Args)]
#[command(
    after_help = "Exits 5 if it is idle. Its queued prompts are held.\n\nExample:\n  holdfast interrupt api"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        super::steer(service, output, &self.session, Interrupt)
    }
}
