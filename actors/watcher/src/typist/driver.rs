//! Runs a typist: takes the snapshots that it asks for, and types and orders what it says.

use std::time::{Duration, Instant};

use holdfast_agents::{Input, builtin};
use holdfast_board::Input as BoardInput;
use holdfast_panes::{Capture, PaneAccess};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress, crash};
use holdfast_runtime::task;
use holdfast_typist::{
    Action, KeyBindings, LinkView, RowsWanted, Sequence, Snapshot, Step, Typist,
};
use tokio::sync::oneshot;
use tokio::time::{sleep, sleep_until, timeout, timeout_at};

use super::orders::Orders;
use super::rows;
use crate::messages::{Actors, AskPermit, HOLD, ToBoard, ToObserver, interrupted};
use crate::tickets::Ticket;

/// How long the store has to record that typing begins, after the checkpoint.
const PERMIT_PATIENCE: Duration = Duration::from_secs(3);
/// An agent takes keys that arrive all at once for a paste.
const BETWEEN_JOINED_KEYS: Duration = Duration::from_millis(40);

/// What one run has asked to have in its snapshots.
#[derive(Default)]
struct Wanted {
    rows: Option<RowsWanted>,
    orders: Orders,
}

/// One request's use of a session.
pub struct Driver {
    id: SessionId,
    pane: Option<Box<dyn PaneAccess>>,
    actors: Actors,
    ticket: Ticket,
    made: Instant,
}

impl Driver {
    /// The request's time counts from this call, however long it then waits for its turn.
    pub fn open(
        id: SessionId,
        actors: Actors,
        ticket: Ticket,
    ) -> impl Future<Output = Result<Driver, Failure>> {
        let made = Instant::now();
        async move {
            let opened = actors.observer.ask(|reply| ToObserver::Open(id.clone(), reply)).await;
            let pane = opened.unwrap_or_else(|| Err(interrupted())).map_err(Failure::not_typed)?;
            Ok(Driver { id, pane, actors, ticket, made })
        }
    }

    fn pane(&self) -> Result<&dyn PaneAccess, Failure> {
        self.pane.as_deref().ok_or_else(|| Failure::refused(Obstacle::NoTerminal))
    }

    /// Runs a sequence that has only keys to go by.
    pub async fn run_in_pane<S: Sequence>(&self, sequence: S) -> Result<S::Outcome, Failure> {
        self.pane()?;
        self.run(sequence, None).await
    }

    pub async fn run<S: Sequence>(
        &self,
        sequence: S,
        permit: Option<AskPermit>,
    ) -> Result<S::Outcome, Failure> {
        let (begin_by, was_held_up) = (self.ticket.deadline, self.ticket.was_held_up());
        let (mut typist, mut step) =
            Typist::start(sequence, self.made, begin_by, was_held_up, Instant::now());
        let (mut wanted, mut has_begun) = (Wanted::default(), false);
        loop {
            let deadline = typist.deadline().into();
            step = match step {
                Step::Done(outcome) => {
                    let progress = outcome.as_ref().err().and_then(|why| why.progress);
                    if has_begun && progress == Some(Progress::NotTyped) {
                        self.ticket.reopen();
                    }
                    return outcome;
                }
                Step::WakeAt(time) => {
                    sleep_until(time.into()).await;
                    let seen =
                        timeout_at(deadline, self.snapshot(&mut wanted, typist.last_seen())).await;
                    let seen = seen.unwrap_or_else(|_| Err(late()));
                    if seen.is_err() {
                        typist.note_outcome(wanted.orders.outcome(&self.actors.links));
                    }
                    typist.handle(seen, Instant::now())
                }
                Step::Act(action) => {
                    let is_first = action.is_typing() && !std::mem::replace(&mut has_begun, true);
                    let acting = self.act(action, &permit, &mut wanted, typist.last_seen());
                    let acting = timeout_at(deadline, acting);
                    let acting = async { acting.await.unwrap_or_else(|_| Err(late())) };
                    let result =
                        if is_first { self.ticket.begin(acting).await } else { acting.await };
                    typist.acted(result, Instant::now())
                }
            };
        }
    }

    async fn act(
        &self,
        action: Action,
        permit: &Option<AskPermit>,
        wanted: &mut Wanted,
        seen: &Snapshot,
    ) -> Result<(), Failure> {
        match action {
            Action::AskPermit(position, route) => {
                // The instruction that follows a refusal is no entry of the queue.
                let Some(permit) = permit else { return Ok(()) };
                let (reply, granted) = oneshot::channel();
                let _ = permit.try_send((position, route, reply));
                if timeout(HOLD + PERMIT_PATIENCE, granted).await != Ok(Ok(true)) {
                    return Err(Failure::failed("the store has not recorded that typing begins"));
                }
                crash::point("queue-permitted");
            }
            Action::ReadRows(rows) => wanted.rows = Some(rows),
            Action::Paste(text) => {
                self.pane()?.paste(&text).await?;
                crash::point("queue-pasted");
            }
            Action::Press(keys) => {
                for (place, key) in keys.into_iter().enumerate() {
                    if place > 0 {
                        sleep(BETWEEN_JOINED_KEYS).await;
                    }
                    self.pane()?.press(key).await?;
                }
            }
            Action::TryPress(key) => self.pane()?.press(key).await?,
            Action::PressAndHoldQueue(key) => {
                self.pane()?.press(key).await?;
                self.hold_queue().await;
            }
            Action::Order(id, command) => {
                wanted.orders.give(&self.actors.links, seen, id, command).await;
            }
            Action::HoldQueue => self.hold_queue().await,
            Action::KeepAnswers(request, given) => {
                self.actors.links.keep_answers(seen.agent.unwrap_or_default(), request, given)
            }
        }
        Ok(())
    }

    async fn hold_queue(&self) {
        self.actors.tell_board(BoardInput::Interrupted(self.id.clone())).await;
    }

    /// The session as a fresh capture shows it. That times out while the agent's signals disagree,
    /// or the observer or the board is restarting.
    async fn snapshot(&self, wanted: &mut Wanted, last: &Snapshot) -> Result<Snapshot, Failure> {
        let unsettled = || Failure::new(FailureKind::TimedOut, "the agent's state keeps changing");
        // Read first, so that the row is no older than the outcome.
        let (outcome, taken) = (wanted.orders.outcome(&self.actors.links), Instant::now());
        let capture = match &self.pane {
            Some(pane) => Some(pane.capture().await?),
            None => None,
        };
        let inspect = |reply| ToObserver::Inspect(self.id.clone(), capture.clone(), taken, reply);
        let seen = self.actors.observer.ask(inspect).await.ok_or_else(unsettled)?;
        let seen = seen.ok_or_else(|| Failure::failed("the session has ended"))?;
        let row = self.actors.board.ask(|reply| ToBoard::Session(self.id.clone(), reply)).await;
        let (session, ask) = row.flatten().filter(|_| !seen.is_settling).ok_or_else(unsettled)?;
        // The board may have heard of another ask since the look.
        if ask.as_ref().map(|(id, _)| id) != seen.ask_id.as_ref() {
            return Err(unsettled());
        }
        let (styled, obstacle) =
            capture.map(|Capture { styled, obstacle, .. }| (styled, obstacle)).unwrap_or_default();
        let interface = session.agent.as_ref().and_then(|agent| builtin::interface(&agent.kind));
        let link = seen.link.zip(interface).map(|(link, interface)| LinkView {
            interface,
            instance: link.instance,
            refusal: link.state.refusal.clone(),
            request: seen.request,
        });
        // The files of key bindings are read once for each agent.
        let bindings = match seen.controls.as_ref().map(|it| it.rules()).zip(seen.agent) {
            _ if seen.agent == last.agent => last.bindings.clone(),
            Some((rules, agent)) => KeyBindings {
                submit: rules.submit_keys(agent),
                interrupt: rules.check_interrupt_key(agent),
            },
            None => KeyBindings::default(),
        };
        let rows = match (wanted.rows.clone(), seen.transcript.clone()) {
            (Some(wanted), current) => task::blocking(|| rows::read(wanted, current)).await,
            (None, _) => None,
        };
        Ok(Snapshot {
            session,
            agent: seen.agent,
            has_keyboard: seen.agent.is_some_and(holdfast_agents::foreground::takes_prompts),
            input: seen.controls.as_ref().map_or(Input::Absent, |controls| controls.input(&styled)),
            controls: seen.controls,
            bindings,
            transcript: seen.transcript,
            rows: rows.unwrap_or_default(),
            ask_age: ask.map(|(_, at)| at.elapsed()).unwrap_or_default(),
            styled,
            obstacle,
            has_no_pane: self.pane.is_none(),
            link,
            outcome,
        })
    }
}

fn late() -> Failure {
    Failure::new(FailureKind::TimedOut, "the pane did not answer in time")
}
