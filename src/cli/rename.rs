//! `holdfast rename`: gives a session another name.

use holdfast_protocol::operations::Rename;

use crate::client::service::Service;
use crate::output::Output;

/// Give a session a name, which follows its pane
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast rename main:1.0 login")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// 1 to 64 characters, with no `:`
    name: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        super::steer(service, output, &self.session, Rename { name: self.name })
    }
}
