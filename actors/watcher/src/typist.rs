//! The actor that types into sessions, one request at a time in each.

mod answering;
mod exiting;
mod guards;
mod keyboard;
mod proof;
mod queued;
mod race;
mod sending;
mod steering;
mod tickets;

use std::collections::HashMap;
use std::sync::Arc;

use holdfast_agents::prompt::{BUSY, refused};
use holdfast_board::queue::{Attempt, Report};
use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use holdfast_wire::publisher::{self, Action, MAX_TYPING_DELAY_MS, Outcome, Typing};
use tokio::sync::{Mutex, oneshot};

use self::keyboard::Keyboard;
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

async fn carry_out(keyboard: Keyboard, typing: Typing) -> Result<Outcome, Failure> {
    match typing {
        Typing::Prompt { text, now, raw } => keyboard.send(&text, now, raw).await,
        Typing::Answer { ask, choice, allow_cut } => {
            keyboard.answer(&ask, &choice, allow_cut).await
        }
        Typing::Words { ask, text } => keyboard.answer_in_words(&ask, &text).await,
        Typing::Cancel { ask } => keyboard.cancel(&ask).await,
        Typing::Interrupt => keyboard.interrupt().await,
        Typing::Keys { keys } => keyboard.press_named(keys).await,
        Typing::ClearDraft => keyboard.clear_draft().await,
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
            return acted(responder, Err(refused(BUSY)));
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
        let Some(turn) = turn else { return drop(reply.send(Report::NotTyped(BUSY.to_owned()))) };
        let keyboard =
            Keyboard::open(attempt.session.clone(), self.actors.clone(), Ticket::unnumbered());
        pane.attempt = Some(Task::spawn(async move {
            let report = match keyboard.await {
                Ok(keyboard) => keyboard.attempt(&attempt, ask).await,
                Err(failure) => Report::NotTyped(failure.message),
            };
            drop(turn);
            let _ = reply.send(report);
        }));
    }

    fn exit(&mut self, id: SessionId, reply: oneshot::Sender<Result<u64, Failure>>) {
        let pane = self.panes.entry(id.clone()).or_default();
        if is_running(&pane.request) || is_running(&pane.attempt) {
            return drop(reply.send(Err(refused(BUSY))));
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
                let ticket = self.tickets.open(publisher::new_ticket(), MAX_TYPING_DELAY_MS);
                self.start(id, ticket, typing, responder, Outcome::for_send);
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
