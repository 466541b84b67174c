//! The actor that takes a pull request's failures and comments to the session that is responsible.

mod courier;
mod ledger;

use std::sync::Arc;
use std::time::Duration;

use holdfast_protocol::operations::{FeedbackSent, GetFeedback};
use holdfast_protocol::{Failure, Role};
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_runtime::task::Task;
use tokio::sync::{Mutex, oneshot};

use self::courier::Courier;
use crate::shared::Shared;

/// The pause after a round, in which many changes of the rows become one.
const REST: Duration = Duration::from_millis(200);

pub enum Message {
    Asked(GetFeedback, oneshot::Sender<Result<FeedbackSent, Failure>>),
    LinkChanged,
}

pub struct FeedbackActor {
    courier: Arc<Mutex<Courier>>,
    tasks: Vec<Task>,
}

impl FeedbackActor {
    pub fn new(
        context: &Context,
        shared: &Shared,
        own: Address<Message>,
    ) -> anyhow::Result<FeedbackActor> {
        let watcher = Link::open(&context.home, Role::Watcher, None, own, |_| Message::LinkChanged);
        let courier = Arc::new(Mutex::new(Courier::new(context, shared, watcher)));
        let (mut rows, mut github, mut settings) =
            (shared.rows.subscribe(), shared.github.subscribe(), context.settings.clone());
        let rounds = courier.clone();
        let going_round = Task::spawn(async move {
            loop {
                let again_after = rounds.lock().await.go_round().await;
                tokio::time::sleep(REST).await;
                tokio::select! {
                    _ = rows.changed() => {}
                    _ = github.changed() => {}
                    _ = settings.changed() => {}
                    () = tokio::time::sleep(again_after.unwrap_or_default()), if again_after.is_some() => {}
                }
            }
        });
        Ok(FeedbackActor { courier, tasks: vec![going_round] })
    }
}

impl Worker for FeedbackActor {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        if let Message::Asked(GetFeedback { pr, send }, reply) = message {
            let courier = self.courier.clone();
            self.tasks.retain(|task| !task.is_finished());
            self.tasks.push(Task::spawn(async move {
                drop(reply.send(courier.lock().await.answer(&pr, send).await))
            }));
        }
        Ok(())
    }
}
