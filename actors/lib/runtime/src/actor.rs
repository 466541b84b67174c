//! A role's ractor tree: each worker runs under a guard that restarts it by the shared policy.
//!
//! ractor's mailboxes are unbounded and its references die with their actor, so senders hold an
//! [`Address`], which is bounded and outlives restarts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::BoxFuture;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::{mpsc, watch};

pub use self::address::{Address, Mailbox};
use self::address::{AnyAddress, AnyMessage, Mail, Visit};
use crate::restart::{self, Decision, Ending, Streak};
pub use crate::task::Task;
use crate::task::{self, OWNER, Owner};
use crate::unwind::locked;

/// The state and behaviour of one actor. An error or a panic drops it, and a new one is built.
pub trait Worker: Send + 'static {
    type Message: Send + 'static;

    fn handle(&mut self, message: Self::Message)
    -> impl Future<Output = anyhow::Result<()>> + Send;

    /// Finishes what is in hand before an orderly exit.
    fn stop(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// A [`Worker`] of any type.
trait AnyWorker: Send {
    fn handle_any(&mut self, message: AnyMessage) -> BoxFuture<'_, anyhow::Result<()>>;
    fn stop_any(&mut self) -> BoxFuture<'_, ()>;
}

impl<W: Worker> AnyWorker for W {
    fn handle_any(&mut self, message: AnyMessage) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(self.handle(*message.downcast().expect("the type that its address takes")))
    }

    fn stop_any(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(self.stop())
    }
}

/// The ractor actor that runs one worker.
struct Shell {
    owner: Owner,
    /// The name with which a test makes this worker panic.
    panic_point: String,
}

impl Actor for Shell {
    type Msg = Mail;
    type State = Box<dyn AnyWorker>;
    type Arguments = Self::State;

    async fn pre_start(
        &self,
        _: ActorRef<Mail>,
        worker: Self::State,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(worker)
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        mail: Self::Msg,
        worker: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        OWNER.sync_scope(self.owner.clone(), || task::panic_point(&self.panic_point));
        match mail {
            Mail::Message(message, _room) => {
                let handled =
                    OWNER.scope(self.owner.clone(), async { worker.handle_any(message).await });
                handled.await.map_err(|error| format!("{error:#}"))?;
            }
            Mail::Fail(cause) => return Err(cause.into()),
            Mail::Visit(Visit::Ping, done) => drop(done),
            Mail::Visit(Visit::Stop, done) => {
                OWNER.scope(self.owner.clone(), async { worker.stop_any().await }).await;
                drop(done);
                // The process is about to exit, and nothing more may be taken on.
                std::future::pending::<()>().await;
            }
        }
        Ok(())
    }
}

struct Guard {
    name: String,
    build: Box<dyn Fn() -> anyhow::Result<Box<dyn AnyWorker>> + Send + Sync>,
    address: AnyAddress,
    current: watch::Sender<Option<ActorRef<Mail>>>,
    fatal: mpsc::Sender<String>,
}

struct Run {
    began: Instant,
    streak: Streak,
}

impl Guard {
    async fn start_worker(&self, guard: &ActorRef<()>) -> Result<(), ActorProcessingErr> {
        let owner = self.address.owner();
        // A panic while restarting would otherwise end the guard itself, and so all restarts.
        let build = AssertUnwindSafe(&self.build);
        let built = OWNER.sync_scope(owner.clone(), || catch_unwind(build));
        let worker = built
            .map_err(|_| "it panicked as it started")?
            .map_err(|error| format!("{error:#}"))?;
        let panic_point = format!("actor-{}-panics", self.name);
        let shell = Shell { owner, panic_point };
        let (actor, _) = Actor::spawn_linked(None, shell, worker, guard.get_cell()).await?;
        self.current.send_replace(Some(actor));
        Ok(())
    }
}

impl Actor for Guard {
    type Msg = ();
    type State = Run;
    type Arguments = ();

    async fn pre_start(&self, guard: ActorRef<()>, (): ()) -> Result<Run, ActorProcessingErr> {
        self.start_worker(&guard).await?;
        Ok(Run { began: Instant::now(), streak: Streak::default() })
    }

    async fn handle_supervisor_evt(
        &self,
        guard: ActorRef<()>,
        event: SupervisionEvent,
        run: &mut Run,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(_, mut error) = event else { return Ok(()) };
        self.current.send_replace(None);
        loop {
            tracing::error!("actor {} failed: {error}", self.name);
            match restart::ACTORS.decide(&mut run.streak, run.began.elapsed(), Ending::Failed) {
                Decision::RestartAfter(delay) => tokio::time::sleep(delay).await,
                Decision::GiveUp => {
                    let _ = self.fatal.try_send(format!("{} keeps failing: {error}", self.name));
                    return Ok(());
                }
            }
            run.began = Instant::now();
            match self.start_worker(&guard).await {
                Ok(()) => return Ok(()),
                Err(again) => error = again,
            }
        }
    }
}

/// Every actor of one role.
#[derive(Clone)]
pub struct Tree {
    workers: Arc<Mutex<Vec<AnyAddress>>>,
    pub(crate) fatal: mpsc::Sender<String>,
}

impl Tree {
    /// An empty tree, and where it says that it has given an actor up.
    pub fn new() -> (Tree, mpsc::Receiver<String>) {
        let (fatal, given_up) = mpsc::channel(1);
        (Tree { workers: Arc::default(), fatal }, given_up)
    }

    /// The owner of the tasks that belong to no actor. A panic in one of them ends the role.
    pub(crate) fn owner(&self) -> Owner {
        let fatal = self.fatal.clone();
        Arc::new(move |cause| {
            let _ = fatal.try_send(cause);
            Box::pin(async {})
        })
    }

    /// Runs the worker that `build` makes, and a new one whenever it fails.
    pub async fn spawn<W: Worker>(
        &self,
        name: &str,
        build: impl Fn(Address<W::Message>) -> anyhow::Result<W> + Send + Sync + 'static,
    ) -> anyhow::Result<Address<W::Message>> {
        self.spawn_at(name, Mailbox::default(), build).await
    }

    /// The same, at an address that others already have.
    pub async fn spawn_at<W: Worker>(
        &self,
        name: &str,
        Mailbox { address, current }: Mailbox<W::Message>,
        build: impl Fn(Address<W::Message>) -> anyhow::Result<W> + Send + Sync + 'static,
    ) -> anyhow::Result<Address<W::Message>> {
        let own = address.clone();
        let guard = Guard {
            name: name.to_owned(),
            build: Box::new(move || Ok(Box::new(build(own.clone())?))),
            address: address.any.clone(),
            current,
            fatal: self.fatal.clone(),
        };
        self.start(guard).await.map(|()| address)
    }

    /// Boxed, since the code of an `async fn` is compiled again in each crate that awaits it.
    fn start(&self, guard: Guard) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(async move {
            let address = guard.address.clone();
            Actor::spawn(None, guard, ()).await.map_err(|error| match error {
                ractor::SpawnErr::StartupFailed(cause) => anyhow::anyhow!("{cause}"),
                other => anyhow::anyhow!("{other}"),
            })?;
            locked(&self.workers).push(address);
            Ok(())
        })
    }

    /// Returns once every actor has taken a turn.
    pub async fn ping(&self) {
        self.visit(Visit::Ping).await;
    }

    /// Stops the actors, the last started first.
    pub async fn stop(&self) {
        self.visit(Visit::Stop).await;
    }

    async fn visit(&self, visit: Visit) {
        let workers = locked(&self.workers).clone();
        for worker in workers.iter().rev() {
            worker.visit(visit).await;
        }
    }
}

mod address;
#[cfg(test)]
mod tests;
