//! Working with tmux from outside. No client is attached.

mod keys;
mod listing;
mod servers;

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

pub use keys::{Glance, glance, paste, press};
pub use listing::Listing;
pub use servers::{Polled, Servers};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// A server that takes longer has hung.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The most output taken from one command: about 100,000 lines of scrollback.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// tmux refuses a command line of over about 16 KB.
const MAX_CAPTURES_PER_COMMAND: usize = 60;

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
struct Ran {
    output: String,
    complaint: Option<String>,
}

async fn run_partly(socket: &Path, arguments: &[&str], input: &str) -> Result<Ran, TmuxError> {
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
        Ok(Ran { output, complaint: (!done.status.success()).then_some(complaint) })
    };
    tokio::time::timeout(TIMEOUT, finish).await.unwrap_or(Err(TmuxError::TimedOut))
}

async fn run(socket: &Path, arguments: &[&str]) -> Result<String, TmuxError> {
    run_with_input(socket, arguments, "").await
}

async fn run_with_input(
    socket: &Path,
    arguments: &[&str],
    input: &str,
) -> Result<String, TmuxError> {
    let Ran { output, complaint } = run_partly(socket, arguments, input).await?;
    complaint.map_or(Ok(output), |complaint| Err(TmuxError::Failed(complaint)))
}

/// The text and title of each pane, in order, with that many lines of scrollback. A pane that
/// cannot be captured gives `None`.
pub async fn screens(socket: &Path, panes: &[(String, u32)]) -> Vec<Option<(String, String)>> {
    // What a pane shows cannot imitate a divider that it cannot guess.
    let divider = format!("holdfast-{:x}", RandomState::new().hash_one(0));
    let titled = format!("{divider}#{{pane_title}}{divider}");
    let starts: Vec<_> =
        panes.iter().map(|(_, history)| (-i64::from(*history)).to_string()).collect();
    let mut screens = Vec::new();
    while screens.len() < panes.len() {
        let batch = panes.iter().zip(&starts).skip(screens.len()).take(MAX_CAPTURES_PER_COMMAND);
        let arguments: Vec<_> = batch
            .flat_map(|((pane, _), start)| {
                [
                    "capture-pane",
                    "-p",
                    "-S",
                    start,
                    "-t",
                    pane,
                    ";",
                    "display",
                    "-p",
                    "-t",
                    pane,
                    &titled,
                    ";",
                ]
            })
            .collect();
        let Ok(ran) = run_partly(socket, &arguments, "").await else { break };
        let mut parts: Vec<_> = ran.output.split(&divider).collect();
        parts.pop();
        let whole = parts.as_chunks().0;
        // tmux gives up at a pane that has closed, so the rest are asked for again.
        let gave_up = ran.complaint.is_some() || whole.is_empty();
        screens.extend(whole.iter().map(|[text, title]: &[&str; 2]| {
            Some((text.trim_start_matches('\n').to_owned(), (*title).to_owned()))
        }));
        screens.extend(gave_up.then_some(None));
    }
    screens.resize(panes.len(), None);
    screens
}

/// A pane's screen and at least `lines` of its scrollback, or all of it.
pub async fn history(socket: &Path, pane: &str, lines: Option<u32>) -> Result<String, TmuxError> {
    let start = lines.map_or("-".to_owned(), |lines| format!("-{}", lines.min(i32::MAX as u32)));
    run(socket, &["capture-pane", "-p", "-J", "-S", &start, "-t", pane]).await
}
