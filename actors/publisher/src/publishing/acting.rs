//! Passing an operation on to the watcher that has its session, and aborting typing whose caller has gone.

use std::pin::Pin;

use holdfast_protocol::operations::{
    Abort, GetFeedback, MachineOperation, SessionOperation, Ticket, encode,
};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::Task;
use holdfast_runtime::link::Responder;
use holdfast_wire::publisher::{Reply, Request};
use holdfast_wire::watcher;
use serde_json::Value;

use super::Publisher;
use crate::state::View;
use crate::{feedback, machines};

/// A call that is not made until it is awaited.
type Call = Pin<Box<dyn Future<Output = Result<Value, Failure>> + Send>>;

impl Publisher {
    pub(super) fn run(
        &self,
        query: &str,
        operation: SessionOperation,
        ticket: Option<Ticket>,
        mut responder: Responder<Request>,
    ) {
        let types = ticket.is_some() || matches!(operation, SessionOperation::QueuePrompt(_));
        let session = match if types { self.find_target(query) } else { self.find(query) } {
            Ok(session) => Box::new(View::default().of(session)),
            Err(failure) => return responder.reply(Err(failure)),
        };
        if matches!(operation, SessionOperation::SendPrompt(_)) {
            responder.give_way();
        }
        let abort = |it: &Ticket| self.call(&session.id, Abort { ticket: it.number }.into(), None);
        let abort = ticket.as_ref().map(abort);
        let call = self.call(&session.id, operation, ticket);
        let running = async move {
            let reply = match abort {
                None => call.await,
                Some(abort) => tokio::select! {
                    biased;
                    () = responder.closed() => return drop(abort.await),
                    reply = call => reply,
                },
            };
            responder.reply(reply.map(|reply| Reply::Ran { session: Some(session), reply }));
        };
        Task::spawn(running).detach();
    }

    pub(super) fn run_on(
        &self,
        machine: Option<String>,
        operation: Box<MachineOperation>,
        responder: Responder<Request>,
    ) {
        let call: Call = match (machine, *operation) {
            (Some(name), operation) => self
                .call_machine(&name, Request::RunOn { machine: None, operation: operation.into() }),
            (None, MachineOperation::GetFeedback(asked)) => {
                let actor = self.feedback.clone();
                let restarted =
                    || Failure::failed("a part of the publisher has just restarted; try again");
                Box::pin(async move {
                    let sent = actor.ask(|reply| feedback::Message::Asked(asked, reply)).await;
                    encode::<GetFeedback>(sent.ok_or_else(restarted)??)
                })
            }
            (None, operation) => {
                self.call_watcher(watcher::Request::RunHere { operation: operation.into() })
            }
        };
        let running =
            async { responder.reply(call.await.map(|reply| Reply::Ran { session: None, reply })) };
        Task::spawn(running).detach();
    }

    fn call(&self, id: &SessionId, operation: SessionOperation, ticket: Option<Ticket>) -> Call {
        match id.machine() {
            Some(name) => self.call_machine(
                name,
                Request::Run { session: id.at_home().to_owned(), operation, ticket },
            ),
            None => self.call_watcher(watcher::Request::Run { id: id.clone(), operation, ticket }),
        }
    }

    fn call_machine(&self, name: &str, request: Request) -> Call {
        let call = machines::call(self.shared.machines.borrow().get(name), name, request);
        Box::pin(async { call?.await })
    }

    fn call_watcher(&self, request: watcher::Request) -> Call {
        let (is_stale, call) = (self.state.health().stale, self.watcher.call(request));
        Box::pin(async move {
            if is_stale {
                let message = "the watcher is not up; see `holdfast service status`";
                return Err(Failure::new(FailureKind::Unavailable, message));
            }
            call.await?.into_ran()
        })
    }
}
