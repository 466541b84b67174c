//! The publisher: holds the one published state, and serves it to every client.

mod state;
mod subscribers;

use std::time::Duration;

use holdfast_protocol::board::Change;
use holdfast_protocol::messages::publisher::{Action, Reply, Request};
use holdfast_protocol::messages::watcher;
use holdfast_protocol::{Failure, FailureKind, Home, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Event, Incoming, Link, Responder, Served};
use holdfast_runtime::role;
use state::{State, View};
use subscribers::Subscribers;

/// How long the first clients wait for the watcher's first look, before they are told that it
/// is missing. Longer than that look takes when tmux hangs and the store is away.
const FIRST_STATE_TIMEOUT: Duration = Duration::from_secs(6);

/// Runs the publisher until it is told to stop.
pub fn run(home: &Home) -> anyhow::Result<()> {
    role::run(home, Role::Publisher, async |context| {
        let home = context.home.clone();
        context.tree.spawn("board", move |address| Ok(Publisher::new(&home, address))).await
    })
}

enum Message {
    Client(Incoming<Request>),
    Watcher(Event<watcher::Reply>),
    FirstStateOverdue,
}

impl Served for Message {
    type Request = Request;

    fn call(incoming: Incoming<Request>) -> Message {
        Message::Client(incoming)
    }
}

struct Publisher {
    state: State,
    subscribers: Subscribers,
    watcher: Link<watcher::Request>,
    /// Clients that came before there was anything to tell them.
    early: Option<Vec<Incoming<Request>>>,
    _overdue: Task,
}

impl Publisher {
    fn new(home: &Home, address: Address<Message>) -> Publisher {
        let overdue = address.send_when(async {
            tokio::time::sleep(FIRST_STATE_TIMEOUT).await;
            Message::FirstStateOverdue
        });
        let subscription = Some(watcher::Request::Subscribe);
        Publisher {
            state: State::new(uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()),
            subscribers: Subscribers::default(),
            watcher: Link::open(home, Role::Watcher, subscription, address, Message::Watcher),
            early: Some(Vec::new()),
            _overdue: overdue,
        }
    }

    fn publish(&mut self, changes: Vec<Change>) {
        let published: Vec<_> = changes.into_iter().filter_map(|c| self.state.apply(c)).collect();
        self.subscribers.tell(&published);
    }

    fn open_doors(&mut self) {
        for incoming in self.early.take().unwrap_or_default() {
            self.answer(incoming);
        }
    }

    fn answer(&mut self, Incoming { request, responder }: Incoming<Request>) {
        match request {
            Request::List { all, history } => {
                responder.reply(Ok(Reply::State(self.state.board(View { all, history }))))
            }
            Request::Subscribe { all, history } => {
                let view = View { all, history };
                self.subscribers.add(responder, view, self.state.board(view));
            }
            Request::Find { session } => {
                let found = self.state.find(&session);
                responder.reply(
                    found.map(|row| Reply::Session { session: View::default().of(row).into() }),
                );
            }
            Request::Act { session, action } => self.act(&session, action, responder),
            _ => responder.reply(Err(Failure::unknown_request())),
        }
    }

    fn act(&self, query: &str, action: Action, responder: Responder<Request>) {
        let session = match self.state.find(query) {
            Ok(session) => Box::new(View::default().of(session)),
            Err(failure) => return responder.reply(Err(failure)),
        };
        if self.state.is_stale() {
            let message = "the watcher is not up; see `holdfast service status`";
            return responder.reply(Err(Failure::new(FailureKind::Unavailable, message)));
        }
        let call = self.watcher.call(watcher::Request::Act { id: session.id.clone(), action });
        tokio::spawn(async move {
            responder.reply(call.await.and_then(|reply| match reply {
                watcher::Reply::Acted { outcome } => Ok(Reply::Acted { session, outcome }),
                _ => Err(Failure::unexpected_reply()),
            }));
        });
    }
}

impl Worker for Publisher {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Client(incoming) => match &mut self.early {
                Some(early) => early.push(incoming),
                None => self.answer(incoming),
            },
            Message::Watcher(Event::Pushed(watcher::Reply::State { health, sessions })) => {
                self.publish(self.state.changes_to(health, sessions));
                self.open_doors();
            }
            Message::Watcher(Event::Pushed(watcher::Reply::Changes { changes })) => {
                self.publish(changes);
            }
            Message::Watcher(Event::Down) => self.publish(self.state.going_stale()),
            Message::Watcher(Event::Up | Event::Pushed(_)) => {}
            Message::FirstStateOverdue => self.open_doors(),
        }
        Ok(())
    }
}
