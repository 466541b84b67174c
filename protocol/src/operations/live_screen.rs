//! Operations that show a session's screen as it changes, and type into it key by key.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The longest that [`WatchScreen`] waits for a change.
pub const WATCH_PATIENCE: Duration = Duration::from_secs(3);

/// Gives its screen, as soon as that is no longer the one with the digest `after`, or else when
/// [`WATCH_PATIENCE`] has passed. The pane keeps its size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WatchScreen {
    pub after: Option<u64>,
}

/// A screen, and the program that would read a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveScreen {
    pub view: View,
    pub program: Program,
}

/// What a pane shows. Each of `rows` leaves out the blank cells at its end, and a hidden cursor
/// is absent. `obstacle` is a state of the pane in which keys would go astray, and `is_in_mode`
/// says that [`Stroke::LeaveMode`] would end it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub digest: u64,
    pub columns: u16,
    pub rows: Vec<Vec<Run>>,
    pub cursor: Option<Cursor>,
    pub obstacle: Option<String>,
    pub is_in_mode: bool,
}

/// A cell's place, from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cursor {
    pub row: u16,
    pub column: u16,
}

/// Neighbouring cells that look alike. Each character of `text` takes one column, unless `width`
/// is given: then all of it is one cell, that many columns wide. `style` has the letters of
/// **b**old, **d**im, **i**talic, **u**nderlined, **r**eversed and **s**truck out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fg: Option<Colour>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bg: Option<Colour>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub style: String,
}

/// One of a terminal's 256 colours, or red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Colour {
    Indexed(u8),
    Rgb([u8; 3]),
}

/// The program in the foreground of a pane. `id` is another once another process has the keyboard.
/// For a shell's job that is no agent, `shell` is the `id` that the shell has at its prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    pub id: String,
    pub name: String,
    pub shell: Option<String>,
}

/// Types as a person at the terminal would, whatever that does. It stops as soon as the keyboard
/// is neither with `program` nor, if that is a shell, with one of its jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeStrokes {
    pub program: String,
    pub strokes: Vec<Stroke>,
}

/// One thing done at a keyboard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stroke {
    /// Characters that reach the program as they are.
    Text(String),
    /// A key by its name, such as `Escape` or `C-u`.
    Key(String),
    /// Text that is marked as pasted, if the program has asked for that.
    Paste(String),
    /// Ends tmux's copy mode, or another of its modes.
    LeaveMode,
}

/// How many of the strokes were typed, and why the next one was not, or may not have been.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Typed {
    pub count: usize,
    pub failure: Option<crate::Failure>,
}
