//! Passing an action on to the session's watcher, and aborting typing whose caller has gone.

use std::pin::Pin;

use holdfast_protocol::order::Order;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::Task;
use holdfast_runtime::link::Responder;
use holdfast_wire::publisher::{Action, MAX_TYPING_DELAY_MS, Outcome, Reply, Request, Typing};
use holdfast_wire::watcher;

use super::Publisher;
use crate::machines;
use crate::state::View;

/// A call that is not made until it is awaited.
type Call = Pin<Box<dyn Future<Output = Result<Outcome, Failure>> + Send>>;

impl Publisher {
    pub(super) fn act(&self, query: &str, action: Action, responder: Responder<Request>) {
        let types = matches!(action, Action::Type { .. } | Action::Queue { .. })
            || Typing::of(&action).is_some();
        let session = match if types { self.find_target(query) } else { self.find(query) } {
            Ok(session) => Box::new(View::default().of(session)),
            Err(failure) => return responder.reply(Err(failure)),
        };
        let (ticket, call) = match (&action, Typing::of(&action)) {
            (&Action::Type { ticket, .. }, _) => (Some(ticket), self.call(&session.id, action)),
            (_, Some(typing)) => {
                let ticket = holdfast_wire::new_ticket();
                (Some(ticket), self.call_with_ticket(&session.id, ticket, typing, action))
            }
            _ => (None, self.call(&session.id, action)),
        };
        let abort = ticket.map(|ticket| self.call(&session.id, Action::Abort { ticket }));
        let acting = async move {
            let outcome = match abort {
                None => call.await,
                Some(abort) => tokio::select! {
                    biased;
                    () = responder.closed() => return drop(abort.await),
                    outcome = call => outcome,
                },
            };
            responder.reply(outcome.map(|outcome| Reply::Acted { session, outcome }));
        };
        Task::spawn(acting).detach();
    }

    /// Gives a ticket to typing that came without one. An older watcher gets the `plain` action.
    fn call_with_ticket(&self, id: &SessionId, ticket: u64, typing: Typing, plain: Action) -> Call {
        let call = self.call(id, Action::Type { ticket, within_ms: MAX_TYPING_DELAY_MS, typing });
        let plain = self.call(id, plain);
        Box::pin(async move {
            match call.await {
                Err(failure) if failure == Failure::unknown_request() => plain.await,
                outcome => outcome,
            }
        })
    }

    pub(super) fn order(
        &self,
        machine: Option<String>,
        order: Order,
        responder: Responder<Request>,
    ) {
        let call: Call = match (machine, order) {
            (Some(name), order) => {
                self.call_machine(&name, Request::Order { machine: None, order })
            }
            (None, Order::Feedback { reference, send }) => {
                let actor = self.feedback.clone();
                Box::pin(async move {
                    actor
                        .ask(|reply| crate::feedback::Message::Asked(reference, send, reply))
                        .await
                        .ok_or_else(|| {
                            Failure::failed("a part of the publisher has just restarted; try again")
                        })?
                })
            }
            (None, order) => self.call_watcher(watcher::Request::Order { order }),
        };
        let ordering =
            async { responder.reply(call.await.map(|outcome| Reply::Ordered { outcome })) };
        Task::spawn(ordering).detach();
    }

    fn call(&self, id: &SessionId, action: Action) -> Call {
        match id.machine() {
            Some(name) => {
                self.call_machine(name, Request::Act { session: id.at_home().to_owned(), action })
            }
            None => self.call_watcher(watcher::Request::Act { id: id.clone(), action }),
        }
    }

    fn call_machine(&self, name: &str, request: Request) -> Call {
        let call = machines::call(self.shared.machines.borrow().get(name), name, request);
        Box::pin(async { call?.await })
    }

    fn call_watcher(&self, request: watcher::Request) -> Call {
        if self.state.is_stale() {
            let message = "the watcher is not up; see `holdfast service status`";
            return Box::pin(std::future::ready(Err(Failure::new(
                FailureKind::Unavailable,
                message,
            ))));
        }
        let call = self.watcher.call(request);
        Box::pin(async {
            match call.await? {
                watcher::Reply::Acted { outcome } => Ok(outcome),
                _ => Err(Failure::unexpected_reply()),
            }
        })
    }
}
