//! Passes each request to the actor that answers it.

use holdfast_protocol::Failure;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::order::Order;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::actor::Task;
use holdfast_runtime::link::{self, Incoming, Service};
use holdfast_wire::publisher::{Action, Outcome};
use holdfast_wire::watcher::{Reply, Request};
use tokio::net::UnixStream;

use crate::messages::{
    Actors, Responder, Subject, ToBoard, ToHistory, ToObserver, ToTypist, ToWork, acted,
    interrupted, to_client,
};
use crate::reading;

#[derive(Clone)]
pub struct Router(pub Actors);

impl Service for Router {
    async fn serve(self, channel: Channel, stream: UnixStream) {
        if channel == Channel::Calls {
            link::serve(stream, |incoming| route(&self.0, incoming)).await;
        }
    }
}

async fn route(actors: &Actors, Incoming { request, responder }: Incoming<Request>) {
    match request {
        Request::Subscribe => actors.board.send(ToBoard::Subscribe(responder)).await,
        Request::Refresh => {
            let observer = actors.observer.clone();
            let refreshing = async move {
                responder.reply(
                    observer
                        .ask(ToObserver::Refresh)
                        .await
                        .map(|()| Reply::Refreshed)
                        .ok_or_else(interrupted),
                )
            };
            Task::spawn(refreshing).detach();
        }
        Request::Act { id, action } => act(actors, id, action, responder).await,
        Request::Order { order } => match order {
            Order::History { .. }
            | Order::Read { .. }
            | Order::Resume { .. }
            | Order::Forget { .. }
            | Order::ListUnreadable
            | Order::Usage { .. } => {
                actors.history.send(ToHistory::Order(order, to_client(responder))).await;
            }
            Order::Start { start } => {
                actors.work.send(ToWork::Start(start, to_client(responder))).await
            }
            Order::Finish { worktree, keep_branch, dry_run } => {
                let (subject, answer) = (Subject::Worktree(worktree), to_client(responder));
                actors.work.send(ToWork::Finish { subject, keep_branch, dry_run, answer }).await
            }
            _ => actors.board.send(ToBoard::Order(order, to_client(responder))).await,
        },
        Request::Tell { id, news } => {
            actors.board.send(ToBoard::Tell(id, news, to_client(responder))).await
        }
        Request::Report { process, announces, report } => {
            let process = process.into();
            actors
                .observer
                .send(ToObserver::Report { process, announces, report, responder })
                .await;
        }
        Request::Unknown => responder.reply(Err(Failure::unknown_request())),
    }
}

/// Work that takes time goes to a task, since the caller's next request waits for this function.
async fn act(actors: &Actors, id: SessionId, action: Action, responder: Responder) {
    let actors = actors.clone();
    let is_asleep = actors.pane_of(&id) == SessionId::default();
    match action {
        Action::Explain if is_asleep => {
            acted(responder, Ok(Outcome::Signals { signals: Vec::new() }))
        }
        Action::Capture { .. } if is_asleep => {
            acted(responder, Err(Failure::failed("it is asleep, and has no screen")))
        }
        Action::Send { .. } | Action::Answer { .. } | Action::Type { .. } if is_asleep => {
            acted(responder, Err(Failure::refused(holdfast_protocol::Obstacle::Asleep)));
        }
        Action::Memory => {
            Task::spawn(async move { acted(responder, reading::memory(&actors, id).await) })
                .detach()
        }
        Action::Record => {
            Task::spawn(async move { acted(responder, reading::record(&actors, id).await) })
                .detach()
        }
        Action::Diff => actors.work.send(ToWork::Diff(id, to_client(responder))).await,
        Action::Finish { keep_branch, dry_run } => {
            let (subject, answer) = (Subject::Session(id), to_client(responder));
            actors.work.send(ToWork::Finish { subject, keep_branch, dry_run, answer }).await
        }
        Action::Explain => actors.observer.send(ToObserver::Explain(id, responder)).await,
        Action::Capture { lines } => {
            Task::spawn(
                async move { acted(responder, reading::capture(&actors, id, lines).await) },
            )
            .detach();
        }
        Action::Transcript { part } => {
            Task::spawn(
                async move { acted(responder, reading::transcript(&actors, id, part).await) },
            )
            .detach();
        }
        Action::TakePlace { .. } | Action::LeavePlace { .. } => {
            actors.board.send(ToBoard::Act(id, action, to_client(responder))).await;
        }
        Action::Send { .. }
        | Action::Answer { .. }
        | Action::Prepare { .. }
        | Action::Type { .. }
        | Action::Abort { .. } => {
            actors.typist.send(ToTypist::Act(id, action, responder)).await;
        }
        _ => {
            // A correction is for the conversation that the session has at this moment.
            let correcting = async move {
                actors.observer.ask(|done| ToObserver::LookNow(id.clone(), done)).await;
                actors.board.send(ToBoard::Act(id, action, to_client(responder))).await;
            };
            Task::spawn(correcting).detach();
        }
    }
}
