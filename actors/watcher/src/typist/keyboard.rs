//! One request's use of a pane. A paste and Enter can approve a dialog, or run in a shell after the
//! agent has crashed, so the session is looked at afresh before every key.

use std::time::{Duration, Instant};

use holdfast_agents::Input;
use holdfast_board::Input as BoardInput;
use holdfast_board::queue::{Attempt, Report};
use holdfast_panes::{Capture, PaneAccess};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::{Answered, Response};
use holdfast_protocol::{Failure, FailureKind, Obstacle};
use holdfast_wire::key::Key;
use tokio::time::{sleep, timeout_at};

use super::guards::Look;
use super::route::Route;
use crate::messages::{Actors, AskPermit, ToBoard, ToObserver, interrupted};
use crate::tickets::{self, Ticket};

pub const POLL_PERIOD: Duration = Duration::from_millis(40);
/// How long an agent has to settle, to redraw, to show a paste, and to record a prompt or close a dialog.
const SETTLE_PATIENCE: Duration = Duration::from_secs(4);
pub const REDRAW_PATIENCE: Duration = Duration::from_millis(500);
pub const PASTE_PATIENCE: Duration = Duration::from_secs(6);
pub const CONFIRM_PATIENCE: Duration = Duration::from_secs(6);
/// Some agents take an Enter that follows a paste at once for part of it. This counts from when the
/// paste shows, since a busy agent reads it late.
pub const AFTER_PASTE: Duration = Duration::from_millis(300);
/// A request that was held up on its way arrives together with its abort, which must be read first.
const ABORT_GRACE: Duration = Duration::from_millis(100);
/// How long a busy agent has to show a key before the next is pressed.
pub const KEY_PATIENCE: Duration = Duration::from_secs(3);
pub const BETWEEN_KEYS: Duration = Duration::from_millis(150);

/// One request's use of a pane.
pub struct Keyboard {
    id: SessionId,
    pub pane: Box<dyn PaneAccess>,
    actors: Actors,
    pub ticket: Ticket,
}

impl Keyboard {
    pub async fn open(id: SessionId, actors: Actors, ticket: Ticket) -> Result<Keyboard, Failure> {
        let opened = actors.observer.ask(|reply| ToObserver::Open(id.clone(), reply)).await;
        let pane = opened.unwrap_or_else(|| Err(interrupted())).map_err(Failure::not_typed)?;
        let pane = pane.ok_or_else(|| Failure::refused(Obstacle::NoTerminal))?;
        Ok(Keyboard { id, pane, actors, ticket })
    }

    /// On a loaded machine tmux can miss one deadline, which fails a capture or makes the row stale
    /// for a moment. That is waited out, so that a request does not stop halfway for it.
    pub async fn look(&self) -> Result<Look, Failure> {
        let deadline = Instant::now() + SETTLE_PATIENCE;
        loop {
            let tried = self.try_look().await;
            let is_last = Instant::now() >= deadline;
            match tried {
                Ok(Some(look)) if is_last || !look.session.stale => return Ok(look),
                Ok(None) if is_last => {
                    return Err(Failure::failed("the agent's state keeps changing"));
                }
                Err(failure) if failure.kind != FailureKind::TimedOut => return Err(failure),
                Err(failure) if is_last => return Err(Failure::failed(failure.message)),
                _ => sleep(POLL_PERIOD).await,
            }
        }
    }

    /// The session as a fresh capture shows it. There is none while the agent's signals disagree,
    /// or the observer or the board is restarting.
    async fn try_look(&self) -> Result<Option<Look>, Failure> {
        let taken = Instant::now();
        let capture = self.pane.capture().await?;
        let inspect = |reply| ToObserver::Inspect(self.id.clone(), capture.clone(), taken, reply);
        let Some(seen) = self.actors.observer.ask(inspect).await else { return Ok(None) };
        let seen = seen.ok_or_else(|| Failure::failed("the session has ended"))?;
        let row = self.actors.board.ask(|reply| ToBoard::Session(self.id.clone(), reply)).await;
        let Capture { styled, obstacle, .. } = capture;
        Ok(row.flatten().filter(|_| !seen.is_settling).map(|(session, ask_appeared)| Look {
            session,
            agent: seen.agent,
            has_keyboard: seen.agent.is_some_and(holdfast_agents::foreground::takes_prompts),
            input: seen.controls.as_ref().map_or(Input::Absent, |controls| controls.input(&styled)),
            controls: seen.controls,
            transcript: seen.transcript,
            ask_age: ask_appeared.map(|at| at.elapsed()).unwrap_or_default(),
            styled,
            obstacle,
        }))
    }

    /// The first look that is `done`, or else the last within `patience`.
    pub async fn look_until(
        &self,
        patience: Duration,
        done: impl Fn(&Look) -> bool,
    ) -> Result<Look, Failure> {
        let deadline = Instant::now() + patience;
        loop {
            let look = self.look().await?;
            if done(&look) || Instant::now() > deadline {
                return Ok(look);
            }
            sleep(POLL_PERIOD).await;
        }
    }

    /// The look that decides whether to type at all. It is given up at the ticket's deadline.
    pub async fn first_look(
        &self,
        patience: Duration,
        done: impl Fn(&Look) -> bool,
    ) -> Result<Look, Failure> {
        sleep(ABORT_GRACE).await;
        let look = timeout_at(self.ticket.deadline.into(), self.look_until(patience, done)).await;
        look.map_err(|_| tickets::expired())?.map_err(Failure::not_typed)
    }

    /// Presses a request's first keys. Each after the first needs a look that `allows` it.
    pub async fn begin_with(
        &self,
        keys: &[Key],
        allows: impl Fn(&Look) -> Result<(), &'static str>,
    ) -> Result<(), Failure> {
        let Some((&first, rest)) = keys.split_first() else { return Ok(()) };
        self.ticket.begin(self.pane.press(first)).await?;
        self.go_on_with(rest, allows).await
    }

    pub async fn go_on_with(
        &self,
        keys: &[Key],
        allows: impl Fn(&Look) -> Result<(), &'static str>,
    ) -> Result<(), Failure> {
        for &key in keys {
            sleep(BETWEEN_KEYS).await;
            allows(&self.look().await?).map_err(halfway)?;
            self.pane.press(key).await?;
        }
        Ok(())
    }

    /// Tells the board that the user has stopped the turn, which holds the session's queue.
    pub async fn hold_queue(&self) {
        self.actors.board.send(ToBoard::Input(BoardInput::Interrupted(self.id.clone()))).await;
    }
}

impl Route for Keyboard {
    async fn prompt(&self, attempt: &Attempt, permit: AskPermit) -> Report {
        self.attempt(attempt, permit).await
    }

    async fn answer(&self, ask: &str, response: &Response) -> Result<Answered, Failure> {
        match response {
            Response::Choose { choice, allow_cut } => self.choose(ask, choice, *allow_cut).await,
            Response::Words(words) => self.answer_in_words(ask, words).await,
            Response::Cancel => self.cancel(ask).await,
        }
    }

    async fn interrupt(&self) -> Result<bool, Failure> {
        self.end_turn().await
    }

    async fn clear_draft(&self) -> Result<(), Failure> {
        self.empty_box().await
    }

    async fn press(&self, keys: &[Key]) -> Result<(), Failure> {
        self.press_named(keys).await
    }
}

pub fn halfway(why: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("stopped halfway: {why}"))
}
