//! What waits to be written to each caller, within one limit for all subscribers together.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use tokio::net::unix::WriteHalf;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use crate::unwind::locked;

/// Writes that may wait for one connection. A subscriber that needs more is disconnected.
const MAX_QUEUED_WRITES: usize = 512;
/// What may wait for all of a process's subscribers together: dozens of boards of 300 sessions.
/// Past it, those that have left a message unread for longest are disconnected.
const MAX_PUSHED_BYTES: usize = 16 << 20;
/// Pushed messages wait in pieces of this size. musl's allocator keeps freed memory for each size of
/// buffer, so whole messages of many sizes would take twice the limit.
const PIECE_BYTES: usize = 16 << 10;

static PUSHED_BYTES: AtomicUsize = AtomicUsize::new(0);
static SUBSCRIBERS: Mutex<Vec<Weak<Outbox>>> = Mutex::new(Vec::new());

/// Encoded messages. Subscribers that get the same ones share them, and they count once.
pub struct Frames {
    pieces: Vec<Box<[u8]>>,
    length: usize,
    is_pushed: bool,
}

impl Frames {
    pub fn reply(bytes: Vec<u8>) -> Arc<Frames> {
        Arc::new(Frames { length: bytes.len(), pieces: vec![bytes.into()], is_pushed: false })
    }

    pub fn pushed(bytes: Vec<u8>) -> Arc<Frames> {
        PUSHED_BYTES.fetch_add(bytes.len(), Relaxed);
        let pieces = bytes.chunks(PIECE_BYTES).map(Box::from).collect();
        Arc::new(Frames { length: bytes.len(), pieces, is_pushed: true })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        if self.is_pushed {
            PUSHED_BYTES.fetch_sub(self.length, Relaxed);
        }
    }
}

struct Write {
    frames: Arc<Frames>,
    sent_bytes: usize,
    queued: Instant,
    /// The call's place among those in flight, which it keeps until its answer has gone.
    _call: Option<OwnedSemaphorePermit>,
}

/// One connection's unsent messages.
pub struct Outbox {
    /// `None` once the connection is closed.
    writes: Mutex<Option<VecDeque<Write>>>,
    filled: Notify,
    closed: Notify,
}

impl Outbox {
    pub fn new() -> Arc<Outbox> {
        let writes = Mutex::new(Some(VecDeque::new()));
        Arc::new(Outbox { writes, filled: Notify::new(), closed: Notify::new() })
    }

    /// Makes this one of the connections that may be closed to keep within the common limit.
    pub fn subscribe(self: &Arc<Outbox>) {
        let mut subscribers = locked(&SUBSCRIBERS);
        subscribers.retain(|outbox| outbox.upgrade().is_some_and(|outbox| outbox.is_open()));
        subscribers.push(Arc::downgrade(self));
    }

    pub fn is_open(&self) -> bool {
        locked(&self.writes).is_some()
    }

    /// Frees what is unsent at once, and has the connection hang up.
    pub fn close(&self) {
        locked(&self.writes).take();
        self.closed.notify_waiters();
    }

    pub async fn closed(&self) {
        let closing = self.closed.notified();
        if self.is_open() {
            closing.await;
        }
    }

    /// Queues a write, and says whether the connection is still open.
    pub fn queue(&self, frames: &Arc<Frames>, call: Option<OwnedSemaphorePermit>) -> bool {
        let is_full = locked(&self.writes).as_mut().is_some_and(|writes| {
            let (frames, queued) = (frames.clone(), Instant::now());
            writes.push_back(Write { frames, sent_bytes: 0, queued, _call: call });
            writes.len() > MAX_QUEUED_WRITES
        });
        self.filled.notify_one();
        if is_full {
            tracing::warn!("dropped a caller that left {MAX_QUEUED_WRITES} messages unread");
            self.close();
        }
        if frames.is_pushed {
            make_room_for(frames);
        }
        self.is_open()
    }

    /// Writes whatever is queued, until that fails.
    pub async fn send_to(&self, writer: WriteHalf<'_>) -> io::Result<()> {
        loop {
            if locked(&self.writes).as_ref().is_none_or(VecDeque::is_empty) {
                self.filled.notified().await;
                continue;
            }
            writer.writable().await?;
            match self.send_some(&writer) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
    }

    fn send_some(&self, writer: &WriteHalf<'_>) -> io::Result<()> {
        if let Some(writes) = locked(&self.writes).as_mut()
            && let Some(write) = writes.front_mut()
        {
            let mut pieces: Vec<_> =
                write.frames.pieces.iter().map(|it| IoSlice::new(it)).collect();
            let mut unsent = &mut pieces[..];
            IoSlice::advance_slices(&mut unsent, write.sent_bytes);
            write.sent_bytes += writer.try_write_vectored(unsent)?;
            if write.sent_bytes == write.frames.length {
                writes.pop_front();
            }
        }
        Ok(())
    }

    /// Since when something other than `newest` has been waiting.
    fn behind_since(&self, newest: &Arc<Frames>) -> Option<Instant> {
        let writes = locked(&self.writes);
        let oldest = writes.as_ref()?.front()?;
        (!Arc::ptr_eq(&oldest.frames, newest)).then_some(oldest.queued)
    }
}

fn make_room_for(newest: &Arc<Frames>) {
    if PUSHED_BYTES.load(Relaxed) <= MAX_PUSHED_BYTES {
        return;
    }
    let mut behind: Vec<_> = locked(&SUBSCRIBERS)
        .iter()
        .filter_map(Weak::upgrade)
        .filter_map(|outbox| Some((outbox.behind_since(newest)?, outbox)))
        .collect();
    behind.sort_by_key(|(since, _)| *since);
    for (_, outbox) in behind.iter().take_while(|_| PUSHED_BYTES.load(Relaxed) > MAX_PUSHED_BYTES) {
        tracing::warn!("dropped the slowest subscriber: {MAX_PUSHED_BYTES} bytes are unread");
        outbox.close();
    }
}
