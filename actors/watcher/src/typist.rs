//! The actor that types into sessions, one request at a time in each.

mod answering;
mod exiting;
mod guards;
mod keyboard;
mod proof;
mod queued;
mod race;
mod route;
mod sending;
mod steering;
mod tickets;

use std::collections::HashMap;
use std::sync::Arc;

use holdfast_board::queue::{Attempt, Report};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::{Answered, Response};
use holdfast_protocol::{Failure, FailureKind, Obstacle};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use holdfast_wire::key::Key;
use holdfast_wire::publisher::{Action, MAX_TYPING_DELAY_MS, Outcome, Typing};
use tokio::sync::{Mutex, oneshot};

use self::keyboard::Keyboard;
use self::route::Route;
use self::tickets::{Ticket, Tickets};
use crate::messages::{Actors, AskPermit, Responder, ToTypist, acted};

pub struct Typist {
    actors: Actors,
    tickets: Tickets,
    panes: HashMap<SessionId, Use>,
}

/// What is being typed into one pane. A user's request waits for the queue's attempt to end.
#[derive(Default)]
struct Use {
    turn: Arc<Mutex<()>>,
    request: Option<Task>,
    attempt: Option<Task>,
}

fn is_running(task: &Option<Task>) -> bool {
    task.as_ref().is_some_and(|task| !task.is_finished())
}

/// The most keys in one request.
const MAX_KEYS: usize = 32;

async fn carry_out(route: impl Route, typing: Typing) -> Result<Outcome, Failure> {
    let answer = async |ask: String, response| {
        let Answered { label, confirmed } = route.answer(&ask, &response).await?;
        Ok(Outcome::Answered { label, confirmed })
    };
    match typing {
        Typing::Prompt { text, now, raw } => {
            let text = holdfast_agents::prompt::cleaned(&text, raw)?;
            let attempt = Attempt { text, mid_turn: now, raw, ..Attempt::default() };
            let (ask, asked): (AskPermit, _) = oneshot::channel();
            let permitting = async { asked.await.map(|(_, permit)| permit.send(true)) };
            match tokio::join!(route.prompt(&attempt, ask), permitting).0 {
                Report::Typed(outcome) => Ok(Outcome::Sent { outcome }),
                Report::NotTyped(failure) => Err(failure),
                Report::CutOff | Report::Uncertain(_) => Err(Failure::failed("typing was cut off")),
            }
        }
        Typing::Answer { ask, choice, allow_cut } => {
            answer(ask, Response::Choose { choice, allow_cut }).await
        }
        Typing::Words { ask, text } => answer(ask, Response::Words(text)).await,
        Typing::Cancel { ask } => answer(ask, Response::Cancel).await,
        Typing::Interrupt => Ok(Outcome::Interrupted { confirmed: route.interrupt().await? }),
        Typing::Keys { keys } => {
            let usage = |message| Failure::new(FailureKind::Usage, message);
            if !(1..=MAX_KEYS).contains(&keys.len()) {
                return Err(usage(format!("give 1 to {MAX_KEYS} keys")));
            }
            let keys: Result<Vec<_>, _> = keys.into_iter().map(Key::try_from).collect();
            route.press(&keys.map_err(usage)?).await.map(|()| Outcome::Done)
        }
        Typing::ClearDraft => route.clear_draft().await.map(|()| Outcome::Done),
        _ => Err(Failure::unknown_request()),
    }
}

impl Typist {
    pub fn new(_: &Context, actors: &Actors, _: Address<ToTypist>) -> anyhow::Result<Typist> {
        Ok(Typist { actors: actors.clone(), tickets: Tickets::default(), panes: HashMap::new() })
    }

    /// `as_asked` puts the outcome in the form that the caller's request has.
    fn start(
        &mut self,
        id: SessionId,
        ticket: Ticket,
        typing: Typing,
        responder: Responder,
        as_asked: fn(Outcome) -> Outcome,
    ) {
        let pane = self.panes.entry(id.clone()).or_default();
        if is_running(&pane.request) {
            return acted(responder, Err(Failure::refused(Obstacle::Busy)));
        }
        let keyboard = Keyboard::open(id, self.actors.clone(), ticket.clone());
        let turn = pane.turn.clone();
        pane.request = Some(Task::spawn(async move {
            let mut work = std::pin::pin!(async {
                let _turn = turn.lock().await;
                carry_out(keyboard.await?, typing).await
            });
            let outcome = tokio::select! {
                biased;
                () = responder.closed() => {
                    ticket.abort();
                    work.await
                }
                outcome = &mut work => outcome,
            };
            acted(responder, outcome.map(as_asked));
        }));
    }

    fn attempt(&mut self, attempt: Attempt, ask: AskPermit, reply: oneshot::Sender<Report>) {
        let pane = self.panes.entry(attempt.session.clone()).or_default();
        let turn = pane.turn.clone().try_lock_owned().ok().filter(|_| !is_running(&pane.request));
        let Some(turn) = turn else {
            return drop(reply.send(Report::NotTyped(Failure::refused(Obstacle::Busy))));
        };
        let keyboard =
            Keyboard::open(attempt.session.clone(), self.actors.clone(), Ticket::unnumbered());
        pane.attempt = Some(Task::spawn(async move {
            let report = match keyboard.await {
                Ok(keyboard) => keyboard.prompt(&attempt, ask).await,
                Err(failure) => Report::NotTyped(failure),
            };
            drop(turn);
            let _ = reply.send(report);
        }));
    }

    fn exit(&mut self, id: SessionId, reply: oneshot::Sender<Result<u64, Failure>>) {
        let pane = self.panes.entry(id.clone()).or_default();
        if is_running(&pane.request) || is_running(&pane.attempt) {
            return drop(reply.send(Err(Failure::refused(Obstacle::Busy))));
        }
        let keyboard = Keyboard::open(id, self.actors.clone(), Ticket::unnumbered());
        pane.request = Some(Task::spawn(async {
            drop(reply.send(async { keyboard.await?.exit().await }.await))
        }));
    }

    fn act(&mut self, id: SessionId, action: Action, responder: Responder) {
        match action {
            Action::Prepare { ticket, within_ms } => {
                self.tickets.open(ticket, within_ms);
                acted(responder, Ok(Outcome::Done));
            }
            Action::Abort { ticket } => {
                acted(responder, Ok(Outcome::Aborted { progress: self.tickets.abort(ticket) }))
            }
            Action::Type { ticket, within_ms, typing } => {
                let ticket = self.tickets.open(ticket, within_ms);
                self.start(id, ticket, typing, responder, |outcome| outcome);
            }
            plain if let Some(typing) = Typing::of(&plain) => {
                let ticket = self.tickets.open(holdfast_wire::new_ticket(), MAX_TYPING_DELAY_MS);
                self.start(id, ticket, typing, responder, |outcome| outcome);
            }
            _ => acted(responder, Err(Failure::unknown_request())),
        }
    }
}

impl Worker for Typist {
    type Message = ToTypist;

    async fn handle(&mut self, message: ToTypist) -> anyhow::Result<()> {
        self.panes.retain(|_, pane| is_running(&pane.request) || is_running(&pane.attempt));
        match message {
            ToTypist::Act(id, action, responder) => self.act(id, action, responder),
            ToTypist::Exit(id, reply) => self.exit(id, reply),
            ToTypist::Attempt(attempt, ask, reply) => self.attempt(attempt, ask, reply),
        }
        Ok(())
    }
}
