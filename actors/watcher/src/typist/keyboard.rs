//! Reaches an agent through its pane: takes the snapshots that a typist asks for, and types what it says.

use std::time::{Duration, Instant};

use holdfast_agents::Input;
use holdfast_board::Input as BoardInput;
use holdfast_board::queue::{Attempt, Report};
use holdfast_panes::{Capture, PaneAccess};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::{Answered, Response};
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress, crash};
use holdfast_runtime::task;
use holdfast_typist::{
    Action, Answer, ClearDraft, Interrupt, KeyBindings, NamedKeys, Prompt, RowsWanted, Sequence,
    Snapshot, Step, Typist,
};
use holdfast_wire::key::Key;
use tokio::sync::oneshot;
use tokio::time::{sleep, sleep_until, timeout, timeout_at};

use super::route::Route;
use super::rows;
use crate::messages::{Actors, AskPermit, ToBoard, ToObserver, interrupted};
use crate::tickets::Ticket;

/// How long the store has to record that typing begins.
const PERMIT_PATIENCE: Duration = Duration::from_secs(3);
/// An agent takes keys that arrive all at once for a paste.
const BETWEEN_JOINED_KEYS: Duration = Duration::from_millis(40);

/// One request's use of a pane.
pub struct Keyboard {
    id: SessionId,
    pane: Box<dyn PaneAccess>,
    actors: Actors,
    ticket: Ticket,
    made: Instant,
}

impl Keyboard {
    /// The request's time counts from this call, however long it then waits for its turn.
    pub fn open(
        id: SessionId,
        actors: Actors,
        ticket: Ticket,
    ) -> impl Future<Output = Result<Keyboard, Failure>> {
        let made = Instant::now();
        async move {
            let opened = actors.observer.ask(|reply| ToObserver::Open(id.clone(), reply)).await;
            let pane = opened.unwrap_or_else(|| Err(interrupted())).map_err(Failure::not_typed)?;
            let pane = pane.ok_or_else(|| Failure::refused(Obstacle::NoTerminal))?;
            Ok(Keyboard { id, pane, actors, ticket, made })
        }
    }

    pub async fn run<S: Sequence>(
        &self,
        sequence: S,
        mut permit: Option<AskPermit>,
    ) -> Result<S::Outcome, Failure> {
        let (mut typist, mut step) =
            Typist::start(sequence, self.made, self.ticket.deadline, Instant::now());
        let (mut wanted, mut has_begun) = (None, false);
        loop {
            let deadline = typist.deadline().into();
            step = match step {
                Step::Done(outcome) => return outcome,
                Step::WakeAt(time) => {
                    sleep_until(time.into()).await;
                    let seen =
                        timeout_at(deadline, self.snapshot(&wanted, typist.last_seen())).await;
                    typist.handle(seen.unwrap_or_else(|_| Err(late())), Instant::now())
                }
                Step::Act(action) => {
                    let is_first = action.is_typing() && !std::mem::replace(&mut has_begun, true);
                    let acting = timeout_at(deadline, self.act(action, &mut permit, &mut wanted));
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
        permit: &mut Option<AskPermit>,
        wanted: &mut Option<RowsWanted>,
    ) -> Result<(), Failure> {
        match action {
            Action::AskPermit(position) => {
                let (reply, granted) = oneshot::channel();
                let _ = permit.take().map(|permit| permit.send((position, reply)));
                if timeout(PERMIT_PATIENCE, granted).await != Ok(Ok(true)) {
                    return Err(Failure::failed("the store has not recorded that typing begins"));
                }
                crash::point("queue-permitted");
            }
            Action::ReadRows(rows) => *wanted = Some(rows),
            Action::Paste(text) => {
                self.pane.paste(&text).await?;
                crash::point("queue-pasted");
            }
            Action::Press(keys) => {
                for (place, key) in keys.into_iter().enumerate() {
                    if place > 0 {
                        sleep(BETWEEN_JOINED_KEYS).await;
                    }
                    self.pane.press(key).await?;
                }
            }
            Action::TryPress(key) => self.pane.press(key).await?,
            Action::PressAndHoldQueue(key) => {
                self.pane.press(key).await?;
                let stopped = BoardInput::Interrupted(self.id.clone());
                self.actors.board.send(ToBoard::Input(stopped)).await;
            }
        }
        Ok(())
    }

    /// The session as a fresh capture shows it. That times out while the agent's signals disagree,
    /// or the observer or the board is restarting.
    async fn snapshot(
        &self,
        wanted: &Option<RowsWanted>,
        last: &Snapshot,
    ) -> Result<Snapshot, Failure> {
        let unsettled = || Failure::new(FailureKind::TimedOut, "the agent's state keeps changing");
        let taken = Instant::now();
        let capture = self.pane.capture().await?;
        let inspect = |reply| ToObserver::Inspect(self.id.clone(), capture.clone(), taken, reply);
        let seen = self.actors.observer.ask(inspect).await.ok_or_else(unsettled)?;
        let seen = seen.ok_or_else(|| Failure::failed("the session has ended"))?;
        let row = self.actors.board.ask(|reply| ToBoard::Session(self.id.clone(), reply)).await;
        let (session, ask_appeared) =
            row.flatten().filter(|_| !seen.is_settling).ok_or_else(unsettled)?;
        let Capture { styled, obstacle, .. } = capture;
        // The files of key bindings are read once for each agent.
        let bindings = match seen.controls.as_ref().map(|it| it.rules()).zip(seen.agent) {
            _ if seen.agent == last.agent => last.bindings.clone(),
            Some((rules, agent)) => KeyBindings {
                submit: rules.submit_keys(agent),
                interrupt: rules.check_interrupt_key(agent),
            },
            None => KeyBindings::default(),
        };
        let rows = match (wanted.clone(), seen.transcript.clone()) {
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
            ask_age: ask_appeared.map(|at| at.elapsed()).unwrap_or_default(),
            styled,
            obstacle,
        })
    }
}

fn late() -> Failure {
    Failure::new(FailureKind::TimedOut, "the pane did not answer in time")
}

impl Route for Keyboard {
    async fn prompt(&self, attempt: &Attempt, permit: AskPermit) -> Report {
        match self.run(Prompt::new(attempt), Some(permit)).await {
            Ok(report) => report,
            Err(why) if why.progress == Some(Progress::NotTyped) => Report::NotTyped(why),
            Err(_) => Report::CutOff,
        }
    }

    async fn answer(&self, ask: &str, response: &Response) -> Result<Answered, Failure> {
        self.run(Answer::new(ask, response), None).await
    }

    async fn interrupt(&self) -> Result<bool, Failure> {
        self.run(Interrupt::default(), None).await
    }

    async fn clear_draft(&self) -> Result<(), Failure> {
        self.run(ClearDraft::default(), None).await
    }

    async fn press(&self, keys: &[Key]) -> Result<(), Failure> {
        self.run(NamedKeys::new(keys), None).await
    }
}
