//! Writing the log straight to a client's terminal, which spares waking the client.
//!
//! The bytes are sent from a descriptor of the log that the client holds too. The system moves its
//! position with each byte written, so the client knows the last byte shown whenever this role dies.

use std::fs::File;
use std::io::{ErrorKind, Seek};
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use holdfast_runtime::link::descriptors;
use holdfast_wire::terminal::ToClient;
use tokio::net::UnixStream;
use tokio::sync::Notify;

use super::ownership::Ownership;
use crate::session::Session;

/// More than a terminal takes at once.
const MAX_WRITE_BYTES: u64 = 64 << 10;

pub struct Direct<'a> {
    session: &'a Session,
    ownership: &'a Ownership,
    /// Told when the client says that it has drawn all that it was sent.
    drawn: &'a Notify,
    pub terminal: Arc<OwnedFd>,
    /// The file that the client has been given, and the offsets in it. `None` while the output goes
    /// through the client.
    source: Option<(File, Range<u64>)>,
}

pub enum Written {
    UpTo(u64),
    /// The terminal has no room.
    Blocked,
    /// The next bytes must go through the client.
    NotNow,
    /// The terminal cannot be written to in this way.
    Never,
}

impl<'a> Direct<'a> {
    pub fn new(
        session: &'a Session,
        ownership: &'a Ownership,
        drawn: &'a Notify,
        terminal: Arc<OwnedFd>,
    ) -> Self {
        Direct { session, ownership, drawn, terminal, source: None }
    }

    /// Notes that output is going through the client.
    pub fn pause(&mut self) {
        self.source = None;
    }

    /// Writes some of the output after `offset`, which is what the terminal shows.
    pub async fn write(&mut self, stream: &UnixStream, offset: u64) -> anyhow::Result<Written> {
        if !self.ownership.allows_writing() {
            return Ok(Written::NotNow);
        }
        let Some(range) = self.range_at(offset) else { return Ok(Written::NotNow) };
        let Some((file, known)) =
            self.source.as_mut().filter(|(_, known)| known.start == range.start)
        else {
            return self.share(stream, range, offset).await;
        };
        *known = range;
        let count = (known.end - offset).min(MAX_WRITE_BYTES) as usize;
        Ok(match holdfast_os::send_file(&self.terminal, file, count) {
            Ok(count @ 1..) => Written::UpTo(offset + count as u64),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Written::Blocked,
            Err(error) if error.kind() == ErrorKind::Interrupted => Written::UpTo(offset),
            Ok(0) | Err(_) => Written::Never,
        })
    }

    fn range_at(&self, offset: u64) -> Option<Range<u64>> {
        let known = self.source.as_ref().map(|(_, range)| range.clone());
        known
            .filter(|range| range.contains(&offset))
            .or_else(|| self.session.log.lock().stored_range(offset))
    }

    /// Gives the client the file that holds `offset`. It writes nothing, since it may have waited.
    async fn share(
        &mut self,
        stream: &UnixStream,
        range: Range<u64>,
        offset: u64,
    ) -> anyhow::Result<Written> {
        let Ok(mut file) = self.session.log.lock().open_at(&range, offset) else {
            return Ok(Written::NotNow);
        };
        let wants_answer = self.source.is_none();
        let frame = ToClient::Direct { offset, position: file.stream_position()?, wants_answer };
        descriptors::write(stream, &frame, Some(file.as_fd())).await?;
        if wants_answer {
            self.drawn.notified().await;
        }
        self.source = Some((file, range));
        Ok(Written::UpTo(offset))
    }
}
