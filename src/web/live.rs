//! One subscription to the board, shared out to every browser as server-sent events.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use holdfast_protocol::board::{Board, Change};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use super::access::Access;
use super::error::ApiError;
use super::row::row;
use crate::client::feed::{Feed, Update};

/// More tabs than one person has open. Each token has its own, so one device cannot lock another out.
const MAX_STREAMS_OF_A_TOKEN: usize = 32;
/// Few enough to leave connections for actions.
const MAX_STREAMS: usize = 96;
/// A reader that is further behind gets the whole state in place of what it missed.
const MAX_BACKLOG_EVENTS: usize = 256;
/// Lets the page tell a quiet board from a dead connection. See `SILENCE_MS` in `page/api.js`.
const PING_PERIOD: Duration = Duration::from_secs(5);

pub struct Live {
    /// `None` while the service is away. Events are sent under this lock, so that a new stream
    /// neither misses nor repeats one.
    board: Mutex<Option<Board>>,
    events: broadcast::Sender<Bytes>,
    /// The token of each open stream.
    streams: Mutex<Vec<Weak<str>>>,
}

impl Live {
    /// Follows the feed on a thread of its own. A state that it already has is taken at once.
    pub fn follow(mut feed: Feed) -> Arc<Live> {
        let live = Arc::new(Live {
            board: Mutex::new(None),
            events: broadcast::Sender::new(MAX_BACKLOG_EVENTS),
            streams: Mutex::default(),
        });
        feed.next_before(Some(Instant::now())).into_iter().for_each(|update| live.publish(update));
        let follower = Arc::clone(&live);
        std::thread::spawn(move || feed.for_each(|update| follower.publish(update)));
        live
    }

    /// Looks at the board, unless the service is away.
    pub fn read<T>(&self, look: impl FnOnce(&Board) -> T) -> Result<T, ApiError> {
        let away = "the service is not running; `holdfast service start` starts it";
        self.lock().as_ref().map(look).ok_or_else(|| ApiError::unavailable(away))
    }

    /// The whole state and then each change, for as long as `access` admits the reader's token.
    pub fn stream(self: Arc<Self>, token: &str, access: Access) -> Result<Body, ApiError> {
        let token = self.count_stream(token)?;
        let events = futures_util::stream::unfold(
            (self, None, access, token),
            |(live, mut receiver, access, token)| async move {
                let event = Ok::<_, Infallible>(live.next(&mut receiver).await);
                access.admits(&token).then_some((event, (live, receiver, access, token)))
            },
        );
        Ok(Body::from_stream(events))
    }

    /// The stream is counted until the token that this gives back is dropped.
    fn count_stream(&self, token: &str) -> Result<Arc<str>, ApiError> {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        streams.retain(|open| open.strong_count() > 0);
        let own = streams.iter().filter_map(Weak::upgrade).filter(|open| **open == *token).count();
        for (open, limit) in [(own, MAX_STREAMS_OF_A_TOKEN), (streams.len(), MAX_STREAMS)] {
            if open >= limit {
                let message = format!("{limit} streams are open, which is the limit");
                return Err(ApiError::unavailable(message));
            }
        }
        let token = Arc::from(token);
        streams.push(Arc::downgrade(&token));
        Ok(token)
    }

    async fn next(&self, receiver: &mut Option<broadcast::Receiver<Bytes>>) -> Bytes {
        if let Some(receiver) = receiver {
            match tokio::time::timeout(PING_PERIOD, receiver.recv()).await {
                Ok(Ok(event)) => return event,
                Ok(Err(RecvError::Lagged(_) | RecvError::Closed)) => {}
                Err(_) => return frame(&json!({"type": "ping"})),
            }
        }
        let board = self.lock();
        *receiver = Some(self.events.subscribe());
        frame(&whole(board.as_ref()))
    }

    fn publish(&self, update: Update) {
        let mut board = self.lock();
        let event = match update {
            Update::State(state) => whole(Some(board.insert(state))),
            Update::Lost => {
                *board = None;
                whole(None)
            }
            Update::Changed { revision, change } => {
                let Some(board) = board.as_mut() else { return };
                let mut event = json!(change);
                super::notices::add(&mut event);
                if let Change::Session { session } = &change {
                    event["session"] = row(session);
                }
                event["epoch"] = json!(board.epoch);
                event["revision"] = json!(revision);
                board.apply(revision, change);
                event
            }
        };
        // This fails only when nobody listens.
        let _ = self.events.send(frame(&event));
    }

    fn lock(&self) -> MutexGuard<'_, Option<Board>> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The published state, with what the page would otherwise have to work out for itself.
pub fn state(board: &Board) -> Value {
    let mut state = json!(board);
    super::notices::add(&mut state);
    state["sessions"] = board.sessions.iter().map(row).collect();
    // Ages are counted on this machine's clock, whatever a phone's says.
    state["now"] = json!(Timestamp::now());
    state
}

fn whole(board: Option<&Board>) -> Value {
    let Some(board) = board else { return json!({"type": "disconnected"}) };
    let mut event = state(board);
    event["type"] = json!("state");
    event
}

/// Compact JSON has no line break, so no text can end its event early.
fn frame(event: &Value) -> Bytes {
    format!("data: {event}\n\n").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reader_that_falls_behind_gets_the_whole_state_again() {
        let live = Live {
            board: Mutex::new(Some(Board::default())),
            events: broadcast::Sender::new(2),
            streams: Mutex::default(),
        };
        let mut receiver = None;
        let mut next = async || {
            let event = live.next(&mut receiver).await;
            let event: Value = serde_json::from_slice(&event["data: ".len()..]).unwrap();
            format!("{} {}", event["type"].as_str().unwrap(), event["revision"])
        };
        let change = |revision| {
            live.publish(Update::Changed {
                revision,
                change: Change::Session { session: Box::default() },
            });
        };
        assert_eq!(next().await, "state 0");
        (1..=5).for_each(change);
        assert_eq!(next().await, "state 5");
        change(6);
        assert_eq!(next().await, "session 6");
    }
}
