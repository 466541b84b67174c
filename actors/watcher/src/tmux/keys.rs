//! Typing into a tmux pane. The text goes through a buffer, and is never part of a command.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use super::{TmuxError, run, run_with_input};

const STATE_FORMAT: &str = "#{pane_in_mode} #{pane_synchronized} #{pane_input_off} #{pane_title}";
const HINDRANCES: [&str; 3] = [
    "the pane is in copy mode, or another of tmux's",
    "its window has synchronize-panes on",
    "tmux has turned the pane's input off",
];

/// A pane at one moment.
pub struct Glance {
    /// The screen with its colours.
    pub styled: String,
    pub title: Option<String>,
    /// A state of the pane in which keys would go astray.
    pub hindrance: Option<&'static str>,
}

pub async fn glance(socket: &Path, pane: &str) -> Result<Glance, TmuxError> {
    let output = run(
        socket,
        &["display", "-p", "-t", pane, STATE_FORMAT, ";", "capture-pane", "-p", "-e", "-t", pane],
    )
    .await?;
    let (state, screen) = output.split_once('\n').unwrap_or_default();
    let hindrance = state.split(' ').zip(HINDRANCES).find(|(flag, _)| !matches!(*flag, "0" | ""));
    let title = state.splitn(4, ' ').nth(3).map(str::to_owned);
    Ok(Glance { styled: screen.to_owned(), title, hindrance: hindrance.map(|(_, words)| words) })
}

pub async fn paste(socket: &Path, pane: &str, text: &str) -> Result<(), TmuxError> {
    let buffer = format!("holdfast-{:x}", RandomState::new().hash_one(pane));
    let arguments = [
        "load-buffer",
        "-b",
        &buffer,
        "-",
        ";",
        "paste-buffer",
        "-p",
        "-d",
        "-b",
        &buffer,
        "-t",
        pane,
    ];
    let pasted = run_with_input(socket, &arguments, text).await;
    if pasted.is_err() {
        let _ = run(socket, &["delete-buffer", "-b", &buffer]).await;
    }
    pasted.map(drop)
}

pub async fn press(socket: &Path, pane: &str, key: &str) -> Result<(), TmuxError> {
    run(socket, &["send-keys", "-t", pane, key]).await.map(drop)
}
