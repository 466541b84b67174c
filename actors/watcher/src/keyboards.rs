//! What was last typed into each pane from a live view, and how many such views there are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use holdfast_panes::Input;
use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::unwind::locked;
use holdfast_wire::key::Key;
use tokio::sync::watch;

/// Each takes one of the 64 calls that a link may have in flight, and the rest are for other work.
const MAX_WATCHERS: usize = 32;
/// For this long after a person's key, no prompt is typed. By then what they typed shows as a draft.
const RIGHT_OF_WAY: Duration = Duration::from_secs(2);

/// The sorts of stroke that need different pauses.
#[derive(Clone, Copy)]
pub enum Pressed {
    Character,
    /// Several characters at once.
    Burst,
    Escape,
    Enter,
    Other,
}

impl Pressed {
    pub fn of(input: &Input) -> Pressed {
        match input {
            Input::Text(text) if text.chars().nth(1).is_none() => Pressed::Character,
            Input::Text(_) | Input::Paste(_) => Pressed::Burst,
            Input::Key(Key::Escape) => Pressed::Escape,
            Input::Key(Key::Enter) => Pressed::Enter,
            Input::Key(_) | Input::LeaveMode => Pressed::Other,
        }
    }

    /// Keys that were pressed apart may have travelled together. A program would read Escape and
    /// a key as Alt and that key, and an agent would take an Enter for part of a paste.
    pub fn pause_before(self, next: Pressed) -> Duration {
        Duration::from_millis(match (self, next) {
            (Pressed::Burst, Pressed::Enter) => 150,
            (Pressed::Escape, _) => 80,
            (Pressed::Character, Pressed::Enter) => 40,
            _ => 10,
        })
    }
}

/// A pane's last stroke.
type Keyboard = watch::Sender<Option<(Instant, Pressed)>>;

#[derive(Clone, Default)]
pub struct Keyboards {
    by_session: Arc<Mutex<HashMap<SessionId, Keyboard>>>,
    watchers: Arc<()>,
}

fn is_in_use(keyboard: &Keyboard) -> bool {
    keyboard.borrow().is_some_and(|(at, _)| at.elapsed() < RIGHT_OF_WAY)
}

impl Keyboards {
    pub fn of(&self, id: &SessionId) -> Keyboard {
        let mut all = locked(&self.by_session);
        all.retain(|_, one| one.sender_count() > 1 || is_in_use(one));
        all.entry(id.clone()).or_default().clone()
    }

    /// Whether a person is typing into this session.
    pub fn is_in_use(&self, id: &SessionId) -> bool {
        locked(&self.by_session).get(id).is_some_and(is_in_use)
    }

    /// The watcher is counted until what this gives back is dropped.
    pub fn count_watcher(&self) -> Result<Weak<()>, Failure> {
        let is_full = Arc::weak_count(&self.watchers) >= MAX_WATCHERS;
        let full = || format!("{MAX_WATCHERS} terminals are being watched, which is the limit");
        if is_full { Err(Failure::failed(full())) } else { Ok(Arc::downgrade(&self.watchers)) }
    }
}
