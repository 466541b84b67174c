//! The actor that starts agents, and makes and removes their worktrees.

mod choosing;
mod clearing;
mod finishing;
mod handing_off;
mod journal;
mod landing;
mod launching;
mod offering;
mod remaking;
mod set_up;
mod shared;
mod starting;
mod switching;
mod upkeep;
mod worktrees;

use std::sync::Arc;

use holdfast_protocol::Role;
use holdfast_protocol::operations::Started;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_runtime::task::Task;

use self::remaking::make_again;
pub use self::remaking::worktree_at;
use self::shared::Shared;
use crate::messages::{Actors, ToWork};

/// Each request runs in a task of its own.
pub struct Work {
    shared: Arc<Shared>,
    tasks: Vec<Task>,
}

impl Work {
    pub fn new(context: &Context, actors: &Actors, own: Address<ToWork>) -> anyhow::Result<Work> {
        let home = &context.home;
        let shared = Arc::new(Shared {
            context: context.clone(),
            actors: actors.clone(),
            store: Link::open(home, Role::Store, None, own.clone(), |_| ToWork::LinkChanged),
            terminal: Link::open(home, Role::Terminal, None, own, |_| ToWork::LinkChanged).into(),
            turns: Default::default(),
            busy: Default::default(),
            failed_checks: Default::default(),
            upkeep_due: Default::default(),
        });
        Ok(Work { tasks: vec![Task::spawn(upkeep::run(shared.clone()))], shared })
    }
}

impl Worker for Work {
    type Message = ToWork;

    async fn handle(&mut self, message: ToWork) -> anyhow::Result<()> {
        let shared = self.shared.clone();
        self.tasks.retain(|task| !task.is_finished());
        self.tasks.push(Task::spawn(async move {
            match message {
                ToWork::ListChoices(it, reply) => {
                    drop(reply.send(offering::choices(&shared, it).await))
                }
                ToWork::Start(it, reply) => {
                    let in_row =
                        |it: Started| Started { session: shared.actors.row_in(&it.session), ..it };
                    drop(reply.send(starting::start(&shared, *it).await.map(in_row)))
                }
                ToWork::Finish(subject, how, reply) => {
                    drop(reply.send(finishing::finish(&shared, &subject, how, false).await))
                }
                ToWork::Update(id, it, reply) => {
                    drop(reply.send(landing::update(&shared, &id, it).await))
                }
                ToWork::Land(subject, it, reply) => {
                    drop(reply.send(landing::land(&shared, subject, it).await))
                }
                ToWork::HandOff(id, it, reply) => {
                    drop(reply.send(handing_off::hand_off(&shared, &id, it).await))
                }
                ToWork::MakeAgain(it, reply) => drop(reply.send(make_again(&shared, it).await)),
                ToWork::LinkChanged => {}
            }
        }));
        Ok(())
    }
}
