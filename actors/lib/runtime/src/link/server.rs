//! The serving end of a link. A caller that does not read delays nobody but itself.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use holdfast_protocol::frame::FrameError;
use holdfast_protocol::hello::{self, Channel};
use holdfast_protocol::{Failure, frame};
use holdfast_wire::{Answer, Call, Request};
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::outbox::{Frames, Outbox};
use crate::actor::Address;
use crate::link::stream;

/// Calls of one connection that may be unanswered, or answered and unsent. Then reading pauses.
const MAX_CALLS_IN_FLIGHT: usize = 64;

/// A request, and the way to answer it.
pub struct Incoming<R: Request> {
    pub request: R,
    pub responder: Responder<R>,
}

/// Answers one call. Dropped unused, as in a panic, it tells the caller so.
pub struct Responder<R: Request> {
    id: u64,
    outbox: Arc<Outbox>,
    /// The caller's version of the protocol.
    protocol: u32,
    is_answered: bool,
    /// Its place among the connection's calls in flight.
    permit: Option<OwnedSemaphorePermit>,
    subscribed: bool,
    request: PhantomData<fn(R)>,
}

/// The encoded form of replies that go to several subscribers, by the id of their call.
#[derive(Default)]
pub struct Broadcast(HashMap<u64, Arc<Frames>>);

impl<R: Request> Responder<R> {
    /// Gives the one answer.
    pub fn reply(mut self, outcome: Result<R::Reply, Failure>) {
        self.answer(outcome);
    }

    /// Answers a request of a kind that this build does not know.
    pub fn refuse_unknown(self) {
        let failure = match self.protocol {
            hello::VERSION => Failure::unknown_request(),
            other => Failure::incompatible(other, hello::VERSION),
        };
        self.reply(Err(failure));
    }

    /// Lets the connection's other calls go on, for a call that may wait for hours and has a limit of its own.
    pub fn give_way(&mut self) {
        self.permit = None;
    }

    /// Sends replies to a subscriber, and says whether it is still there.
    pub fn push(&mut self, replies: impl IntoIterator<Item = R::Reply>) -> bool {
        self.push_shared(&mut Broadcast::default(), replies)
    }

    /// The same, for replies that every user of `broadcast` gets. They are encoded and kept once.
    pub fn push_shared(
        &mut self,
        broadcast: &mut Broadcast,
        replies: impl IntoIterator<Item = R::Reply>,
    ) -> bool {
        if !std::mem::replace(&mut self.subscribed, true) {
            self.outbox.subscribe();
        }
        let frames = broadcast.0.entry(self.id).or_insert_with(|| {
            let frames: Vec<_> = replies.into_iter().map(|reply| self.encode(Ok(reply))).collect();
            Frames::pushed(frames.concat())
        });
        if frames.is_empty() {
            return self.is_connected();
        }
        self.is_answered = true;
        self.outbox.queue(frames, self.permit.take())
    }

    pub fn is_connected(&self) -> bool {
        self.outbox.is_open()
    }

    /// Resolves once the caller has gone.
    pub async fn closed(&self) {
        self.outbox.closed().await;
    }

    fn encode(&self, outcome: Result<R::Reply, Failure>) -> Vec<u8> {
        let encode = |outcome| frame::encode(&Answer::<R::Reply>::new(self.id, outcome));
        encode(outcome).or_else(|error| encode(Err(Failure::failed(error)))).unwrap_or_default()
    }

    fn answer(&mut self, outcome: Result<R::Reply, Failure>) {
        self.is_answered = true;
        self.outbox.queue(&Frames::reply(self.encode(outcome)), self.permit.take());
    }
}

impl<R: Request> Drop for Responder<R> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.answer(Err(Failure::failed("the request was dropped")));
        } else if self.subscribed {
            // A subscription that ends must not look like one with nothing to tell.
            self.outbox.close();
        }
    }
}

/// Closes the outbox however its connection ends, so that responders see that the caller has gone.
struct CloseOnDrop(Arc<Outbox>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Passes each call on `stream` to `deliver`, until the caller leaves or breaks the protocol.
pub async fn serve<R: Request, F: Future<Output = ()>>(
    mut stream: UnixStream,
    deliver: impl Fn(Incoming<R>) -> F,
) {
    let (mut reader, writer) = stream.split();
    let outbox = Outbox::new();
    let _closing = CloseOnDrop(outbox.clone());
    let in_flight = Arc::new(Semaphore::new(MAX_CALLS_IN_FLIGHT));
    let reading = async {
        while let Ok(permit) = in_flight.clone().acquire_owned().await {
            let Call { id, request, protocol } =
                stream::read(&mut reader, frame::MAX_REQUEST_BYTES).await?;
            let responder = Responder {
                id,
                outbox: outbox.clone(),
                protocol,
                is_answered: false,
                permit: Some(permit),
                subscribed: false,
                request: PhantomData,
            };
            deliver(Incoming { request, responder }).await;
        }
        Ok(())
    };
    let ended: Result<(), FrameError> = tokio::select! {
        ended = reading => ended,
        ended = outbox.send_to(writer) => ended.map_err(FrameError::from),
        () = outbox.closed() => Ok(()),
    };
    match ended {
        Ok(()) | Err(FrameError::Closed) => {}
        Err(error) => tracing::warn!("dropped a caller: {error}"),
    }
}

/// A worker's messages, one kind of which is a call from a link.
pub trait Served: Send + 'static {
    type Request: Request;

    fn call(incoming: Incoming<Self::Request>) -> Self;
}

impl<R: Request> Served for Incoming<R> {
    type Request = R;

    fn call(incoming: Incoming<R>) -> Self {
        incoming
    }
}

impl<M: Served> Service for Address<M> {
    async fn serve(self, channel: Channel, stream: UnixStream) {
        if channel == Channel::Calls {
            serve(stream, |incoming| self.send(M::call(incoming))).await;
        }
    }
}

/// A role's side of the connections to it.
pub trait Service: Clone + Send + Sync + 'static {
    /// Serves one caller, which has said hello, until it leaves.
    fn serve(self, channel: Channel, stream: UnixStream) -> impl Future<Output = ()> + Send;
}
