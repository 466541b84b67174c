//! The holder: keeps a copy of every PTY master, drains orphans, and applies claims.

mod apps;
mod drain;
mod escrow;
mod spares;
pub mod table;

use std::sync::Arc;
use std::time::Duration;

use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Failure, FailureKind, Home, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Incoming, Served, Service};
use holdfast_runtime::listener::Listener;
use holdfast_runtime::role;
use holdfast_runtime::unwind::restarting;
use holdfast_wire::holder::{EscrowState, Escrowed, Reply, Request};
use tokio::net::UnixStream;

use self::escrow::Escrow;
use self::spares::Spares;
use self::table::Input;

/// Orphans with no owner are checked sixty times within their time limit, but within these periods.
const TTL_CHECK_PERIODS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// Runs the holder until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Holder, async |context| {
        let listener = Listener::bind(context.home.escrow_socket())?;
        let escrow = Escrow::new(context.clone());
        let spares = Spares::new(escrow.clone());
        let _listening = Task::spawn(apps::listen(listener, escrow.clone(), spares.clone())).into();
        let build = move |address: Address<Message>| {
            let context = escrow.context.clone();
            let ticking = restarting("the clock", move || tick(context.clone(), address.clone()));
            Ok(Requests { escrow: escrow.clone(), _ticking: Task::spawn(ticking) })
        };
        Ok(Holder { actor: context.tree.spawn("escrow", build).await?, spares, _listening })
    })
}

#[derive(Clone)]
struct Holder {
    actor: Address<Message>,
    spares: Spares,
    _listening: Arc<Task>,
}

impl Service for Holder {
    async fn serve(self, channel: Channel, stream: UnixStream) {
        if channel != Channel::Spares {
            self.spares.wait_for_version(0).await;
            self.actor.serve(channel, stream).await;
        } else if let Err(error) = self.spares.serve(&stream).await {
            tracing::info!("lost the supervisor: {error}");
        }
    }
}

enum Message {
    Tick,
    Call(Incoming<Request>),
}

impl Served for Message {
    type Request = Request;

    fn call(incoming: Incoming<Request>) -> Message {
        Message::Call(incoming)
    }
}

/// Answers the user's commands, and sends the table its ticks.
struct Requests {
    escrow: Escrow,
    _ticking: Task,
}

impl Requests {
    fn list(&self) -> Vec<Escrowed> {
        let row = |id| {
            let spare = self.escrow.spare(id)?;
            let state = spare.app.map_or(EscrowState::Draining, |_| EscrowState::Attached);
            Some(Escrowed {
                id,
                owner: spare.owner,
                pid: spare.program.0,
                state,
                claimed: spare.claimed,
            })
        };
        self.escrow.ids().into_iter().filter_map(row).collect()
    }

    fn release(
        &self,
        id: Option<EscrowId>,
        owner: Option<EscrowId>,
    ) -> Result<Vec<Escrowed>, Failure> {
        let mut named = self.list();
        named.retain(|row| Some(row.id) == id || row.owner.is_some() && row.owner == owner);
        if named.is_empty() {
            return Err(Failure::new(FailureKind::NotFound, "no such session is in escrow"));
        }
        named.retain(|row| row.state == EscrowState::Draining);
        if named.is_empty() {
            let message = "its app is still running; close it there, or with `holdfast kill`";
            return Err(Failure::new(FailureKind::Refused, message));
        }
        named.iter().for_each(|row| _ = self.escrow.apply(Input::Evict { id: row.id }, None));
        Ok(named)
    }
}

impl Worker for Requests {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Tick => {
                let ttl = self.escrow.context.settings.borrow().config.escrow.legacy_ttl.0;
                let legacy_ttl_ms = ttl.as_millis().try_into().unwrap_or(u64::MAX);
                self.escrow.apply(Input::Tick { legacy_ttl_ms }, None);
            }
            Message::Call(Incoming { request, responder }) => {
                let sessions = match request {
                    Request::List => Ok(self.list()),
                    Request::Release { id, owner } => self.release(id, owner),
                    Request::Unknown => Err(Failure::unknown_request()),
                };
                responder.reply(sessions.map(|sessions| Reply::Sessions { sessions }));
            }
        }
        Ok(())
    }
}

async fn tick(mut context: role::Context, actor: Address<Message>) {
    loop {
        let ttl = context.settings.borrow_and_update().config.escrow.legacy_ttl.0;
        let period = (ttl / 60).clamp(TTL_CHECK_PERIODS.0, TTL_CHECK_PERIODS.1);
        if let Ok(Err(_)) = tokio::time::timeout(period, context.settings.changed()).await {
            return;
        }
        actor.send(Message::Tick).await;
    }
}
