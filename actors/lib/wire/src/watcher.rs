//! What the watcher answers. Its callers are the publisher, and `report` on a full disk.

use holdfast_protocol::board::{Change, Health};
use holdfast_protocol::session::{Session, SessionId};
use serde::{Deserialize, Serialize};

use crate::publisher::{Action, Outcome};

/// A request to the watcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// The whole state, then every change.
    Subscribe,
    /// Answered once tmux has been listed afresh, and what that showed has been sent.
    Refresh,
    /// Does something with one session.
    Act { id: SessionId, action: Action },
    /// Does something that is about no single live session.
    Order { order: holdfast_protocol::order::Order },
    /// What the publisher has learnt from GitHub about one session.
    Tell { id: SessionId, news: PrNews },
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
    Refreshed,
    Reported,
    Changes {
        changes: Vec<Change>,
    },
    Acted {
        outcome: Outcome,
    },
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

/// Answered as an action is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PrNews {
    /// The address of its branch's pull request, for the model.
    Branch { url: Option<String> },
    /// Its pull request needs work, so the user should look at it.
    Flag { text: String },
    /// Queues a prompt that is typed only while the session is still responsible.
    Queue { id: String, text: String, duty: Duty },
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
