//! What can be done with one pane, wherever it runs.

use std::time::Instant;

use futures_util::future::BoxFuture;
use holdfast_protocol::Failure;
use holdfast_protocol::operations::View;
use holdfast_wire::key::Key;

pub type Done<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// A pane at one moment.
#[derive(Clone, Default)]
pub struct Capture {
    /// The screen with its colours.
    pub styled: String,
    pub title: Option<String>,
    /// A state of the pane in which keys would go astray.
    pub obstacle: Option<&'static str>,
}

/// What can be done at a pane's keyboard.
pub enum Input {
    /// Characters that reach the program as they are.
    Text(String),
    Key(Key),
    /// One block, bracketed if the program has asked for that.
    Paste(String),
    /// Ends tmux's copy mode, or another of its modes.
    LeaveMode,
}

/// The screen and keyboard of one pane.
pub trait PaneAccess: Send + Sync {
    fn capture(&self) -> Done<'_, Capture>;

    /// The screen and at least `lines` of its scrollback, or all of it.
    fn history(&self, lines: Option<u32>) -> Done<'_, String>;

    fn tells_of_changes(&self) -> bool;

    /// What the pane shows. One that tells of changes first waits a few seconds for its digest to
    /// be no longer `after`.
    fn view(&self, after: Option<u64>) -> Done<'_, View>;

    /// A state of the pane in which keys would go astray.
    fn obstacle(&self) -> Done<'_, Option<&'static str>>;

    /// A held pane drops input that reaches it after `by`. tmux has no way to.
    fn send(&self, input: Input, by: Option<Instant>) -> Done<'_, ()>;

    fn paste(&self, text: &str) -> Done<'_, ()> {
        self.send(Input::Paste(text.to_owned()), None)
    }

    fn press(&self, key: Key) -> Done<'_, ()> {
        self.send(Input::Key(key), None)
    }
}
