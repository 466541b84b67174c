//! `holdfast sleep`: frees an idle agent's memory.

use holdfast_protocol::operations::Sleep;

use crate::client::service::Service;
use crate::output::Output;

/// End an idle agent to free its memory, and keep its row; a prompt wakes it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast sleep api")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        super::steer(service, output, &self.session, Sleep)
    }
}
