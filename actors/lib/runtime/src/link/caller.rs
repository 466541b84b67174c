//! The calling end of a link, which reconnects by itself.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use holdfast_protocol::frame::FrameError;
use holdfast_protocol::hello::Channel;
use holdfast_protocol::{Failure, FailureKind, Home, Role, frame};
use holdfast_wire::{Answer, Call, Request};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};

use crate::actor::{Address, Task};
use crate::link::stream;
use crate::unwind::locked;

/// A restarted role is back within milliseconds, so the first tries are close together.
const RETRIES: RangeInclusive<Duration> = Duration::from_millis(5)..=Duration::from_millis(200);
/// Calls that may wait to be written; further callers wait their turn.
const MAX_QUEUED_CALLS: usize = 64;
const SUBSCRIPTION_ID: u64 = 0;

/// What happens on a link, besides answers to calls.
#[derive(Debug)]
pub enum Event<Reply> {
    Up,
    /// A reply to the link's subscription.
    Pushed(Reply),
    Down,
}

type Answered<R> = oneshot::Sender<Answer<<R as Request>::Reply>>;

struct Connection<R: Request> {
    writes: mpsc::Sender<Vec<u8>>,
    last_id: u64,
    waiting: HashMap<u64, Answered<R>>,
}

type Shared<R> = Arc<Mutex<Option<Connection<R>>>>;

/// A link to another role, kept up for as long as this value lives.
pub struct Link<R: Request> {
    peer: Arc<str>,
    connection: Shared<R>,
    _keeping_up: Task,
}

impl<R: Request> Link<R> {
    /// Connects in the background, sends `subscription` each time, and tells `owner` what happens.
    pub fn open<M: Send + 'static>(
        home: &Home,
        role: Role,
        subscription: Option<R>,
        owner: Address<M>,
        wrap: fn(Event<R::Reply>) -> M,
    ) -> Link<R> {
        let home = home.clone();
        let connect = move || {
            let home = home.clone();
            async move { Some((stream::connect(&home, role, Channel::Calls).await.ok()?, ())) }
        };
        Link::over(format!("the {role}"), RETRIES, connect, subscription, owner, wrap)
    }

    /// The same over any stream that has been greeted. What comes with the stream is dropped when
    /// it breaks. The wait between tries doubles within `retries`.
    pub fn over<M: Send + 'static, Carrier: Send, F>(
        peer: String,
        retries: RangeInclusive<Duration>,
        connect: impl Fn() -> F + Send + 'static,
        subscription: Option<R>,
        owner: Address<M>,
        wrap: impl Fn(Event<R::Reply>) -> M + Send + Sync + 'static,
    ) -> Link<R>
    where
        F: Future<Output = Option<(UnixStream, Carrier)>> + Send,
    {
        let (connection, peer) = (Shared::<R>::default(), Arc::<str>::from(peer));
        let (name, shared) = (peer.clone(), connection.clone());
        let keeping_up = Task::spawn(async move {
            let tell = |event| owner.send(wrap(event));
            let mut retry = *retries.start();
            loop {
                if let Some((stream, _carrier)) = connect().await {
                    let Err(error) = converse(stream, &shared, subscription.as_ref(), tell).await;
                    tracing::info!("lost {name}: {error}");
                    locked(&shared).take();
                    tell(Event::Down).await;
                    retry = *retries.start();
                }
                tokio::time::sleep(retry).await;
                retry = (retry * 2).min(*retries.end());
            }
        });
        Link { peer, connection, _keeping_up: keeping_up }
    }

    /// Makes a call. It fails at once while the link is down, and when the link breaks; a role
    /// that hangs is killed by the supervisor, so no call waits for ever.
    pub fn call(&self, request: R) -> impl Future<Output = Result<R::Reply, Failure>> + use<R> {
        let (peer, shared) = (self.peer.clone(), self.connection.clone());
        async move {
            let ((answered, answer), needed) = (oneshot::channel(), request.protocol());
            let (writes, bytes) = {
                let mut connection = locked(&shared);
                let connection = connection.as_mut().ok_or_else(|| {
                    let message = format!("{peer} is not up; see `holdfast service status`");
                    Failure::new(FailureKind::Unavailable, message)
                })?;
                connection.last_id += 1;
                let call = Call::new(connection.last_id, request);
                let bytes = frame::encode(&call).map_err(Failure::failed)?;
                connection.waiting.insert(call.id, answered);
                (connection.writes.clone(), bytes)
            };
            drop(shared);
            let _ = writes.send(bytes).await;
            let lost = |_| {
                let message = format!("{peer} went away before it answered");
                Failure::new(FailureKind::Disconnected, message)
            };
            answer.await.map_err(lost)?.into_result(needed)
        }
    }
}

async fn converse<R: Request, F: Future<Output = ()>>(
    mut stream: UnixStream,
    shared: &Shared<R>,
    subscription: Option<&R>,
    tell: impl Fn(Event<R::Reply>) -> F,
) -> Result<std::convert::Infallible, FrameError> {
    if let Some(request) = subscription {
        stream::write(&mut stream, &Call::new(SUBSCRIPTION_ID, request)).await?;
    }
    let (writes, mut queued) = mpsc::channel::<Vec<u8>>(MAX_QUEUED_CALLS);
    *locked(shared) =
        Some(Connection { writes, last_id: SUBSCRIPTION_ID, waiting: HashMap::new() });
    tell(Event::Up).await;
    let (mut reader, mut writer) = stream.split();
    let writing = async {
        while let Some(bytes) = queued.recv().await {
            writer.write_all(&bytes).await?;
        }
        Err(FrameError::Closed)
    };
    let reading = async {
        loop {
            let answer: Answer<R::Reply> =
                stream::read(&mut reader, frame::MAX_REPLY_BYTES).await?;
            if answer.id == SUBSCRIPTION_ID {
                let refused = |failure: Failure| FrameError::Malformed(failure.message);
                tell(Event::Pushed(answer.into_result(1).map_err(refused)?)).await;
            } else if let Some(connection) = locked(shared).as_mut()
                && let Some(answered) = connection.waiting.remove(&answer.id)
            {
                let _ = answered.send(answer);
            }
        }
    };
    tokio::select! {
        ended = writing => ended,
        ended = reading => ended,
    }
}

impl<R: Request> Drop for Link<R> {
    /// Calls that wait fail, and do not hang.
    fn drop(&mut self) {
        locked(&self.connection).take();
    }
}
