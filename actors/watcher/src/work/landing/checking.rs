//! Running the user's check on a task that is on top of its base.

use std::time::{Duration, Instant};

use holdfast_git::Checkout;
use holdfast_git::command::LOCAL_VARIABLES;
use holdfast_git::refusing::{end_of, refused};
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::work::Land;
use holdfast_protocol::{Failure, Obstacle, text};
use holdfast_tracking::secrets::mask;

use super::job::Job;
use super::wording;
use crate::work::set_up::{Requester, UserCommand};

/// How much of the end of its output is quoted.
const QUOTED_BYTES: u16 = 3000;
const MAX_SHOWN_CHARS: usize = 200;

pub struct Check {
    command: String,
    timeout: Duration,
}

/// Kept so that the agent can be told of it without running the check again.
pub struct FailedCheck {
    commit: String,
    command: String,
    outcome: String,
    output: String,
}

impl Check {
    pub fn of(job: &Job<'_>) -> Option<Check> {
        let settings = job.shared.context.settings.borrow().config.land.clone();
        let command = settings.check_of(&Checkout::of(&job.made().path).project_path)?.to_owned();
        Some(Check { command, timeout: settings.timeout.0 })
    }

    pub fn shown(&self) -> String {
        text::line(&mask(&self.command), MAX_SHOWN_CHARS)
    }

    /// Gives none if it passes. Otherwise it fails, or gives the prompt that tells the agent.
    pub async fn run(
        &self,
        job: &Job<'_>,
        asked: &Land,
        (commit, base): (&str, &str),
    ) -> Result<Option<QueuedPrompt>, Failure> {
        let (failed_checks, id) = (&job.shared.failed_checks, job.made().id);
        let is_same = |it: &FailedCheck| it.commit == commit && it.command == self.command;
        let earlier = failed_checks.lock().await.remove(&id).filter(is_same);
        let failed = match earlier.filter(|_| asked.ask_agent) {
            Some(failed) => failed,
            None => {
                job.show(&format!("checking: {}", self.shown())).await;
                let Some((outcome, output)) = self.execute(job, asked).await else {
                    return Ok(None);
                };
                FailedCheck {
                    commit: commit.into(),
                    command: self.command.clone(),
                    outcome,
                    output,
                }
            }
        };
        let FailedCheck { outcome, output, .. } = &failed;
        if asked.ask_agent {
            let prompt = wording::check_prompt(&mask(&self.command), base, outcome, output);
            return job.ask_agent(prompt).await.map(Some);
        }
        let (name, check) = (job.found.name(), self.shown());
        let why = format!(
            "{name} has not landed: on top of {base}, `{check}` failed ({outcome})\n{output}"
        );
        failed_checks.lock().await.insert(id, failed);
        Err(Failure { obstacle: Some(Obstacle::CheckFailed), ..refused(why.trim_end()) })
    }

    /// How it failed, and the end of its output.
    async fn execute(&self, job: &Job<'_>, asked: &Land) -> Option<(String, String)> {
        let mut environment = asked.environment.clone();
        environment.retain(|(name, _)| !LOCAL_VARIABLES.iter().any(|local| name == local));
        let command = UserCommand {
            script: &self.command,
            made: job.made(),
            main_checkout: &Checkout::of(&job.made().path).project_path,
            requester: Requester { environment: &environment, process: None },
            limit: self.timeout,
            // More is read than is quoted, so that a secret which the quote would cut is still masked.
            quoted_bytes: 4 * QUOTED_BYTES,
            may_leave_running: false,
            step: "land-checking",
        };
        let began = Instant::now();
        let (mut outcome, output) = command.run().await.err()?;
        if began.elapsed() >= self.timeout {
            outcome = format!("it was ended after {:?}, the setting land.timeout", self.timeout);
        }
        Some((outcome, end_of(mask(&output).as_bytes(), QUOTED_BYTES.into())))
    }
}
