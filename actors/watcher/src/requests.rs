//! Passes each request to the actor or the handler that answers it.

use holdfast_protocol::Failure;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::operations::{QueuePrompt, SessionOperation, encode};
use holdfast_runtime::actor::Task;
use holdfast_runtime::link::{self, Incoming, Service};
use holdfast_wire::watcher::{Reply, Request};
use serde_json::Value;
use tokio::net::UnixStream;

use crate::messages::{Actors, Responder, ToBoard, ToObserver, interrupted};
use crate::operations::{self, Call};
use crate::tickets::Ticket;

#[derive(Clone)]
pub struct Router(pub Actors);

impl Service for Router {
    async fn serve(self, channel: Channel, stream: UnixStream) {
        if channel == Channel::Calls {
            link::serve(stream, |incoming| route(self.0.clone(), incoming)).await;
        }
    }
}

/// Work that takes time goes to a task, since the caller's next request waits for this function.
fn answer_later(
    responder: Responder,
    work: impl Future<Output = Result<Value, Failure>> + Send + 'static,
) {
    Task::spawn(async { responder.reply(work.await.map(|reply| Reply::Ran { reply })) }).detach();
}

async fn route(actors: Actors, Incoming { request, mut responder }: Incoming<Request>) {
    match request {
        Request::Subscribe => actors.board.send(ToBoard::Subscribe(responder)).await,
        Request::Refresh => answer_later(responder, async move {
            actors
                .observer
                .ask(ToObserver::Refresh)
                .await
                .map(|()| Value::Null)
                .ok_or_else(interrupted)
        }),
        Request::Run { id, operation, ticket } => {
            if matches!(operation, SessionOperation::SendPrompt(_)) {
                responder.give_way();
            }
            let ticket = ticket.map_or_else(Ticket::unnumbered, |it| actors.tickets.open(&it));
            let running = async move {
                let call = Call { actors, id, ticket };
                let mut work = std::pin::pin!(call.run(operation));
                let reply = tokio::select! {
                    biased;
                    () = responder.closed() => {
                        call.ticket.abort();
                        work.await
                    }
                    reply = &mut work => reply,
                };
                responder.reply(reply.map(|reply| Reply::Ran { reply }));
            };
            Task::spawn(running).detach();
        }
        Request::RunHere { operation } => {
            answer_later(responder, async move { operations::run_here(&actors, *operation).await })
        }
        Request::Tell { id, news } => answer_later(responder, async move {
            actors.change(&id, |parts| parts.take_news(news)).await.map(|_| Value::Null)
        }),
        Request::QueueFeedback { id, prompt, duty } => answer_later(responder, async move {
            encode::<QueuePrompt>(
                actors
                    .change(&id, |parts| parts.queue_prompt(prompt, Vec::new(), Some(duty)))
                    .await?,
            )
        }),
        Request::Report { process, announces, report } => {
            let process = process.into();
            actors
                .observer
                .send(ToObserver::Report { process, announces, report, responder })
                .await;
        }
        Request::Unknown => responder.refuse_unknown(),
    }
}
