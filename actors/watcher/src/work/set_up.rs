//! Running the user's set-up command in a new worktree.

use std::ffi::OsString;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use holdfast_git::made::Made;
use holdfast_os::{ProcessId, umask};
use holdfast_protocol::{Failure, crash, text};
use tokio::io::AsyncWriteExt;

const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
/// How much of its output a failure quotes.
const QUOTED_BYTES: u16 = 1000;
/// Runs the command beside a guard that waits for a line from the watcher. If the pipe closes with
/// none, as when the watcher is killed, the guard ends the whole process group.
const GUARDED: &str = r#"exec 3<&0 </dev/null
( (trap '' TERM; cd /; read -r line <&3 || { kill -TERM 0; sleep 1; kill -KILL 0; }) & )
exec /bin/sh -c "$1" 3<&-"#;

/// What a start takes from whoever asked for it.
#[derive(Clone, Copy, Default)]
pub struct Requester<'a> {
    pub environment: &'a [(OsString, OsString)],
    /// The start is given up if this process ends.
    pub process: Option<ProcessId>,
}

impl Requester<'_> {
    pub fn check_still_waiting(self) -> Result<(), Failure> {
        match self.process.is_some_and(ProcessId::is_gone) {
            true => Err(Failure::failed("the start was given up")),
            false => Ok(()),
        }
    }

    async fn gone(self) {
        match self.process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
    }
}

/// What a command that succeeds leaves running, such as a server, goes on. Otherwise all of it ends.
pub async fn run(
    command: &str,
    made: &Made,
    main_checkout: &Path,
    requester: Requester<'_>,
) -> Result<(), Failure> {
    // A file and not a pipe, which a server that the command starts would keep open.
    let mut log = tempfile::tempfile().map_err(Failure::failed)?;
    let stream = || log.try_clone().map_err(Failure::failed);
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", GUARDED, "sh", command]).current_dir(&made.path).process_group(0);
    umask::set_for(shell.as_std_mut(), made.umask.unwrap_or(umask::USUAL));
    shell.envs(requester.environment.iter().cloned()).env("HOLDFAST_MAIN_CHECKOUT", main_checkout);
    shell.stdin(Stdio::piped()).stdout(stream()?).stderr(stream()?);
    let mut child = shell
        .spawn()
        .map_err(|error| Failure::failed(format!("cannot run the set-up command: {error}")))?;
    let mut guard = child.stdin.take();
    crash::point("start-setting-up");
    let ended = tokio::select! {
        ended = tokio::time::timeout(SETUP_TIMEOUT, child.wait()) => ended,
        () = requester.gone() => Ok(Err(ErrorKind::Interrupted.into())),
    };
    let outcome = match ended {
        Ok(Ok(status)) if status.success() => {
            if let Some(guard) = &mut guard {
                let _ = guard.write_all(b"\n").await;
            }
            return Ok(());
        }
        Ok(Ok(status)) => status.to_string(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it ran for 10 minutes".to_owned(),
    };
    drop(guard);
    let _ = child.wait().await;
    let mut end = Vec::new();
    let _ = log.seek(SeekFrom::End(-i64::from(QUOTED_BYTES))).or_else(|_| log.rewind().and(Ok(0)));
    let _ = log.read_to_end(&mut end);
    let printed = text::block(&String::from_utf8_lossy(&end), QUOTED_BYTES.into());
    Err(Failure::failed(format!("the set-up command failed ({outcome}):\n{printed}")))
}
