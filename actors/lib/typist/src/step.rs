//! The steps that typing is made of, and the timer that a sequence of them waits with.

use std::time::{Duration, Instant};

use holdfast_agents::native::{Command, Given};
use holdfast_board::queue::Route;
use holdfast_protocol::Failure;
use holdfast_transcript::Timeline;
use holdfast_wire::key::Key;

use crate::snapshot::Snapshot;

pub const POLL_PERIOD: Duration = Duration::from_millis(40);
/// How long an agent has to redraw, to show a key, to show a paste, and to record a prompt or close a dialog.
pub const REDRAW_PATIENCE: Duration = Duration::from_millis(500);
pub const KEY_PATIENCE: Duration = Duration::from_secs(3);
pub const PASTE_PATIENCE: Duration = Duration::from_secs(6);
pub const CONFIRM_PATIENCE: Duration = Duration::from_secs(6);

#[derive(Debug)]
pub enum Step<T> {
    /// Do this, and call [`Typist::acted`](crate::Typist::acted).
    Act(Action),
    /// Take a snapshot then, and call [`Typist::handle`](crate::Typist::handle).
    WakeAt(Instant),
    Done(Result<T, Failure>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Have it recorded that typing begins, by this route and with the transcript at this length.
    AskPermit(u64, Route),
    /// Put these rows of the transcript into each snapshot from now on.
    ReadRows(RowsWanted),
    Paste(String),
    /// Press these one after another, with no snapshot between.
    Press(Vec<Key>),
    /// Press a key without which the request can go on.
    TryPress(Key),
    /// Press a key that stops the turn, and hold the prompts that were queued to follow that turn.
    PressAndHoldQueue(Key),
    /// Give the agent's link an order under this id. Each snapshot from then on has its outcome.
    Order(String, Command),
    /// Hold the prompts that were queued to follow a turn which the next order stops.
    HoldQueue,
    /// Keep these answers to the first questions of a request.
    KeepAnswers(String, Vec<Given>),
}

impl Action {
    pub fn is_typing(&self) -> bool {
        !matches!(self, Action::AskPermit(..) | Action::ReadRows(_))
    }

    pub(crate) fn is_optional(&self) -> bool {
        matches!(self, Action::TryPress(_) | Action::ReadRows(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RowsWanted {
    /// Those after this offset in the session's transcript that have the user's words.
    RequestsAfter(u64),
    /// The last of this transcript as it was, and all that have followed.
    Around(Timeline),
}

/// The state machine of one kind of request. Once the timer is over, it must come to an end however
/// often it is given the same snapshot.
pub trait Sequence {
    type Outcome;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Self::Outcome>;

    /// Whether a caller waits for it, and so may abort it.
    fn has_caller(&self) -> bool {
        true
    }
}

/// A result, or what keeps it from being ready. `?` passes the latter up to the typist.
pub type Progress<T> = Result<T, Pending>;

pub enum Pending {
    Act(Action),
    WakeAt(Instant),
    Failed(Failure),
}

impl From<Failure> for Pending {
    fn from(failure: Failure) -> Pending {
        Pending::Failed(failure)
    }
}

pub fn act<T>(action: Action) -> Progress<T> {
    Err(Pending::Act(action))
}

pub fn halfway(why: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("stopped halfway: {why}"))
}

/// Measures the time since the last action, or since a sequence restarted it.
pub struct Timer {
    pub(crate) now: Instant,
    pub(crate) started: Instant,
    /// When every wait ends, whatever its patience.
    pub(crate) limit: Instant,
}

impl Timer {
    pub fn is_over(&self) -> bool {
        self.now >= self.limit
    }

    pub fn has_passed(&self, time: Duration) -> bool {
        self.now - self.started >= time
    }

    /// Is ready once `is_done`, or once `patience` has run out.
    pub fn wait_for(&self, is_done: bool, patience: Duration) -> Progress<()> {
        let is_ready = is_done || self.has_passed(patience) || self.is_over();
        is_ready.then_some(()).ok_or(Pending::WakeAt(self.now + POLL_PERIOD))
    }

    pub fn pause(&self, time: Duration) -> Progress<()> {
        let is_ready = self.has_passed(time) || self.is_over();
        is_ready.then_some(()).ok_or(Pending::WakeAt(self.limit.min(self.started + time)))
    }

    /// Moves a sequence to its `next` stage, whose waits count from now.
    pub fn enter<S, T>(&mut self, stage: &mut S, next: S) -> Progress<T> {
        (*stage, self.started) = (next, self.now);
        Err(Pending::WakeAt(self.now))
    }
}
