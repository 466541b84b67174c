//! Whether a request to type is still wanted, and how far it has come.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::publisher::{MAX_TYPING_DELAY_MS, Progress};

/// A ticket is asked about within seconds of its use, so the oldest can be forgotten.
const MAX_TICKETS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    Aborted,
    /// The first key is on its way to the pane, or the pane did not acknowledge it.
    Begun,
    Typed,
    /// Aborted before this watcher had heard of it, so an earlier watcher may have typed it.
    Unheard,
}

/// One request's permission to type.
#[derive(Clone)]
pub struct Ticket {
    /// When the first key must have been pressed.
    pub deadline: Instant,
    stage: Arc<Mutex<Stage>>,
}

/// The latest tickets, by their numbers.
#[derive(Default)]
pub struct Tickets(VecDeque<(u64, Ticket)>);

impl Tickets {
    /// The ticket with this number. One that was opened before keeps its deadline.
    pub fn open(&mut self, number: u64, within_ms: u64) -> Ticket {
        self.get_or_add(number, within_ms, Stage::Open)
    }

    /// Keeps the typing from beginning, even if its request has yet to arrive.
    pub fn abort(&mut self, number: u64) -> Progress {
        let ticket = self.get_or_add(number, 0, Stage::Unheard);
        ticket.abort();
        match *ticket.stage() {
            Stage::Open | Stage::Aborted => Progress::NotTyped,
            Stage::Typed => Progress::Typed,
            Stage::Begun | Stage::Unheard => Progress::NotKnown,
        }
    }

    fn get_or_add(&mut self, number: u64, within_ms: u64, stage: Stage) -> Ticket {
        if let Some((_, ticket)) = self.0.iter().find(|(known, _)| *known == number) {
            return ticket.clone();
        }
        let ticket = Ticket::at(stage, within_ms);
        self.0.push_back((number, ticket.clone()));
        self.0.drain(..self.0.len().saturating_sub(MAX_TICKETS));
        ticket
    }
}

impl Ticket {
    fn at(stage: Stage, within_ms: u64) -> Ticket {
        let deadline = Instant::now() + Duration::from_millis(within_ms.min(MAX_TYPING_DELAY_MS));
        Ticket { deadline, stage: Arc::new(Mutex::new(stage)) }
    }

    /// A ticket that no caller can abort, for the queue's own typing.
    pub fn unnumbered() -> Ticket {
        Ticket::at(Stage::Open, MAX_TYPING_DELAY_MS)
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has no effect once typing has begun, since stopping halfway would strand a draft.
    pub fn abort(&self) {
        let mut stage = self.stage();
        if *stage == Stage::Open {
            *stage = Stage::Aborted;
        }
    }

    /// Sends the first keys, if the request is still wanted.
    pub async fn begin(
        &self,
        keys: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        match &mut *self.stage() {
            Stage::Open if Instant::now() >= self.deadline => return Err(expired()),
            stage @ Stage::Open => *stage = Stage::Begun,
            _ => return Err(Failure::not_typed("the request was given up")),
        }
        keys.await?;
        *self.stage() = Stage::Typed;
        Ok(())
    }
}

pub fn expired() -> Failure {
    Failure::new(FailureKind::TimedOut, "timed out before it was safe to type")
        .at(Progress::NotTyped)
}
