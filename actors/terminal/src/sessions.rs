//! The terminal role's actor: the open sessions, and the requests about them.

mod admitting;
mod cut_off;
mod ended;
mod ending;
mod forgetting;
mod keeping;
mod names;
mod opening;
mod reporting;
mod resumed;
mod shutdown;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_protocol::escrow::{EscrowClient, EscrowId};
use holdfast_protocol::session::Warning;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Incoming, Responder};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::blocking;
use holdfast_runtime::unwind;
use holdfast_wire::terminal::{Exit, Held, Reply, Request};
use tokio::task::JoinSet;

use self::ended::Ended;
use self::shutdown::Endings;
use crate::display::Display;
use crate::message::Message;
use crate::session::Session;
use crate::snapshots::{Entry, Panel, Snapshots};

struct Open {
    panel: Panel,
    session: Arc<Session>,
    /// Set once it has ended. It stays for a moment, for a client that was about to attach.
    exit: Option<Exit>,
    /// Whether the user has asked to kill it.
    killed: bool,
    _tasks: [Task; 4],
}

impl Open {
    fn held(&self) -> Held {
        let Session { id, process, .. } = *self.session;
        let viewed = self.session.audience().is_looking(Instant::now());
        Held { id, name: self.panel.name.clone(), process: process.into(), viewed }
    }
}

pub struct Sessions {
    /// Declared before the escrow client, so that reading stops before the holder's begins.
    open: BTreeMap<EscrowId, Open>,
    /// Absent until the launch is complete.
    escrow: Option<Arc<EscrowClient>>,
    context: Context,
    address: Address<Message>,
    snapshots: Snapshots,
    /// Whether the last launch's snapshot is in the history. Until it is, it is not written over.
    archived: bool,
    archived_for_deaths: Option<Instant>,
    /// Our sessions that the holder is draining.
    draining: BTreeSet<EscrowId>,
    /// The shells that a reboot or the like has ended.
    cut_off: BTreeSet<EscrowId>,
    /// The warnings that subscribers were last told.
    warned: Vec<Warning>,
    unsaved: bool,
    /// Why the last save or claim failed.
    trouble: Option<Warning>,
    upkeep: Option<Task>,
    removing_ended: Option<Task>,
    endings: Endings,
    forgetting_endings: Option<Task>,
    ended: Ended,
    /// Requests that are being answered without holding up the rest.
    replying: JoinSet<()>,
    _hearing_children: Task,
    subscribers: Vec<Responder<Request>>,
}

impl Sessions {
    pub fn new(context: Context, address: Address<Message>) -> Sessions {
        Sessions {
            open: BTreeMap::new(),
            escrow: None,
            snapshots: Snapshots::new(&context.home),
            context,
            archived: false,
            archived_for_deaths: None,
            draining: BTreeSet::new(),
            cut_off: BTreeSet::new(),
            warned: Vec::new(),
            unsaved: true,
            trouble: None,
            upkeep: Some(address.send_when(async { Message::Launch })),
            removing_ended: None,
            endings: Endings::default(),
            forgetting_endings: None,
            ended: Ended::default(),
            replying: JoinSet::new(),
            _hearing_children: reporting::children(address.clone()),
            subscribers: Vec::new(),
            address,
        }
    }

    fn after(&self, delay: Duration, message: Message) -> Task {
        self.address.send_when(async move {
            tokio::time::sleep(delay).await;
            message
        })
    }

    fn live(&self) -> impl Iterator<Item = &Open> + Clone {
        self.open.values().filter(|open| open.exit.is_none())
    }

    fn get(&self, id: EscrowId) -> Result<&Open, Failure> {
        let (kind, why) = match self.draining.contains(&id) {
            true => (FailureKind::Unavailable, "it is draining; run `holdfast snapshot restore`"),
            false => (FailureKind::NotFound, "the session has ended"),
        };
        self.open.get(&id).ok_or_else(|| Failure::new(kind, why))
    }

    fn tell(&mut self, reply: Reply) {
        self.subscribers.retain_mut(|subscriber| subscriber.push([reply.clone()]));
    }

    /// What a subscriber starts with.
    fn state(&self) -> Vec<Reply> {
        let sessions = Reply::Sessions { sessions: self.live().map(Open::held).collect() };
        let signs = self.live().map(|open| signs(&open.session));
        [sessions, Reply::Warnings { warnings: self.warnings() }].into_iter().chain(signs).collect()
    }

    async fn answer(&mut self, Incoming { request, mut responder }: Incoming<Request>) {
        let snapshots = self.snapshots.clone();
        let outcome = match request {
            Request::Subscribe => {
                responder.push(if self.escrow.is_some() { self.state() } else { Vec::new() });
                return self.subscribers.push(responder);
            }
            _ if self.escrow.is_none() => Err(not_launched()),
            Request::New { name, command, folder, caller } => {
                self.create(name, command, folder.into(), caller).await
            }
            Request::Find { session } => {
                self.find(&session).map(|session| Reply::Session { session })
            }
            Request::FindEnded { session } => match self.ended.find(&session) {
                Some(session) => Ok(Reply::EndedSession { session }),
                None => Err(Failure::new(FailureKind::NotFound, "no such session ended lately")),
            },
            Request::Kill { id } => return self.kill(id, responder),
            Request::Capture { id, lines } => {
                return self.read(id, responder, async move |session| session.text(lines).await);
            }
            Request::Screen { id, styled } => {
                let visible = move |display: &mut Display, end| match display.at(end) {
                    screen if styled => screen.visible_styled(),
                    screen => screen.visible_text(),
                };
                return self
                    .read(id, responder, async move |session| session.with_display(visible).await);
            }
            Request::Watch { id, after } => {
                let session = self.get(id).map(|open| open.session.clone());
                let view = async move { Ok(Reply::View { view: session?.watch(after).await }) };
                return self.reply_later(responder, view);
            }
            Request::Type { by_ms: Some(by), .. } if by < holdfast_os::monotonic_ms() => {
                Err(Failure::not_typed("the keys were held up on their way"))
            }
            Request::Type { id, text, paste, .. } => {
                let session = self.get(id).map(|open| open.session.clone());
                let typed =
                    async move { session?.type_text(text, paste).await.map_err(Failure::failed) };
                return self.reply_later(responder, async { typed.await.map(|()| Reply::Done) });
            }
            Request::Annotate { id, note } => Ok(self.annotate(id, note)),
            Request::Snapshots => match blocking(move || snapshots.history()).await {
                Ok(entries) => {
                    let mut current: Vec<_> = self.live().map(|open| open.panel.named()).collect();
                    current.sort_by(|one, other| one.name.cmp(&other.name));
                    let snapshots = entries.iter().map(Entry::summary).collect();
                    Ok(Reply::Snapshots { snapshots, current })
                }
                Err(error) => Err(Failure::failed(error)),
            },
            Request::Restore { snapshot, caller } => self.restore(snapshot, caller).await,
            Request::RestoreCutOff { caller } => self.restore_cut_off(caller).await,
            Request::DismissCutOff => Ok(self.dismiss_cut_off().await),
            Request::Delete { snapshot } => self.delete(snapshot).await,
            Request::Forget(what) => self.forget(what).await,
            Request::Unknown => Err(Failure::unknown_request()),
        };
        responder.reply(outcome);
    }

    /// Runs `work` without holding up other requests.
    fn in_background(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        while self.replying.try_join_next().is_some() {}
        self.replying.spawn(work);
    }

    fn reply_later(
        &mut self,
        responder: Responder<Request>,
        reply: impl Future<Output = Result<Reply, Failure>> + Send + 'static,
    ) {
        self.in_background(async {
            let reply = unwind::caught("a request about a session", reply).await;
            responder.reply(reply.unwrap_or_else(|| Err(panicked())));
        });
    }

    /// Answers with text from a session.
    fn read<F: Future<Output = String> + Send + 'static>(
        &mut self,
        id: EscrowId,
        responder: Responder<Request>,
        text: impl FnOnce(Arc<Session>) -> F,
    ) {
        let text = self.get(id).map(|open| text(open.session.clone()));
        self.reply_later(responder, async { Ok(Reply::Text { text: text?.await }) });
    }

    fn find(&self, query: &str) -> Result<Held, Failure> {
        let found = self.live().find(|open| open.panel.is_called(query)).map(Open::held);
        found.ok_or_else(|| {
            Failure::new(FailureKind::NotFound, format!("no held session is called {query:?}"))
        })
    }
}

fn signs(session: &Session) -> Reply {
    Reply::Signs { id: session.id, signs: session.signs.borrow().clone() }
}

fn panicked() -> Failure {
    Failure::failed("the terminal role failed at this; `holdfast service logs` has the cause")
}

fn not_launched() -> Failure {
    Failure::new(FailureKind::Unavailable, "the holder is not up; see `holdfast service status`")
}

impl Worker for Sessions {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Launch => self.launch().await,
            Message::Call(incoming) => self.answer(incoming).await,
            Message::Attaching { id, device, process, reply } => {
                _ = reply.send(self.admit(id, device, process))
            }
            Message::AudienceChanged(id) => {
                if let Some(open) = self.open.get(&id).filter(|open| open.exit.is_none()) {
                    self.tell(Reply::Session { session: open.held() });
                }
            }
            Message::SignsChanged(id) => {
                if let Some(open) = self.open.get(&id) {
                    self.tell(signs(&open.session));
                }
            }
            Message::Printed(id) => self.tell(Reply::Printed { id }),
            Message::ChildStopped => self.live().for_each(|open| open.session.resume_if_stopped()),
            Message::Exited(id, exit, text) => self.exited(id, exit, text).await,
            Message::Killed(id, exit, responder) => self.killed(id, exit, responder).await,
            Message::ForgetEndings => {
                self.forget_endings();
                self.save_and_claim().await;
            }
            Message::RemoveEnded => self.remove_ended().await,
            Message::Upkeep => drop(self.save_and_claim().await),
        }
        Ok(())
    }

    async fn stop(&mut self) {
        self.close_ended();
        if self.escrow.is_some()
            && let Err(error) = self.save(Vec::new(), true).await
        {
            tracing::error!("{error:#}");
        }
        for open in self.open.values() {
            open.session.checkpoint().await;
        }
    }
}
