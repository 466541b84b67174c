//! Typing into a dialog, with each key held back until the one before it has shown.

use std::collections::VecDeque;

use holdfast_wire::key::Key;

use crate::snapshot::Snapshot;
use crate::step::{Action, KEY_PATIENCE, Progress, Timer, act, halfway};

/// A busy agent that reads several keys at once may act on only some of them. A key is never
/// pressed twice, since the second could answer the next dialog.
#[derive(Default)]
pub struct DialogKeys {
    pub rest: VecDeque<Action>,
    pub last: LastKey,
}

#[derive(Default)]
pub enum LastKey {
    #[default]
    None,
    /// It was pressed at this screen, which has not changed since.
    Unseen(String),
    Seen,
}

impl DialogKeys {
    pub fn new(keys: &[Key]) -> DialogKeys {
        let rest = keys.iter().map(|&key| Action::Press(vec![key])).collect();
        DialogKeys { rest, last: LastKey::None }
    }

    /// Is ready once all has been typed. `allowed` says whether `seen` is fit for the next key.
    pub fn next(
        &mut self,
        seen: &Snapshot,
        timer: &mut Timer,
        allowed: Result<(), &str>,
    ) -> Progress<()> {
        match &self.last {
            _ if self.rest.is_empty() => {}
            LastKey::None => {}
            LastKey::Unseen(screen) => {
                timer.wait_for(seen.styled != *screen && allowed.is_ok(), KEY_PATIENCE)?;
                return timer.enter(&mut self.last, LastKey::Seen);
            }
            LastKey::Seen => {
                timer.pause(seen.rules().typing.between_keys)?;
                allowed.map_err(halfway)?;
            }
        }
        self.last = LastKey::Unseen(seen.styled.clone());
        self.rest.pop_front().map_or(Ok(()), act)
    }
}
