//! Running the user's check on a task that is on top of its base.

use std::io::{Read, Seek, SeekFrom};
use std::process::Stdio;
use std::time::Duration;

use holdfast_git::Checkout;
use holdfast_git::refusing::{end_of, refused};
use holdfast_os::umask;
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::work::Land;
use holdfast_protocol::{Failure, Obstacle, crash, text};
use holdfast_tracking::secrets::mask;

use super::job::Job;
use super::wording;

/// How much of the end of its output is quoted.
const QUOTED_BYTES: u16 = 3000;
const MAX_SHOWN_CHARS: usize = 200;
/// As the set-up command's guard, but nothing that the check has started outlasts it.
const GUARDED: &str = r#"exec 3<&0 </dev/null
( (trap '' TERM; cd /; read -r line <&3; kill -TERM 0; sleep 1; kill -KILL 0) & )
exec /bin/sh -c "$1" 3<&-"#;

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
                let Some((outcome, output)) = self.execute(job, asked).await? else {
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
    async fn execute(
        &self,
        job: &Job<'_>,
        asked: &Land,
    ) -> Result<Option<(String, String)>, Failure> {
        let made = job.made();
        let mut log = tempfile::tempfile().map_err(Failure::failed)?;
        let stream = || log.try_clone().map_err(Failure::failed);
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", GUARDED, "sh", &self.command]).current_dir(&made.path).process_group(0);
        umask::set_for(shell.as_std_mut(), made.umask.unwrap_or(umask::USUAL));
        shell.envs(asked.environment.iter().cloned());
        holdfast_git::command::LOCAL_VARIABLES.iter().for_each(|name| _ = shell.env_remove(name));
        shell.env("HOLDFAST_MAIN_CHECKOUT", Checkout::of(&made.path).project_path);
        shell
            .env_remove("HOLDFAST_PORT")
            .envs(made.port.map(|it| ("HOLDFAST_PORT", it.to_string())));
        shell.stdin(Stdio::piped()).stdout(stream()?).stderr(stream()?);
        let mut child =
            shell.spawn().map_err(|why| Failure::failed(format!("cannot run the check: {why}")))?;
        let guard = child.stdin.take();
        crash::point("land-checking");
        let ended = tokio::time::timeout(self.timeout, child.wait()).await;
        drop(guard);
        let _ = child.wait().await;
        let outcome = match ended {
            Ok(Ok(status)) if status.success() => return Ok(None),
            Ok(Ok(status)) => status.to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => {
                format!("it was ended after {} s, the setting land.timeout", self.timeout.as_secs())
            }
        };
        // More is read than is quoted, so that a secret which the quote would cut is still masked.
        let (mut end, read) = (Vec::new(), 4 * i64::from(QUOTED_BYTES));
        let _ = log.seek(SeekFrom::End(-read)).or_else(|_| log.rewind().and(Ok(0)));
        let _ = log.take(read.unsigned_abs()).read_to_end(&mut end);
        let masked = mask(&text::plain(&String::from_utf8_lossy(&end)));
        Ok(Some((outcome, end_of(masked.as_bytes(), QUOTED_BYTES.into()))))
    }
}
