//! What every role answers on its control channel.

use serde::{Deserialize, Serialize};

/// An order from the supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// Answered once every actor of the role has taken a turn.
    Ping,
    /// Read the settings again.
    Reload,
    /// Finish what is in hand and exit.
    Stop,
    #[serde(other)]
    Unknown,
}

/// A role's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}
