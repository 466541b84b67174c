//! What clients ask of the publisher.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::board::{Board, Change};
use crate::messages;
use crate::operations::{MachineOperation, SessionOperation, Ticket};
use crate::session::Session;

/// A client's request. `session` is an id, a name or a pane id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// One [`Reply::State`]. `all` adds tmux panes with no agent, and `history` removed PRs.
    List {
        #[serde(default)]
        all: bool,
        #[serde(default)]
        history: bool,
    },
    /// A [`Reply::State`], then a [`Reply::Changed`] for each change. A subscriber that falls
    /// far behind is disconnected, and gets the whole state when it subscribes again.
    Subscribe {
        #[serde(default)]
        all: bool,
        #[serde(default)]
        history: bool,
    },
    /// One [`Reply::Session`].
    Find { session: String },
    /// As [`Request::Find`], for a session that is to be typed into.
    FindTarget { session: String },
    /// One [`Reply::Ran`]. An operation that types needs a ticket.
    Run { session: String, operation: SessionOperation, ticket: Option<Ticket> },
    /// One [`Reply::Ran`], from this machine or from the one that is named.
    RunOn { machine: Option<String>, operation: Box<MachineOperation> },
    /// A request of a newer build.
    #[serde(other)]
    Unknown,
}

/// The publisher's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// The whole board.
    State(Board),
    /// One change to it.
    Changed { revision: u64, change: Change },
    /// The session that was named.
    Session { session: Box<Session> },
    /// What an operation came to, and its session as it was when the operation began.
    Ran { session: Option<Box<Session>>, reply: Value },
    /// A reply of a newer build.
    #[serde(other)]
    Unknown,
}

impl messages::Request for Request {
    type Reply = Reply;

    fn protocol(&self) -> u32 {
        if matches!(self, Request::Run { .. } | Request::RunOn { .. }) { 2 } else { 1 }
    }
}
