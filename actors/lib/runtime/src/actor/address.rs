//! Where a worker's messages are sent: a bounded mailbox that outlives restarts.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use ractor::ActorRef;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};

use crate::task::{Owner, Task};

/// Messages that may wait for one worker; further senders wait their turn.
const MAILBOX_MESSAGES: usize = 256;

/// A message of the type that its [`Address`] names. Boxed, so that ractor's code is compiled once,
/// and not for each worker.
pub(crate) type AnyMessage = Box<dyn Any + Send>;

pub(crate) enum Mail {
    Message(AnyMessage, OwnedSemaphorePermit),
    Visit(Visit, oneshot::Sender<()>),
    /// One of the worker's tasks has panicked.
    Fail(String),
}

#[derive(Clone, Copy)]
pub(crate) enum Visit {
    Ping,
    Stop,
}

/// Where to send a worker's mail, whatever the type of its messages.
#[derive(Clone)]
pub(super) struct AnyAddress {
    actor: watch::Receiver<Option<ActorRef<Mail>>>,
    room: Arc<Semaphore>,
}

/// Where to send a worker's messages.
pub struct Address<M> {
    pub(super) any: AnyAddress,
    message: PhantomData<fn(M)>,
}

impl<M> Clone for Address<M> {
    fn clone(&self) -> Self {
        Address { any: self.any.clone(), message: PhantomData }
    }
}

impl<M: Send + 'static> Address<M> {
    /// Queues a message once there is room. It is lost if the worker fails before taking it.
    pub async fn send(&self, message: M) {
        self.any.send(Box::new(message)).await;
    }

    /// Sends a message that carries a reply channel, and waits for the reply. There is none if
    /// the worker fails first.
    pub async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> M) -> Option<T> {
        let (reply, replied) = oneshot::channel();
        self.send(message(reply)).await;
        replied.await.ok()
    }

    /// Sends `message()` now, and again whenever the watched value has changed.
    pub fn send_on_change<T: Send + Sync + 'static>(
        &self,
        mut watched: watch::Receiver<T>,
        message: fn() -> M,
    ) -> Task {
        let address = self.clone();
        watched.mark_changed();
        Task::spawn(async move {
            while watched.changed().await.is_ok() {
                address.send(message()).await;
            }
        })
    }

    /// Sends what `work` comes to, without holding up the worker meanwhile.
    pub fn send_when(&self, work: impl Future<Output = M> + Send + 'static) -> Task {
        let address = self.clone();
        Task::spawn(async move { address.send(work.await).await })
    }

    /// Sends `message()` now and then every `period`. Missed ticks are dropped, not caught up.
    pub fn send_every(&self, period: Duration, message: fn() -> M) -> Task {
        let address = self.clone();
        Task::spawn(async move {
            loop {
                address.send(message()).await;
                address.any.visit(Visit::Ping).await;
                tokio::time::sleep(period).await;
            }
        })
    }
}

impl AnyAddress {
    async fn send(&self, message: AnyMessage) {
        if let Ok(permit) = self.room.clone().acquire_owned().await {
            self.post(Mail::Message(message, permit)).await;
        }
    }

    /// The owner of this worker's tasks.
    pub(super) fn owner(&self) -> Owner {
        let address = self.clone();
        Arc::new(move |cause| {
            let address = address.clone();
            Box::pin(async move { address.post(Mail::Fail(cause)).await })
        })
    }

    async fn post(&self, mail: Mail) {
        if let Ok(actor) = self.actor.clone().wait_for(Option::is_some).await
            && let Some(actor) = actor.as_ref()
        {
            let _ = actor.send_message(mail);
        }
    }

    pub(super) async fn visit(&self, visit: Visit) {
        let (done, wait) = oneshot::channel();
        self.post(Mail::Visit(visit, done)).await;
        let _ = wait.await;
    }
}

/// The address of a worker that has yet to be started, for workers that send to each other.
pub struct Mailbox<M> {
    pub(super) address: Address<M>,
    pub(super) current: watch::Sender<Option<ActorRef<Mail>>>,
}

impl<M> Default for Mailbox<M> {
    fn default() -> Self {
        let (current, actor) = watch::channel(None);
        let any = AnyAddress { actor, room: Arc::new(Semaphore::new(MAILBOX_MESSAGES)) };
        Mailbox { address: Address { any, message: PhantomData }, current }
    }
}

impl<M> Mailbox<M> {
    pub fn address(&self) -> Address<M> {
        self.address.clone()
    }
}
