//! The actor that prompts, answers and interrupts agents, one request at a time in each session.

mod driver;
mod exiting;
mod orders;
mod rows;

use std::collections::HashMap;
use std::sync::Arc;

use holdfast_board::queue::Report;
use holdfast_protocol::operations::Draft;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, Obstacle, Progress};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::role::Context;
use holdfast_typist::{
    CheckIdle, ClearDraft, LinkedAnswer, LinkedInterrupt, LinkedPrompt, NamedKeys, ReadDraft,
};
use tokio::sync::Mutex;

use self::driver::Driver;
pub use self::exiting::end_agent;
use crate::images;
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

/// It types nothing, so it neither waits for the session's turn nor keeps a prompt from it.
pub async fn read_draft(actors: &Actors, id: &SessionId) -> Result<Draft, Failure> {
    let driver = Driver::open(id.clone(), actors.clone(), Ticket::unnumbered());
    let read = async { driver.await?.run(ReadDraft, None).await };
    read.await.map_err(|why| Failure::failed(format!("cannot read its input box: {}", why.message)))
}

async fn carry_out(message: ToTypist, driver: Result<Driver, Failure>) {
    let order = format!("{:016x}", holdfast_wire::new_ticket());
    match message {
        ToTypist::Attempt(attempt, _, permit, reply) => {
            let pictures = images::to_send(attempt.images.clone()).await;
            let prompt = LinkedPrompt::new(&attempt, pictures.clone(), order);
            let report = match async { driver?.run(prompt, Some(permit)).await }.await {
                Ok(report) => report,
                Err(why) if why.progress == Some(Progress::NotTyped) => Report::NotTyped(why),
                Err(_) => Report::CutOff,
            };
            if !matches!(report, Report::NotTyped(_) | Report::Withdrawn) {
                images::keep_with_conversation(&attempt, pictures).await;
            }
            drop(reply.send(report))
        }
        ToTypist::Exit(_, reply) => drop(reply.send(async { driver?.exit().await }.await)),
        ToTypist::Act(_, _, Act::Answer(it, reply)) => {
            let answer = LinkedAnswer::new(&it.ask, &it.response, order);
            drop(reply.send(async { driver?.run(answer, None).await }.await))
        }
        ToTypist::Act(_, _, Act::Interrupt(reply)) => {
            drop(reply.send(async { driver?.run(LinkedInterrupt::new(order), None).await }.await))
        }
        ToTypist::Act(_, _, Act::ClearDraft(expected, reply)) => {
            drop(reply.send(async { driver?.run_in_pane(ClearDraft::new(expected)).await }.await))
        }
        ToTypist::Act(_, _, Act::CheckIdle(reply)) => {
            drop(reply.send(async { driver?.run_in_pane(CheckIdle).await.map(drop) }.await))
        }
        ToTypist::Act(_, _, Act::LendTurn(reply)) => {
            let (turn, given_back) = tokio::sync::oneshot::channel();
            drop(reply.send(driver.map(|_| turn)));
            let _ = given_back.await;
        }
        ToTypist::Act(_, _, Act::Press(keys, reply)) => {
            drop(reply.send(async { driver?.run_in_pane(NamedKeys::new(&keys)).await }.await))
        }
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
        // A person who is typing in a live view goes before prompts.
        let turn = turn.filter(|_| may_wait_for > 0 || !self.actors.keyboards.is_in_use(&id));
        let opening = Driver::open(id, self.actors.clone(), ticket);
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
