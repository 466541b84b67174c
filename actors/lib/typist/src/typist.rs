//! Runs a sequence within its deadline, and waits out snapshots that fail.

use std::time::{Duration, Instant};

use holdfast_agents::native::Outcome;
use holdfast_protocol::{Failure, FailureKind, Progress};

use crate::snapshot::Snapshot;
use crate::step::{Action, POLL_PERIOD, Pending, Sequence, Step, Timer, halfway};

/// How long a request may take in all. A link to another machine gives up a second later.
pub const REQUEST_TIME: Duration = Duration::from_secs(24);
/// The end of that time, in which no key is pressed and a last snapshot decides the outcome.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// On a loaded machine tmux can miss one deadline, which fails a capture or makes the row stale for
/// a moment. That is waited out for this long, so that a request does not stop halfway for it.
const SETTLE_PATIENCE: Duration = Duration::from_secs(4);
/// A request that was held up on its way arrives together with its abort, which must be read first.
const ABORT_GRACE: Duration = Duration::from_millis(100);

pub struct Typist<S> {
    sequence: S,
    timer: Timer,
    begin_by: Instant,
    has_typed: bool,
    is_action_optional: bool,
    /// Whether the last action takes a moment to show, as a key does.
    is_action_slow: bool,
    last_seen: Snapshot,
    /// When the snapshot that the sequence waits for was due.
    due: Instant,
}

impl<S: Sequence> Typist<S> {
    /// Gives the first step too. The request's time counts from when it was `made`, and it types
    /// nothing unless it can `begin_by` then. Only one that `was_held_up` on its way waits for an abort.
    pub fn start(
        sequence: S,
        made: Instant,
        begin_by: Instant,
        was_held_up: bool,
        now: Instant,
    ) -> (Self, Step<S::Outcome>) {
        let due = if was_held_up && sequence.has_caller() { now + ABORT_GRACE } else { now };
        let limit = made + REQUEST_TIME - CLOSING_TIME;
        let (timer, begin_by) = (Timer { now, started: due, limit }, begin_by.min(limit));
        let (has_typed, is_action_optional, is_action_slow, last_seen) = Default::default();
        let typist = Typist {
            sequence,
            timer,
            begin_by,
            has_typed,
            is_action_optional,
            is_action_slow,
            last_seen,
            due,
        };
        (typist, Step::WakeAt(due.min(begin_by)))
    }

    /// When the caller must give up whatever it is doing, and hand in a `TimedOut` failure.
    pub fn deadline(&self) -> Instant {
        if self.has_typed { self.timer.limit + CLOSING_TIME } else { self.begin_by }
    }

    pub fn last_seen(&self) -> &Snapshot {
        &self.last_seen
    }

    /// Takes the last order's outcome when no snapshot can bring it, as when its agent has exited.
    pub fn note_outcome(&mut self, outcome: Outcome) {
        self.last_seen.outcome = outcome;
    }

    /// Takes the snapshot that was asked for. A failure that is `TimedOut` may pass.
    pub fn handle(&mut self, seen: Result<Snapshot, Failure>, now: Instant) -> Step<S::Outcome> {
        self.timer.now = now;
        let may_settle = now < self.due + SETTLE_PATIENCE && !self.timer.is_over();
        match seen {
            _ if !self.has_typed && now >= self.begin_by => return Step::Done(Err(expired())),
            Ok(seen) if !seen.session.stale || !may_settle => self.last_seen = seen,
            Err(why) if why.kind != FailureKind::TimedOut || !may_settle => {
                if !self.has_typed {
                    return Step::Done(Err(Failure::not_typed(why.message)));
                }
                // The sequence ends on what it knows: the last snapshot, or that the session has gone.
                if why.kind != FailureKind::TimedOut {
                    let outcome = std::mem::take(&mut self.last_seen.outcome);
                    self.last_seen = Snapshot { outcome, ..Snapshot::default() };
                }
                self.last_seen.obstacle = Some("its screen can no longer be read");
                self.timer.limit = now;
            }
            Ok(_) | Err(_) => return Step::WakeAt(self.deadline().min(now + POLL_PERIOD)),
        }
        self.advance()
    }

    /// Once the time is over, the sequence runs to its end on the last snapshot, and types no more.
    fn advance(&mut self) -> Step<S::Outcome> {
        let is_over = self.timer.is_over();
        loop {
            return match self.sequence.next(&self.last_seen, &mut self.timer) {
                Ok(outcome) => Step::Done(Ok(outcome)),
                Err(Pending::Failed(why)) => Step::Done(Err(why)),
                Err(Pending::WakeAt(_)) if is_over => continue,
                Err(Pending::WakeAt(time)) => self.wake_at(time),
                Err(Pending::Act(action)) if is_over && action.is_optional() => continue,
                Err(Pending::Act(_)) if is_over => Step::Done(Err(halfway("its time ran out"))),
                Err(Pending::Act(action)) => {
                    self.has_typed |= action.is_typing();
                    self.is_action_optional = action.is_optional();
                    self.is_action_slow = action.is_typing()
                        && !matches!(action, Action::Order(..) | Action::HoldQueue);
                    Step::Act(action)
                }
            };
        }
    }

    /// Takes the result of the action that was asked for.
    pub fn acted(&mut self, result: Result<(), Failure>, now: Instant) -> Step<S::Outcome> {
        self.timer.started = now;
        match result {
            Err(why) if !self.has_typed => Step::Done(Err(why.at(Progress::NotTyped))),
            Err(why) if !self.is_action_optional => Step::Done(Err(why)),
            // Nothing has to be drawn yet. A crash from the permit until the paste leaves a prompt
            // uncertain, so that time is kept short.
            Ok(()) if !self.has_typed || !self.is_action_slow => self.wake_at(now),
            Ok(()) | Err(_) => self.wake_at(now + POLL_PERIOD),
        }
    }

    fn wake_at(&mut self, time: Instant) -> Step<S::Outcome> {
        self.due = time.min(self.deadline());
        Step::WakeAt(self.due)
    }
}

/// The failure of a request whose first key could not be pressed in time.
pub fn expired() -> Failure {
    Failure::new(FailureKind::TimedOut, "timed out before it was safe to type")
        .at(Progress::NotTyped)
}
