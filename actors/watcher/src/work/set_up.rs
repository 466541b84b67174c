//! Running one of the user's commands in a worktree, such as that for its set-up or its teardown.

use std::ffi::OsString;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use holdfast_agents::environment::PORT_VARIABLE;
use holdfast_git::adding::Repository;
use holdfast_git::made::Made;
use holdfast_os::{ProcessId, umask};
use holdfast_protocol::{Failure, crash, text};
use tokio::io::AsyncWriteExt;

const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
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

/// One of the user's commands, and how it is run in a worktree.
pub struct UserCommand<'a> {
    pub script: &'a str,
    pub made: &'a Made,
    pub main_checkout: &'a Path,
    pub requester: Requester<'a>,
    pub limit: Duration,
    /// How much of its output a failure quotes.
    pub quoted_bytes: u16,
    /// Whether what it leaves running, such as a server, goes on if it succeeds. Otherwise all of it ends.
    pub may_leave_running: bool,
    /// The crash point that is passed while it runs.
    pub step: &'static str,
}

impl<'a> UserCommand<'a> {
    pub fn set_up(script: &'a str, made: &'a Made, main_checkout: &'a Path) -> UserCommand<'a> {
        UserCommand {
            script,
            made,
            main_checkout,
            requester: Requester::default(),
            limit: SETUP_TIMEOUT,
            quoted_bytes: QUOTED_BYTES,
            may_leave_running: true,
            step: "start-setting-up",
        }
    }

    /// Its failure calls it `name`, and quotes the end of its output.
    pub async fn run_as(self, name: &str) -> Result<(), Failure> {
        self.run().await.map_err(|(outcome, printed)| {
            Failure::failed(format!("the {name} command failed ({outcome}):\n{printed}"))
        })
    }

    /// A failure gives how it ended, and the end of its output.
    pub async fn run(self) -> Result<(), (String, String)> {
        let UserCommand { made, requester, quoted_bytes, .. } = self;
        let unstarted = |error| (format!("it cannot be run: {error}"), String::new());
        // A file and not a pipe, which a server that the command starts would keep open.
        let mut log = tempfile::tempfile().map_err(unstarted)?;
        let stream = || log.try_clone().map_err(unstarted);
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", GUARDED, "sh", self.script]).current_dir(&made.path).process_group(0);
        umask::set_for(shell.as_std_mut(), made.umask.unwrap_or(umask::USUAL));
        shell.envs(requester.environment.iter().cloned());
        shell.env("HOLDFAST_MAIN_CHECKOUT", self.main_checkout).env_remove(PORT_VARIABLE);
        shell.envs(made.port.map(|port| (PORT_VARIABLE, port.to_string())));
        shell.stdin(Stdio::piped()).stdout(stream()?).stderr(stream()?);
        let mut child = shell.spawn().map_err(unstarted)?;
        let mut guard = child.stdin.take();
        crash::point(self.step);
        let ended = tokio::select! {
            ended = tokio::time::timeout(self.limit, child.wait()) => ended,
            () = requester.gone() => Ok(Err(ErrorKind::Interrupted.into())),
        };
        let outcome = match ended {
            Ok(Ok(status)) if status.success() => {
                if let Some(guard) = guard.as_mut().filter(|_| self.may_leave_running) {
                    let _ = guard.write_all(b"\n").await;
                }
                return Ok(());
            }
            Ok(Ok(status)) => status.to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it ran for {} minutes", self.limit.as_secs() / 60),
        };
        drop(guard);
        let _ = child.wait().await;
        let mut end = Vec::new();
        let _ =
            log.seek(SeekFrom::End(-i64::from(quoted_bytes))).or_else(|_| log.rewind().and(Ok(0)));
        let _ = log.read_to_end(&mut end);
        Err((outcome, text::block(&String::from_utf8_lossy(&end), quoted_bytes.into())))
    }
}

pub async fn tear_down(script: &str, made: &Made) -> Result<(), Failure> {
    let main = Repository::open(made.repository(), &made.common).await?.main;
    let like_set_up = UserCommand::set_up(script, made, &main);
    UserCommand { step: "finish-tearing-down", ..like_set_up }.run_as("teardown").await
}
