//! `holdfast finish`: ends a task, and removes its worktree.

use std::io::IsTerminal;

use holdfast_protocol::operations::Finish;

use crate::client::service::Service;
use crate::client::work;
use crate::output::{self, Output};

/// End a session, and remove the worktree and branch that `start` made
#[derive(clap::Args)]
#[command(
    after_help = "It refuses, with exit code 5, while the agent works or any work would be lost.\n\nExample:\n  holdfast finish fix-the-login"
)]
pub struct Args {
    /// An id, a name or a tmux pane id; or the name or path of a worktree whose session has ended
    session: String,
    /// Keep the branch, so that its commits need not be merged yet
    #[arg(long)]
    keep_branch: bool,
    /// End the processes that would be left running in the worktree
    #[arg(long)]
    stop: bool,
    /// Only check, and say what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let Args { session: mut query, keep_branch, stop, dry_run } = self;
        if !dry_run && !output.json && std::io::stdin().is_terminal() {
            let plan = work::finish(service, &query, Finish { keep_branch, stop, dry_run: true })?;
            let is_agreed = plan.finished.ignored.is_empty()
                || output::confirm(&format!("{}. Go on?", plan.message));
            anyhow::ensure!(is_agreed, "nothing was changed");
            // The name may pass to another session while the question waits.
            query = plan.session.map_or(query, |id| id.to_string());
        }
        let report = work::finish(service, &query, Finish { keep_branch, stop, dry_run })?;
        output.report(&report, || report.message.clone())
    }
}
