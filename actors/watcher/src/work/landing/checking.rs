//! Running the user's check on a task that is on top of its base.

use std::time::{Duration, Instant};

use holdfast_config::Settings;
use holdfast_git::Checkout;
use holdfast_git::command::LOCAL_VARIABLES;
use holdfast_git::made::Made;
use holdfast_git::refusing::{end_of, refused};
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::work::Land;
use holdfast_protocol::{Failure, Obstacle, text};
use holdfast_tracking::secrets::mask;

use super::job::Job;
use super::wording;
use crate::task_port;
use crate::work::set_up::{Requester, UserCommand};
use crate::work::shared::FailedCheck;

/// How much of the end of its output is quoted.
const QUOTED_BYTES: u16 = 3000;
const MAX_SHOWN_CHARS: usize = 200;

pub struct Check {
    command: String,
    timeout: Duration,
}

impl Check {
    /// The check that the settings name at this moment. Earlier settings will not do, since they
    /// may lack one that the user has just added.
    pub fn of(job: &Job<'_>) -> Result<Option<Check>, Failure> {
        let loaded = Settings::load_strictly(job.shared.context.home.config_file(), "land");
        let unreadable = |error| {
            refused(format!("nothing has landed, since the settings may name a check: {error}"))
        };
        let settings = loaded.map_err(unreadable)?.config.land;
        let command = settings.check_of(&Checkout::of(&job.made().path).project_path);
        Ok(command.map(|command| Check { command: command.into(), timeout: settings.timeout.0 }))
    }

    pub fn shown(&self) -> String {
        text::line(&mask(&self.command), MAX_SHOWN_CHARS)
    }

    /// Runs it on the task's checkout, which has this tree. Gives none if it passes.
    pub async fn run(&self, job: &Job<'_>, asked: &Land, tree: &str) -> Option<FailedCheck> {
        let is_same = |it: &FailedCheck| it.tree == tree && it.command == self.command;
        let earlier = job.shared.failed_checks.lock().await.remove(&job.made().id);
        if let Some(failed) = earlier.filter(|it| asked.ask_agent && is_same(it)) {
            return Some(failed);
        }
        job.show(&format!("checking: {}", self.shown())).await;
        let (outcome, output) = self.execute(job, asked).await?;
        Some(FailedCheck { tree: tree.into(), command: self.command.clone(), outcome, output })
    }

    /// Fails with what the check printed, or else passes that to the agent.
    pub async fn report(
        &self,
        job: &Job<'_>,
        asked: &Land,
        failed: FailedCheck,
        base: &str,
    ) -> Result<QueuedPrompt, Failure> {
        let FailedCheck { outcome, output, .. } = &failed;
        if asked.ask_agent {
            let prompt = wording::check_prompt(&mask(&self.command), base, outcome, output);
            return job.ask_agent(prompt).await;
        }
        let (name, check) = (job.found.name(), self.shown());
        let why = format!(
            "{name} has not landed: on top of {base}, `{check}` failed ({outcome})\n{output}"
        );
        job.shared.failed_checks.lock().await.insert(job.made().id, failed);
        Err(Failure { obstacle: Some(Obstacle::CheckFailed), ..refused(why.trim_end()) })
    }

    /// How it failed, and the end of its output.
    async fn execute(&self, job: &Job<'_>, asked: &Land) -> Option<(String, String)> {
        let mut environment = asked.environment.clone();
        environment.retain(|(name, _)| !LOCAL_VARIABLES.iter().any(|local| name == local));
        // The task's own server may have its port, and the check must not test or collide with that.
        let is_free = |port: &u16| holdfast_os::port::is_free(*port);
        let port =
            job.made().port.map(|own| (own..own + task_port::STEP).find(is_free).unwrap_or(own));
        let command = UserCommand {
            script: &self.command,
            made: &Made { port, ..job.made().clone() },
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
