//! The streams of screens, and the order of the keys that answer each one.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use holdfast_protocol::operations::Typed;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::unwind::locked;
use tokio::time::Instant;

use crate::web::error::ApiError;

/// More terminals than one person has in view. Each token has its own, so one device cannot lock another out.
const MAX_OPEN_OF_A_TOKEN: usize = 6;
/// With the board's streams, few enough to leave connections for actions.
const MAX_OPEN: usize = 16;
/// Streams that have ended are kept too, so that a page can ask what became of its last keys.
const MAX_KEPT: usize = 64;

pub struct Stream {
    pub id: String,
    pub token: String,
    pub session: SessionId,
    began: Instant,
    is_open: AtomicBool,
    /// The number of the last request to type, and what came of it.
    last: tokio::sync::Mutex<(u64, Typed)>,
}

/// A stream that takes keys until this is dropped.
pub struct Open(Arc<Stream>);

#[derive(Default)]
pub struct Streams(Mutex<VecDeque<Arc<Stream>>>);

impl Streams {
    pub fn open(&self, token: &str, session: SessionId) -> Result<Open, ApiError> {
        let mut all = locked(&self.0);
        let open = all.iter().filter(|stream| stream.is_open());
        let own = open.clone().filter(|stream| stream.token == token).count();
        for (count, limit) in [(own, MAX_OPEN_OF_A_TOKEN), (open.count(), MAX_OPEN)] {
            if count >= limit {
                let message = format!("{limit} terminals are in view, which is the limit");
                return Err(ApiError::unavailable(message));
            }
        }
        let ended = all.iter().position(|stream| !stream.is_open());
        if let Some(oldest) = ended.filter(|_| all.len() >= MAX_KEPT) {
            all.remove(oldest);
        }
        let stream = Arc::new(Stream {
            id: format!("{:016x}", holdfast_wire::new_ticket()),
            token: token.to_owned(),
            session,
            began: Instant::now(),
            is_open: true.into(),
            last: Default::default(),
        });
        all.push_back(stream.clone());
        Ok(Open(stream))
    }

    pub fn find(&self, token: &str, id: &str) -> Result<Arc<Stream>, Failure> {
        let found = locked(&self.0).iter().find(|it| it.id == id && it.token == token).cloned();
        found.ok_or_else(|| Failure::new(FailureKind::NotFound, "this server has no such stream"))
    }
}

fn stopped(failure: Failure) -> Typed {
    Typed { count: 0, failure: Some(failure) }
}

impl Stream {
    fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// The time on the stream's clock. Keys are dated by it, so a phone's own clock does not matter.
    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    /// A time on that clock, unless it is still to come.
    pub fn time_of(&self, age_ms: u64) -> Instant {
        self.began + Duration::from_millis(age_ms).min(self.age())
    }

    /// Types a request if it is the next in order. One that is repeated gets the same outcome again.
    pub async fn once(
        &self,
        number: u64,
        typing: impl Future<Output = Result<Typed, Failure>>,
    ) -> Typed {
        let mut last = self.last.lock().await;
        if number == last.0 && number > 0 {
            return last.1.clone();
        }
        if number != last.0 + 1 {
            return stopped(Failure::not_typed("the keys came out of order"));
        }
        // This stands if the caller hangs up meanwhile.
        *last = (number, stopped(Failure::failed("the connection broke")));
        last.1 = match self.is_open() {
            true => typing.await.unwrap_or_else(stopped),
            false => stopped(Failure::not_typed("the screen is no longer being watched")),
        };
        last.1.clone()
    }
}

impl Deref for Open {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.is_open.store(false, Ordering::Relaxed);
    }
}
