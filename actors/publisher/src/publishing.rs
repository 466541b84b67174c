//! The actor that owns the published state: it merges what the others know, and answers clients.

mod acting;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdfast_protocol::board::{Change, Health};
use holdfast_protocol::session::{Session, Warning};
use holdfast_protocol::{Failure, FailureKind, Role};
use holdfast_runtime::actor::{Address, Task, Worker};
use holdfast_runtime::link::{Event, Incoming, Link, Served};
use holdfast_runtime::role::Context;
use holdfast_wire::publisher::{Reply, Request};
use holdfast_wire::watcher;

use crate::feedback;
use crate::shared::{Rows, Shared};
use crate::state::{State, View};
use crate::subscribers::Subscribers;

/// How long the first clients wait for the watcher's first look, before they are told that it
/// is missing. Longer than that look takes when tmux hangs and the store is away.
const FIRST_STATE_TIMEOUT: Duration = Duration::from_secs(6);
/// How long an unknown name waits for tmux to be listed afresh.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);
/// The codes of the warnings that the publisher adds to the watcher's.
const OWN_WARNINGS: [&str; 3] = ["notify", "github", "machine_unreachable"];

pub enum Message {
    Client(Incoming<Request>),
    Watcher(Event<watcher::Reply>),
    /// A client that has waited for a fresh look, and now gets whatever there is.
    Refreshed(Incoming<Request>),
    FirstStateOverdue,
    NotificationsChanged,
    GitHubChanged,
    MachinesChanged,
}

impl Served for Message {
    type Request = Request;

    fn call(incoming: Incoming<Request>) -> Message {
        Message::Client(incoming)
    }
}

pub struct Publisher {
    state: State,
    subscribers: Subscribers,
    shared: Shared,
    address: Address<Message>,
    watcher: Link<watcher::Request>,
    feedback: Address<feedback::Message>,
    /// The other machines' rows as they were last taken in.
    foreign_rows: Rows,
    /// What was wrong with each machine at that moment. Anything newer could call a machine live
    /// whose rows are not on the board yet.
    machine_troubles: BTreeMap<String, Failure>,
    /// Clients that came before there was anything to tell them.
    early: Option<Vec<Incoming<Request>>>,
    _tasks: [Task; 4],
}

impl Publisher {
    pub fn new(
        context: &Context,
        (shared, feedback): &(Shared, Address<feedback::Message>),
        address: Address<Message>,
    ) -> anyhow::Result<Publisher> {
        let overdue = async {
            tokio::time::sleep(FIRST_STATE_TIMEOUT).await;
            Message::FirstStateOverdue
        };
        let subscription = Some(watcher::Request::Subscribe);
        let watcher = Link::open(
            &context.home,
            Role::Watcher,
            subscription,
            address.clone(),
            Message::Watcher,
        );
        let mut publisher = Publisher {
            state: State::new(uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()),
            subscribers: Subscribers::default(),
            shared: shared.clone(),
            watcher,
            feedback: feedback.clone(),
            foreign_rows: Rows::new(),
            machine_troubles: BTreeMap::new(),
            early: Some(Vec::new()),
            _tasks: [
                address.send_when(overdue),
                address.send_on_change(shared.notification_warnings.subscribe(), || {
                    Message::NotificationsChanged
                }),
                address.send_on_change(shared.github.subscribe(), || Message::GitHubChanged),
                address.send_on_change(shared.machines.subscribe(), || Message::MachinesChanged),
            ],
            address,
        };
        publisher.publish_foreign_rows();
        Ok(publisher)
    }

    fn publish(&mut self, changes: Vec<Change>) {
        let (mut health, mut published) = (self.state.health().clone(), Vec::new());
        for mut change in changes {
            if let Change::Session { session } = &mut change {
                self.shared.github.borrow().fill(session);
            }
            match change {
                Change::Health { health: latest } => health = latest,
                change => published.extend(self.state.apply(change)),
            }
        }
        if !published.is_empty() {
            self.shared.rows.send_replace(self.state.shared_rows());
        }
        published
            .extend(self.state.apply(Change::Health { health: self.with_own_warnings(health) }));
        self.subscribers.tell(&published);
    }

    fn with_own_warnings(&self, mut health: Health) -> Health {
        health.warnings.retain(|warning| !OWN_WARNINGS.contains(&warning.code.as_str()));
        health.warnings.extend(self.shared.notification_warnings.borrow().iter().cloned());
        health.warnings.extend(self.shared.github.borrow().warnings());
        health.stale_machines.clear();
        for (name, trouble) in &self.machine_troubles {
            health.warnings.push(Warning::new("machine_unreachable", &trouble.message));
            health.stale_machines.push(name.clone());
        }
        health
    }

    fn publish_titles(&mut self) {
        let has_prs = |row: &Session| row.prs.len() + row.pr_history.len() > 0;
        let rows = self.state.rows().filter(|row| has_prs(row) || row.git.is_some());
        self.publish(rows.map(|row| Change::Session { session: row.clone().into() }).collect());
    }

    fn publish_foreign_rows(&mut self) {
        let machines = self.shared.machines.borrow();
        let rows = machines.values().flat_map(|one| one.rows.clone()).collect();
        let troubles =
            machines.iter().filter_map(|(name, one)| Some((name.clone(), one.trouble.clone()?)));
        self.machine_troubles = troubles.collect();
        drop(machines);
        let mut before = std::mem::replace(&mut self.foreign_rows, rows);
        let mut changes = Vec::new();
        for (id, row) in &self.foreign_rows {
            if before.remove(id).is_none_or(|old| !Arc::ptr_eq(&old, row)) {
                changes.push(Change::Session { session: Session::clone(row).into() });
            }
        }
        changes.extend(before.into_keys().map(|id| Change::Removed { id }));
        self.publish(changes);
    }

    /// A session on a machine that cannot be reached may exist, so that failure is given instead.
    fn find(&self, query: &str) -> Result<&Session, Failure> {
        let trouble = || self.machine_troubles.get(query.split_once(':')?.0).cloned();
        self.state.find(query).map_err(|failure| match failure.kind {
            FailureKind::NotFound => trouble().unwrap_or(failure),
            _ => failure,
        })
    }

    fn find_target(&self, query: &str) -> Result<&Session, Failure> {
        self.find(query)?;
        holdfast_protocol::board::find_target(self.state.rows(), query)
    }

    fn answer_early_clients(&mut self) {
        for incoming in self.early.take().unwrap_or_default() {
            self.answer(incoming);
        }
    }

    /// A pane that was opened a moment ago has no row yet, and a script may already name it.
    fn welcome(&mut self, incoming: Incoming<Request>) {
        let is_unknown =
            |name: &str| self.state.find(name).is_err_and(|it| it.kind == FailureKind::NotFound);
        match &incoming.request {
            Request::Find { session }
            | Request::FindTarget { session }
            | Request::Run { session, .. }
                if is_unknown(session) =>
            {
                let refresh = self.watcher.call(watcher::Request::Refresh);
                let refreshed = async {
                    holdfast_runtime::task::panic_point("publisher-task-panics");
                    let _ = tokio::time::timeout(REFRESH_TIMEOUT, refresh).await;
                    Message::Refreshed(incoming)
                };
                self.address.send_when(refreshed).detach();
            }
            _ => self.answer(incoming),
        }
    }

    fn answer(&mut self, Incoming { request, responder }: Incoming<Request>) {
        let found = |row| Reply::Session { session: View::default().of(row).into() };
        match request {
            Request::List { all, history } => {
                responder.reply(Ok(Reply::State(self.state.board(View { all, history }))))
            }
            Request::Subscribe { all, history } => {
                let view = View { all, history };
                self.subscribers.add(responder, view, self.state.board(view));
            }
            Request::Find { session } => responder.reply(self.find(&session).map(found)),
            Request::FindTarget { session } => {
                responder.reply(self.find_target(&session).map(found))
            }
            Request::RunOn { machine, operation } => self.run_on(machine, operation, responder),
            Request::Run { session, operation, ticket } => {
                self.run(&session, operation, ticket, responder)
            }
            Request::Unknown => responder.refuse_unknown(),
        }
    }
}

impl Worker for Publisher {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::Client(incoming) => match &mut self.early {
                Some(early) => early.push(incoming),
                None => self.welcome(incoming),
            },
            Message::Watcher(Event::Pushed(watcher::Reply::State { health, sessions })) => {
                self.publish(self.state.changes_to(health, sessions));
                self.answer_early_clients();
            }
            Message::Watcher(Event::Pushed(watcher::Reply::Changes { changes })) => {
                self.publish(changes)
            }
            Message::Watcher(Event::Down) => self.publish(self.state.going_stale()),
            Message::Watcher(Event::Up | Event::Pushed(_)) => {}
            Message::Refreshed(incoming) => self.answer(incoming),
            Message::FirstStateOverdue => self.answer_early_clients(),
            Message::NotificationsChanged => self.publish(Vec::new()),
            Message::GitHubChanged => self.publish_titles(),
            Message::MachinesChanged => self.publish_foreign_rows(),
        }
        Ok(())
    }
}
