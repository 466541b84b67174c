//! `holdfast land`: puts a task on its base, or in a pull request.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use holdfast_protocol::work::{Land, Landed};
use holdfast_protocol::{Failure, FailureKind, Obstacle};

use crate::client::landing::{self, Report};
use crate::client::service::Service;
use crate::output::{self, Output};
use crate::present::complaint;

/// How often the row's progress is read. A land that is quicker than this shows none.
const PROGRESS_PERIOD: Duration = Duration::from_millis(500);

/// Commit a task, check it on top of its base, move the base, and finish it
#[derive(clap::Args)]
#[command(
    after_help = "The check is `[land] check` in your settings. It exits 5, and the base stays as it is, while the agent works, on a conflict, or if the check fails.\n\nExample:\n  holdfast land fix-the-login -m 'Fix the login'"
)]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
    /// The message for what is uncommitted, or for a squash; by default, the task's title or first request
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Land it as one commit
    #[arg(long, conflicts_with = "pr")]
    squash: bool,
    /// Push it and open a pull request; the base and the session stay
    #[arg(long)]
    pr: bool,
    /// Open that pull request as a draft
    #[arg(long, requires = "pr")]
    draft: bool,
    /// End the processes that would be left running in the worktree
    #[arg(long, conflicts_with = "pr")]
    stop: bool,
    /// On a conflict or a failed check, queue a prompt that asks its agent to mend it
    #[arg(long, conflicts_with = "pr")]
    ask_agent: bool,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let Args { session, message, squash, pr, draft, stop, ask_agent } = self;
        let environment = std::env::vars_os().collect();
        let land = Land { message, squash, pr, draft, stop, ask_agent, environment, caller: None };
        // The name may pass to another session while a question waits.
        let query = service.target(&session).map_or(session, |row| row.id.to_string());
        let report = match with_progress(service, &query, land.clone()) {
            Err(error) if !output.json && std::io::stdin().is_terminal() => {
                let Some(failure) = failed_check(&error) else { return Err(error) };
                output::note(&complaint::short(&failure.message));
                if !output::confirm("Ask its agent to fix that?") {
                    return Err(not_landed("nothing has landed".into()));
                }
                with_progress(service, &query, Land { ask_agent: true, ..land })?
            }
            outcome => outcome?,
        };
        match report.done.prompt {
            Some(_) => Err(not_landed(report.message)),
            None => output.report(&report, || report.message.clone()),
        }
    }
}

fn failed_check(error: &anyhow::Error) -> Option<&Failure> {
    error.downcast_ref::<Failure>().filter(|it| it.obstacle == Some(Obstacle::CheckFailed))
}

fn not_landed(message: String) -> anyhow::Error {
    Failure::new(FailureKind::Refused, message).into()
}

/// Lands it, and meanwhile prints each step that its row shows.
fn with_progress(service: &Service, query: &str, land: Land) -> anyhow::Result<Report<Landed>> {
    let (landing, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (service, mut shown) = (service.quiet(), None);
            while ended.recv_timeout(PROGRESS_PERIOD) == Err(RecvTimeoutError::Timeout) {
                let progress = service.find(query).ok().and_then(|row| row.progress);
                // A land that is refused has got no further than that.
                let progress = progress.filter(|step| step != "landing");
                if progress.is_some() && progress != shown {
                    shown = progress;
                    shown.iter().for_each(|step| output::note(step));
                }
            }
        });
        let outcome = landing::land(service, query, land);
        drop(landing);
        outcome
    })
}
