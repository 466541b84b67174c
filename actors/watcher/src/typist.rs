//! The actor that types into sessions, one request at a time in each.

mod exiting;
mod keyboard;
mod route;
mod rows;

use std::collections::HashMap;
use std::sync::Arc;

use holdfast_board::queue::Report;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, Obstacle};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use tokio::sync::Mutex;

use self::keyboard::Keyboard;
use self::route::Route;
use crate::messages::{Act, Actors, ToTypist};
use crate::tickets::Ticket;

pub struct Typist {
    actors: Actors,
    /// Each request that is under way or waits holds a copy of its pane's turn.
    turns: HashMap<SessionId, Arc<Mutex<()>>>,
    tasks: Vec<Task>,
}

impl Typist {
    pub fn new(_: &Context, actors: &Actors, _: Address<ToTypist>) -> anyhow::Result<Typist> {
        Ok(Typist { actors: actors.clone(), turns: HashMap::new(), tasks: Vec::new() })
    }
}

async fn carry_out(message: ToTypist, route: Result<Keyboard, Failure>) {
    match message {
        ToTypist::Attempt(attempt, _, permit, reply) => drop(reply.send(match route {
            Ok(route) => route.prompt(&attempt, permit).await,
            Err(failure) => Report::NotTyped(failure),
        })),
        ToTypist::Exit(_, reply) => drop(reply.send(async { route?.exit().await }.await)),
        ToTypist::Act(_, _, act) => act_by(route, act).await,
    }
}

async fn act_by(route: Result<impl Route, Failure>, act: Act) {
    match act {
        Act::Answer(it, reply) => {
            drop(reply.send(async { route?.answer(&it.ask, &it.response).await }.await))
        }
        Act::Interrupt(reply) => drop(reply.send(async { route?.interrupt().await }.await)),
        Act::ClearDraft(reply) => drop(reply.send(async { route?.clear_draft().await }.await)),
        Act::Press(keys, reply) => drop(reply.send(async { route?.press(&keys).await }.await)),
    }
}

impl Worker for Typist {
    type Message = ToTypist;

    async fn handle(&mut self, message: ToTypist) -> anyhow::Result<()> {
        self.tasks.retain(|task| !task.is_finished());
        self.turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        // A user's act waits for the request before it to end. Nothing else waits.
        let (id, ticket, may_wait_for) = match &message {
            ToTypist::Act(id, ticket, _) => (id.clone(), ticket.clone(), 1),
            ToTypist::Attempt(attempt, ticket, ..) => (attempt.session.clone(), ticket.clone(), 0),
            ToTypist::Exit(id, _) => (id.clone(), Ticket::unnumbered(), 0),
        };
        let turn = self.turns.entry(id.clone()).or_default();
        let turn = (Arc::strong_count(turn) <= 1 + may_wait_for).then(|| turn.clone());
        let opening = Keyboard::open(id, self.actors.clone(), ticket);
        self.tasks.push(Task::spawn(async move {
            let Some(turn) = turn else {
                return carry_out(message, Err(Failure::refused(Obstacle::Busy))).await;
            };
            let _turn = turn.lock_owned().await;
            carry_out(message, opening.await).await;
        }));
        Ok(())
    }
}
