//! Running a provider's program, so that neither it nor what it starts outlives the call.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::answer::AttemptError;
use crate::environment::Environment;

/// A hundred times the size of a usual answer.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// Only the end of standard error is shown.
const KEPT_ERROR_BYTES: usize = 4096;
/// How long output is awaited after the exit, since a helper may hold the pipe open for good.
const LINGER: Duration = Duration::from_secs(1);
/// How long a program has between SIGTERM and SIGKILL. `claude` may be renewing a login, and the
/// user is logged out if it never saves the new token.
const GRACE: Duration = Duration::from_secs(5);

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    stderr: String,
}

impl Output {
    /// The exit status, and the end of standard error.
    pub fn complaint(&self, name: &str) -> String {
        match self.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(words) => format!("{name} failed ({}): {words}", self.status),
            None => format!("{name} failed ({})", self.status),
        }
    }
}

/// A process group that ends when it is dropped, and also when this process is killed: its leader
/// is a shell that waits for our end of a pipe to close. The leader also keeps the id from reuse.
struct Group {
    id: Pid,
    _leader: Child,
}

impl Group {
    fn new() -> io::Result<Group> {
        let mut shell = Command::new("/bin/sh");
        let script = format!(
            "trap '' TERM HUP; read line; kill -s TERM 0; command -p sleep {}; kill -s KILL 0",
            GRACE.as_secs()
        );
        shell.args(["-c", &script]).env_clear().process_group(0);
        let leader =
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Group { id: id.ok_or(io::ErrorKind::NotFound)?, _leader: leader })
    }

    /// Ends it with no grace, for when the program has exited and only its helpers can be left.
    fn kill(self) {
        let _ = rustix::process::kill_process_group(self.id, Signal::KILL);
    }
}

/// Runs `program` with `input` on its standard input.
pub async fn run(
    program: &Path,
    arguments: &[&str],
    input: &str,
    environment: &Environment,
    timeout: Duration,
) -> Result<Output, AttemptError> {
    let name = program.display();
    let cannot_run = |error: io::Error| AttemptError::failed(format!("cannot run {name}: {error}"));
    // Parent folders are not made, because a state folder that was deleted must stay deleted.
    let _ = std::fs::create_dir(&environment.folder);
    let group = Group::new().map_err(cannot_run)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&environment.variables);
    command.current_dir(&environment.folder).env("PWD", &environment.folder);
    command.process_group(group.id.as_raw_pid());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(cannot_run(io::ErrorKind::BrokenPipe.into()));
    };

    let (mut printed, mut complained) = (Vec::new(), Vec::new());
    let pipes = async {
        // A program may well answer without reading it all.
        let write = async move { stdin.write_all(input.as_bytes()).await.or(Ok(())) };
        let read = async {
            let mut stdout = stdout.take(MAX_OUTPUT_BYTES as u64 + 1);
            while stdout.read_buf(&mut printed).await.is_ok_and(|count| count > 0) {}
            let flood = format!("{name} printed more than {MAX_OUTPUT_BYTES} bytes");
            if stdout.limit() == 0 { Err(AttemptError::failed(flood)) } else { Ok(()) }
        };
        let listen = async {
            keep_end(stderr, &mut complained).await;
            Ok(())
        };
        tokio::try_join!(write, read, listen)
    };
    let ending = async {
        let lingered = async {
            let _ = child.wait().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            biased;
            closed = pipes => drop(closed?),
            () = lingered => {}
        }
        child.wait().await.map_err(cannot_run)
    };
    let late = |_| AttemptError::transient(format!("{name} did not answer in {timeout:?}"));
    let status = tokio::time::timeout(timeout, ending).await.map_err(late)??;
    group.kill();
    let text = |bytes: &[u8]| holdfast_protocol::text::decode(bytes).into_owned();
    Ok(Output { status, stdout: text(&printed), stderr: text(&complained) })
}

async fn keep_end(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    while pipe.read_buf(kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
}
