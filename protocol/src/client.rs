//! A blocking connection to one role.

use std::io;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::failure::Failure;
use crate::frame::FrameError;
use crate::hello::{Channel, Hello};
use crate::home::Home;
use crate::messages::{Answer, Call, Request};
use crate::role::Role;
use crate::{frame, socket};

/// Longer than the supervisor takes to replace a hung role, so that a caller sees the close.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// Why a call gave no reply.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// Nothing listens on the role's socket. The request was not sent.
    #[error("cannot reach the {0}: {1}")]
    Unreachable(Role, io::Error),
    /// The role said nothing within the timeout.
    #[error("the {0} did not answer in time")]
    TimedOut(Role),
    /// The connection broke. The request may or may not have been carried out.
    #[error("lost the {0}: {1}")]
    Lost(Role, FrameError),
    /// The role answered that it did not carry out the request.
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// A connection on which one request is made at a time.
#[derive(Debug)]
pub struct Client {
    stream: UnixStream,
    role: Role,
    peer: Option<Hello>,
    last_id: u64,
    /// The version that the last request needs.
    needed_protocol: u32,
}

impl Client {
    /// Connects to a running role. It starts nothing.
    pub fn connect(home: &Home, role: Role) -> Result<Client, ClientError> {
        Client::open(home, role, Channel::Calls)
    }

    /// Connects on a chosen channel.
    pub fn open(home: &Home, role: Role, channel: Channel) -> Result<Client, ClientError> {
        let unreachable = |error| ClientError::Unreachable(role, error);
        let mut stream = socket::connect(&home.socket(role)).map_err(unreachable)?;
        stream.set_read_timeout(Some(DEFAULT_TIMEOUT)).map_err(unreachable)?;
        stream.set_write_timeout(Some(DEFAULT_TIMEOUT)).map_err(unreachable)?;
        frame::write(&mut stream, &Hello::new(channel))
            .map_err(|error| unreachable(io::Error::other(error)))?;
        Ok(Client { stream, role, peer: None, last_id: 0, needed_protocol: 1 })
    }

    /// Sets how long to wait for a reply; `None` waits for ever. After a timeout, reconnect.
    pub fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        // The system reads a timeout of zero as none.
        self.stream.set_read_timeout(timeout.map(|time| time.max(Duration::from_millis(1))))
    }

    /// Sends a request and returns its first reply.
    pub fn call<R: Request>(&mut self, request: &R) -> Result<R::Reply, ClientError> {
        (self.last_id, self.needed_protocol) = (self.last_id + 1, request.protocol());
        let bytes = frame::encode(&Call::new(self.last_id, request)).map_err(Failure::failed)?;
        if bytes.len() > frame::MAX_REQUEST_BYTES {
            let limit = frame::MAX_REQUEST_BYTES;
            return Err(Failure::failed(FrameError::TooLong { length: bytes.len(), limit }).into());
        }
        let sent = self.stream.write_all(&bytes);
        // A role that hung up over our version has still said why.
        self.greet()?;
        sent.map_err(|error| self.broken(error.into()))?;
        self.next_reply::<R>()
    }

    /// Waits for a further reply to the last request, for those that have many.
    pub fn next_reply<R: Request>(&mut self) -> Result<R::Reply, ClientError> {
        loop {
            let answer: Answer<R::Reply> = frame::read(&mut self.stream, frame::MAX_REPLY_BYTES)
                .map_err(|error| self.broken(error))?;
            if answer.id == self.last_id {
                return Ok(answer.into_result(self.needed_protocol)?);
            }
        }
    }

    /// What the role said of itself, once it has answered anything.
    pub fn peer(&self) -> Option<&Hello> {
        self.peer.as_ref()
    }

    fn greet(&mut self) -> Result<(), ClientError> {
        if self.peer.is_none() {
            let hello: Hello = frame::read(&mut self.stream, frame::MAX_HELLO_BYTES)
                .map_err(|error| self.broken(error))?;
            hello.check()?;
            self.peer = Some(hello);
        }
        Ok(())
    }

    fn broken(&self, error: FrameError) -> ClientError {
        use io::ErrorKind::{TimedOut, WouldBlock};
        match error {
            FrameError::Io(error) if matches!(error.kind(), WouldBlock | TimedOut) => {
                ClientError::TimedOut(self.role)
            }
            other => ClientError::Lost(self.role, other),
        }
    }
}
