//! Running the user's set-up command in a new worktree.

use std::ffi::OsString;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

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

/// What a command that succeeds leaves running, such as a server, goes on. Otherwise all of it ends.
pub async fn run(
    command: &str,
    worktree: &Path,
    main_checkout: &Path,
    environment: &[(OsString, OsString)],
) -> Result<(), Failure> {
    // A file and not a pipe, which a server that the command starts would keep open.
    let mut log = tempfile::tempfile().map_err(Failure::failed)?;
    let stream = || log.try_clone().map_err(Failure::failed);
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", GUARDED, "sh", command]).current_dir(worktree).process_group(0);
    shell.envs(environment.iter().cloned()).env("HOLDFAST_MAIN_CHECKOUT", main_checkout);
    shell.stdin(Stdio::piped()).stdout(stream()?).stderr(stream()?);
    let mut child = shell
        .spawn()
        .map_err(|error| Failure::failed(format!("cannot run the set-up command: {error}")))?;
    let mut guard = child.stdin.take();
    crash::point("start-setting-up");
    let outcome = match tokio::time::timeout(SETUP_TIMEOUT, child.wait()).await {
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
