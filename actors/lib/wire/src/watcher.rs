//! What the watcher answers. Its callers are the publisher, and `report` on a full disk.

use holdfast_protocol::Failure;
use holdfast_protocol::board::{Change, Health};
use holdfast_protocol::operations::{MachineOperation, QueuePrompt, SessionOperation, Ticket};
use holdfast_protocol::session::{Session, SessionId};
use serde::{Deserialize, Serialize};

/// A request to the watcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// The whole state, then every change.
    Subscribe,
    /// Answered once tmux has been listed afresh, and what that showed has been sent.
    Refresh,
    /// Does something with one session.
    Run { id: SessionId, operation: SessionOperation, ticket: Option<Ticket> },
    /// Does something that is about no single live session.
    RunHere { operation: Box<MachineOperation> },
    /// What the publisher has learnt from GitHub about one session.
    Tell { id: SessionId, news: PrNews },
    /// Queues feedback, which is typed only while the session is still responsible. It is answered as the operation is.
    QueueFeedback { id: SessionId, prompt: QueuePrompt, duty: Duty },
    /// A report about the process (pid, start time) that could not be saved as a file. `report` is
    /// its JSON; none takes back all that was reported.
    Report { process: (u32, u64), announces: bool, report: Option<String> },
    #[serde(other)]
    Unknown,
}

/// The watcher's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    State {
        health: Health,
        sessions: Vec<Session>,
    },
    Reported,
    Changes {
        changes: Vec<Change>,
    },
    /// An operation's encoded reply.
    Ran {
        reply: serde_json::Value,
    },
    #[serde(other)]
    Unknown,
}

impl Reply {
    /// The encoded reply to an operation.
    pub fn into_ran(self) -> Result<serde_json::Value, Failure> {
        match self {
            Reply::Ran { reply } => Ok(reply),
            _ => Err(Failure::unexpected_reply()),
        }
    }
}

impl crate::Request for Request {
    type Reply = Reply;
}

/// What GitHub says about a session's pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PrNews {
    /// The address of its branch's pull request, for the model.
    Branch { url: Option<String> },
    /// Its pull request needs work, so the user should look at it.
    Flag { text: String },
}

/// What a session must be responsible for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Duty {
    /// The pull request's address. The session must be the only one that is active on it.
    pub url: String,
    /// The branch that its checkout must still be on.
    pub branch: Option<String>,
}
