//! `holdfast update`: brings a task's branch up to its base.

use holdfast_protocol::work::Update;

use crate::client::landing;
use crate::client::service::Service;
use crate::output::Output;

/// Bring a task's branch up to its base, with its uncommitted work
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast update fix-the-login --ask-agent")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// On a conflict, queue a prompt that asks its agent to resolve it
    #[arg(long)]
    ask_agent: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let update =
            Update { ask_agent: self.ask_agent, environment: std::env::vars_os().collect() };
        let report = landing::update(service, &self.session, update)?;
        output.report(&report, || report.message.clone())
    }
}
