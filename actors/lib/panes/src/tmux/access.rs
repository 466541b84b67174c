//! Reading and typing into a tmux pane. Text goes through a buffer or as numbers, so tmux never parses it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Instant;

use holdfast_protocol::operations::View;
use holdfast_protocol::{Failure, FailureKind};

use super::command::{TmuxError, run, run_with_input};
use super::view;
use crate::access::{Capture, Done, Input, PaneAccess};

/// A flag for each of the obstacles.
const FLAGS_FORMAT: &str = "#{pane_in_mode} #{pane_synchronized} #{pane_input_off}";
const OBSTACLES: [&str; 3] = [
    "the pane is in copy mode, or another of tmux's",
    "its window has synchronize-panes on",
    "tmux has turned the pane's input off",
];

pub struct TmuxPane {
    pub socket: PathBuf,
    pub id: String,
}

fn failed(error: TmuxError) -> Failure {
    Failure::failed(format!("tmux: {error}"))
}

fn obstacle(flags: &str) -> Option<&'static str> {
    let mut flags = flags.split(' ').zip(OBSTACLES);
    flags.find(|(flag, _)| !matches!(*flag, "0" | "")).map(|(_, words)| words)
}

impl PaneAccess for TmuxPane {
    fn capture(&self) -> Done<'_, Capture> {
        Box::pin(async {
            let format = format!("{FLAGS_FORMAT} #{{pane_title}}");
            let state = ["display", "-p", "-t", &self.id, &format, ";"];
            let arguments = [&state[..], &["capture-pane", "-p", "-e", "-t", &self.id]].concat();
            let output = run(&self.socket, &arguments).await.map_err(|error| match error {
                TmuxError::TimedOut => Failure::new(FailureKind::TimedOut, failed(error).message),
                _ => failed(error),
            })?;
            let (state, screen) = output.split_once('\n').unwrap_or_default();
            Ok(Capture {
                styled: screen.to_owned(),
                title: state.splitn(4, ' ').nth(3).map(str::to_owned),
                obstacle: obstacle(state),
            })
        })
    }

    fn history(&self, lines: Option<u32>) -> Done<'_, String> {
        let start =
            lines.map_or("-".to_owned(), |lines| format!("-{}", lines.min(i32::MAX as u32)));
        Box::pin(async move {
            let arguments = ["capture-pane", "-p", "-J", "-S", &start, "-t", &self.id];
            let failed =
                |error| Failure::failed(format!("tmux cannot capture {}: {error}", self.id));
            run(&self.socket, &arguments).await.map_err(failed)
        })
    }

    fn tells_of_changes(&self) -> bool {
        false
    }

    fn view(&self, _: Option<u64>) -> Done<'_, View> {
        Box::pin(async {
            let state = ["display", "-p", "-t", &self.id, FLAGS_FORMAT, ";"];
            let size = ["display", "-p", "-t", &self.id, view::FORMAT, ";"];
            let rows = ["capture-pane", "-p", "-e", "-N", "-t", &self.id];
            let output = run(&self.socket, &[state, size, rows].concat()).await.map_err(failed)?;
            let (state, screen) = output.split_once('\n').unwrap_or_default();
            let view = view::parse(screen).ok_or_else(|| Failure::failed("tmux gave no screen"))?;
            let mut hasher = DefaultHasher::new();
            (state, view.digest, view.cursor).hash(&mut hasher);
            Ok(View {
                digest: hasher.finish(),
                obstacle: obstacle(state).map(str::to_owned),
                is_in_mode: obstacle(state) == Some(OBSTACLES[0]),
                ..view
            })
        })
    }

    fn obstacle(&self) -> Done<'_, Option<&'static str>> {
        Box::pin(async {
            let state = run(&self.socket, &["display", "-p", "-t", &self.id, FLAGS_FORMAT]).await;
            Ok(obstacle(state.map_err(failed)?.trim_end()))
        })
    }

    fn send(&self, input: Input, _: Option<Instant>) -> Done<'_, ()> {
        Box::pin(async move {
            let (command, words) = match input {
                Input::Paste(text) => return self.paste_through_buffer(&text).await,
                Input::Key(key) => ("send-keys", vec![key.spelling().0]),
                Input::Text(text) => {
                    let bytes = text.bytes().map(|byte| format!("{byte:x}"));
                    ("send-keys", ["-H".to_owned()].into_iter().chain(bytes).collect())
                }
                Input::LeaveMode => ("copy-mode", vec!["-q".to_owned()]),
            };
            let mut arguments = vec![command, "-t", &self.id];
            arguments.extend(words.iter().map(String::as_str));
            run(&self.socket, &arguments).await.map(drop).map_err(failed)
        })
    }
}

impl TmuxPane {
    async fn paste_through_buffer(&self, text: &str) -> Result<(), Failure> {
        let buffer = format!("holdfast-{}", uuid::Uuid::new_v4().simple());
        let load = ["load-buffer", "-b", &buffer, "-", ";"];
        let arguments =
            [&load[..], &["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &self.id]].concat();
        let pasted = run_with_input(&self.socket, &arguments, text).await;
        if pasted.is_err() {
            let _ = run(&self.socket, &["delete-buffer", "-b", &buffer]).await;
        }
        pasted.map(drop).map_err(failed)
    }
}
