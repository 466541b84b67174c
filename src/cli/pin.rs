//! `holdfast pin`: keeps a session at the top of the boards.

use holdfast_protocol::operations::Pin;

use crate::client::service::Service;
use crate::output::Output;

/// Keep a session at the top of the boards
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast pin api")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// Unpin it
    #[arg(long)]
    off: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        super::steer(service, output, &self.session, Pin { pinned: !self.off })
    }
}
