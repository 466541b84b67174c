//! What the terminal role's actor is told.

use std::sync::Arc;

use holdfast_os::ProcessId;
use holdfast_protocol::Failure;
use holdfast_protocol::escrow::EscrowId;
use holdfast_runtime::link::{Incoming, Responder, Served};
use holdfast_wire::terminal::{Exit, Request};
use tokio::sync::oneshot;

use crate::session::Session;

pub enum Message {
    /// Find the holder, and take back what is draining.
    Launch,
    Call(Incoming<Request>),
    Attaching {
        id: EscrowId,
        /// The device number of the client's terminal.
        device: u64,
        process: ProcessId,
        reply: oneshot::Sender<Result<Arc<Session>, Failure>>,
    },
    AudienceChanged(EscrowId),
    SignsChanged(EscrowId),
    Printed(EscrowId),
    /// A child of this process has stopped.
    ChildStopped,
    /// With the last lines of its output.
    Exited(EscrowId, Exit, String),
    /// Every job of a session that the user asked to kill has ended.
    Killed(EscrowId, Exit, Responder<Request>),
    /// Take the sessions that have ended out of the snapshot.
    RemoveEnded,
    /// No session has ended for a while, so the machine was not shutting down.
    ForgetEndings,
    /// Retry a pending save or claim, and count the draining sessions again.
    Upkeep,
}

impl Served for Message {
    type Request = Request;

    fn call(incoming: Incoming<Request>) -> Message {
        Message::Call(incoming)
    }
}
