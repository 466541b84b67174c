//! Whether a request to type is still wanted, and how far it has come.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use holdfast_protocol::{Failure, Progress, operations};
use tokio::sync::watch;

/// The oldest tickets that no request holds are forgotten beyond this many.
const MAX_TICKETS: usize = 1024;
/// How long typing may take to begin once it is due, unless the caller allows less.
const MAX_TYPING_DELAY: Duration = Duration::from_secs(12);
/// A request that is younger than this when its turn comes has not been held up on its way.
const FRESH_FOR_MS: u64 = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Open,
    Aborted,
    /// The first key is on its way to the pane, or the pane did not acknowledge it.
    Begun,
    Typed,
    /// Aborted before this watcher had heard of it, so an earlier watcher may have typed it.
    Unheard,
}

/// What is known of one ticket.
#[derive(Default)]
struct State {
    number: u64,
    callers_deadline: Option<Instant>,
    stage: watch::Sender<Stage>,
    /// Whether it has been aborted, even if that came too late to stop the typing.
    is_unwanted: AtomicBool,
    sent_at_ms: Option<u64>,
}

impl State {
    fn unheard(number: u64) -> State {
        State { number, stage: watch::Sender::new(Stage::Unheard), ..State::default() }
    }
}

/// One request's permission to type.
#[derive(Clone)]
pub struct Ticket {
    /// When the first key must have been pressed.
    pub deadline: Instant,
    state: Arc<State>,
}

/// The latest tickets.
#[derive(Clone, Default)]
pub struct Tickets(Arc<Mutex<VecDeque<Arc<State>>>>);

impl Tickets {
    /// The ticket for typing that is due now. One that was opened before keeps its caller's deadline.
    pub fn open(&self, ticket: &operations::Ticket) -> Ticket {
        let within = |ms| Instant::now().checked_add(Duration::from_millis(ms));
        let (callers_deadline, sent_at_ms) = (ticket.within_ms.and_then(within), ticket.sent_at_ms);
        self.get_or_add(State {
            number: ticket.number,
            callers_deadline,
            sent_at_ms,
            ..State::default()
        })
    }

    /// The same for a queued prompt. One whose caller does not wait has no number, and cannot be aborted.
    pub fn for_attempt(&self, number: Option<u64>) -> Ticket {
        number.map_or_else(Ticket::unnumbered, |number| self.get_or_add(State::unheard(number)))
    }

    /// Keeps the typing from beginning, even if its request has yet to arrive.
    pub fn abort(&self, number: u64) -> Progress {
        let ticket = self.get_or_add(State::unheard(number));
        ticket.abort();
        match *ticket.state.stage.borrow() {
            Stage::Open | Stage::Aborted => Progress::NotTyped,
            Stage::Typed => Progress::Typed,
            Stage::Begun | Stage::Unheard => Progress::NotKnown,
        }
    }

    fn get_or_add(&self, new: State) -> Ticket {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all.iter().find(|known| known.number == new.number) {
            return Ticket::due_now(known.clone());
        }
        let unused = all.iter().position(|one| Arc::strong_count(one) == 1);
        if let Some(oldest) = unused.filter(|_| all.len() >= MAX_TICKETS) {
            all.remove(oldest);
        }
        let state = Arc::new(new);
        all.push_back(state.clone());
        Ticket::due_now(state)
    }
}

impl Ticket {
    fn due_now(state: Arc<State>) -> Ticket {
        let latest = Instant::now() + MAX_TYPING_DELAY;
        Ticket { deadline: state.callers_deadline.map_or(latest, |at| at.min(latest)), state }
    }

    pub fn unnumbered() -> Ticket {
        Ticket::due_now(Arc::default())
    }

    pub fn number(&self) -> u64 {
        self.state.number
    }

    /// Whether its caller may have given up by now. A request from another machine always may have,
    /// since that machine's clock is unrelated.
    pub fn was_held_up(&self) -> bool {
        let age = self.state.sent_at_ms.and_then(|at| holdfast_os::monotonic_ms().checked_sub(at));
        age.is_none_or(|age| age > FRESH_FOR_MS)
    }

    /// Moves on from `Open`, and says whether it was still there.
    fn close(&self, next: Stage) -> bool {
        self.state.stage.send_if_modified(|stage| {
            *stage == Stage::Open && std::mem::replace(stage, next) != next
        })
    }

    /// Has no effect once typing has begun, since stopping halfway would strand a draft.
    pub fn abort(&self) {
        self.state.is_unwanted.store(true, SeqCst);
        self.close(Stage::Aborted);
    }

    /// Allows another attempt after one that began but left nothing behind, as when the agent refused it.
    pub fn reopen(&self) {
        self.state.stage.send_modify(|stage| {
            if matches!(stage, Stage::Begun | Stage::Typed) {
                let is_unwanted = self.state.is_unwanted.load(SeqCst);
                *stage = if is_unwanted { Stage::Aborted } else { Stage::Open };
            }
        });
    }

    /// Resolves once it is certain that nothing will be typed.
    pub async fn aborted(&self) -> Failure {
        let _ = self
            .state
            .stage
            .subscribe()
            .wait_for(|it| matches!(it, Stage::Aborted | Stage::Unheard))
            .await;
        given_up()
    }

    /// Sends the first keys, if the request is still wanted.
    pub async fn begin(
        &self,
        keys: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        if Instant::now() >= self.deadline {
            return Err(holdfast_typist::expired());
        }
        self.close(Stage::Begun).then_some(()).ok_or_else(given_up)?;
        keys.await?;
        self.state.stage.send_replace(Stage::Typed);
        Ok(())
    }
}

fn given_up() -> Failure {
    Failure::not_typed("the request was given up")
}

#[cfg(test)]
mod tests {
    use super::*;

    const NUMBER: u64 = 7;

    async fn attempt(tickets: &Tickets) -> Result<(), Failure> {
        tickets.for_attempt(Some(NUMBER)).begin(async { Ok(()) }).await
    }

    async fn after_one_attempt() -> (Tickets, Ticket) {
        let tickets = Tickets::default();
        let ticket =
            tickets.open(&operations::Ticket { number: NUMBER, within_ms: None, sent_at_ms: None });
        assert_eq!(attempt(&tickets).await, Ok(()));
        (tickets, ticket)
    }

    #[tokio::test]
    async fn a_ticket_types_again_only_after_an_attempt_that_left_nothing() {
        let (tickets, ticket) = after_one_attempt().await;
        assert_eq!(attempt(&tickets).await, Err(given_up()));
        ticket.reopen();
        assert_eq!(attempt(&tickets).await, Ok(()));
        assert_eq!(tickets.abort(NUMBER), Progress::Typed);
    }

    #[tokio::test]
    async fn an_abort_during_an_attempt_stops_the_next_one() {
        let (tickets, ticket) = after_one_attempt().await;
        ticket.abort();
        ticket.reopen();
        assert_eq!(attempt(&tickets).await, Err(given_up()));
        assert_eq!(tickets.abort(NUMBER), Progress::NotTyped);
    }
}
