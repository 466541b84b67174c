//! `holdfast land`: puts a task on its base, or in a pull request.

use holdfast_protocol::work::Land;

use crate::client::landing;
use crate::client::service::Service;
use crate::output::Output;

/// Commit a task, check it on top of its base, move the base, and finish it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast land fix-the-login -m 'Fix the login'")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let land = Land { environment: std::env::vars_os().collect(), ..Land::default() };
        let report = landing::land(service, &self.session, land)?;
        output.report(&report, || report.message.clone())
    }
}
