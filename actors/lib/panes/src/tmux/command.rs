//! Running one tmux command, within limits on time and output.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// A server that takes longer has hung.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The most output taken from one command: about 100,000 lines of scrollback.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not installed, or not on the service's PATH")]
    Missing,
    #[error("no answer within {} s", TIMEOUT.as_secs())]
    TimedOut,
    #[error("{0}")]
    Failed(String),
}

/// What a command printed, and whether it then failed.
pub struct CommandOutput {
    pub output: String,
    pub complaint: Option<String>,
}

pub(crate) async fn run_partly(
    socket: &Path,
    arguments: &[&str],
    input: &str,
) -> Result<CommandOutput, TmuxError> {
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => TmuxError::Missing,
        _ => TmuxError::Failed(error.to_string()),
    };
    let mut tmux = Command::new("tmux");
    tmux.arg("-u").arg("-S").arg(socket).args(arguments).kill_on_drop(true);
    tmux.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = tmux.spawn().map_err(failed)?;
    let finish = async {
        if let Some(mut stdin) = child.stdin.take() {
            // If tmux has given up, its complaint says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).await.map_err(failed)?;
        }
        if output.len() as u64 == MAX_OUTPUT_BYTES {
            return Err(TmuxError::Failed(format!("over {MAX_OUTPUT_BYTES} bytes of output")));
        }
        let done = child.wait_with_output().await.map_err(failed)?;
        let complaint = holdfast_protocol::text::line(&String::from_utf8_lossy(&done.stderr), 200);
        let output = String::from_utf8_lossy(&output).into_owned();
        Ok(CommandOutput { output, complaint: (!done.status.success()).then_some(complaint) })
    };
    tokio::time::timeout(TIMEOUT, finish).await.unwrap_or(Err(TmuxError::TimedOut))
}

pub(crate) async fn run(socket: &Path, arguments: &[&str]) -> Result<String, TmuxError> {
    run_with_input(socket, arguments, "").await
}

pub(crate) async fn run_with_input(
    socket: &Path,
    arguments: &[&str],
    input: &str,
) -> Result<String, TmuxError> {
    let CommandOutput { output, complaint } = run_partly(socket, arguments, input).await?;
    complaint.map_or(Ok(output), |complaint| Err(TmuxError::Failed(complaint)))
}
