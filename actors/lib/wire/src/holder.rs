//! What the holder answers on its own socket. Apps use the [escrow socket](holdfast_protocol::escrow).

use holdfast_protocol::escrow::{EscrowId, Token};
use holdfast_protocol::words;
use serde::{Deserialize, Serialize};

/// A request from the user's commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    List,
    /// Ends the draining sessions with this id, or of this owner.
    Release {
        id: Option<EscrowId>,
        owner: Option<EscrowId>,
    },
    #[serde(other)]
    Unknown,
}

/// The holder's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    /// The sessions held, or those just released.
    Sessions { sessions: Vec<Escrowed> },
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

words! {
    /// Who reads a session's PTY.
    EscrowState {
        /// The holder.
        Draining = "draining",
        /// An app.
        #[default]
        #[serde(other)]
        Attached = "attached",
    }
}

/// One row of `escrow ls`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escrowed {
    pub id: EscrowId,
    pub owner: Option<EscrowId>,
    pub pid: u32,
    pub state: EscrowState,
    /// Whether its owner's last commit kept it; null before any commit.
    pub claimed: Option<bool>,
}

/// One process for good: a pid is reused, but not with the same start time.
pub type PidAndStart = (u32, u64);

/// What a new holder needs to go on with a session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spare {
    pub id: EscrowId,
    pub token: Token,
    pub owner: Option<EscrowId>,
    pub program: PidAndStart,
    /// The app that reads it, unless it is draining.
    pub app: Option<PidAndStart>,
    /// Whether that app was granted it, and may have missed the grant.
    #[serde(default)]
    pub lent: bool,
    /// When it began draining, on the system's monotonic clock.
    #[serde(default)]
    pub draining_since_ms: u64,
    pub claimed: Option<bool>,
}

/// A frame on the spares channel, which the supervisor opens.
///
/// The supervisor sends its spares and `End`; a holder that is already serving ignores them. The
/// holder then sends its own and `End`, and each change from there on. The supervisor confirms each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Transfer {
    /// The PTY master rides with this.
    Put {
        spare: Spare,
    },
    Remove {
        id: EscrowId,
    },
    End,
    Confirmed,
    #[serde(other)]
    Unknown,
}
