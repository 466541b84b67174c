//! What the supervisor answers.

use holdfast_protocol::words;
use serde::{Deserialize, Serialize};

/// A request to the supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// How each role is doing.
    Status,
    /// Stops a role, and starts it at once from the supervisor's own program. For the holder this
    /// is unavailable until the supervisor has a spare of everything that it holds.
    Renew { role: String },
    #[serde(other)]
    Unknown,
}

/// The supervisor's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Status {
        roles: Vec<RoleStatus>,
        /// How many sessions the supervisor has a spare of that no holder has confirmed.
        #[serde(default)]
        sole_copies: usize,
    },
    /// The role has been told to stop.
    Renewing,
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

words! {
    /// Where a role is in its life.
    RoleState {
        /// Answering pings.
        Up = "up",
        /// Launched, and not answering yet.
        Starting = "starting",
        /// Not running.
        #[default]
        #[serde(other)]
        Down = "down",
    }
}

/// One row of `service status`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoleStatus {
    pub name: String,
    pub pid: Option<u32>,
    pub state: RoleState,
    /// How often this supervisor has started it again.
    pub restarts: u32,
    /// Why it last went down.
    pub last_error: Option<String>,
}
