//! The actor that starts agents, and makes and removes their worktrees.

mod choosing;
mod clearing;
mod finishing;
mod journal;
mod launching;
mod remaking;
mod set_up;
mod shared;
mod starting;
mod upkeep;
mod worktrees;

use std::sync::Arc;

use holdfast_protocol::Role;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_runtime::task::Task;

use self::shared::Shared;
use crate::messages::{Actors, ToWork};

/// Each request runs in a task of its own.
pub struct Work {
    shared: Arc<Shared>,
    tasks: Vec<Task>,
}

impl Work {
    pub fn new(context: &Context, actors: &Actors, own: Address<ToWork>) -> anyhow::Result<Work> {
        let shared = Shared {
            context: context.clone(),
            actors: actors.clone(),
            store: Link::open(&context.home, Role::Store, None, own.clone(), |_| {
                ToWork::LinkChanged
            })
            .into(),
            terminal: Link::open(&context.home, Role::Terminal, None, own, |_| ToWork::LinkChanged)
                .into(),
            turns: Default::default(),
            busy: Default::default(),
            upkeep_due: Default::default(),
        };
        let shared = Arc::new(shared);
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
                ToWork::Start(start, reply) => {
                    drop(reply.send(starting::start(&shared, *start).await))
                }
                ToWork::Diff(id, reply) => drop(reply.send(finishing::diff(&shared, &id).await)),
                ToWork::Finish(subject, how, reply) => {
                    drop(reply.send(finishing::finish(&shared, &subject, how).await))
                }
                ToWork::MakeAgain { folder, last_active, is_asked, reply } => {
                    let made = remaking::make_again(&shared, &folder, last_active, is_asked).await;
                    drop(reply.send(made))
                }
                ToWork::LinkChanged => {}
            }
        }));
        Ok(())
    }
}
