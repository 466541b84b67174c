//! Operations on conversations, live or ended.
//!
//! A `conversation` is an id, the unique start of one, or a pull request's reference.

use serde::{Deserialize, Serialize};

use crate::history::{Conversation, Placement};
use crate::transcript::Part;
use crate::usage::By;

/// Conversations, newest first, and where to go on if the search has not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub conversations: Vec<Conversation>,
    pub next: Option<u32>,
}

/// Gives part of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadConversation {
    pub conversation: String,
    pub part: Part,
}

/// Opens a conversation again, unless it is live, and gives its session. `allow_torn` takes a
/// transcript that ends in half a line, and `make_worktree` makes a finished worktree again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub conversation: String,
    pub placement: Placement,
    pub allow_torn: bool,
    pub make_worktree: bool,
}

/// Deletes what Holdfast has stored of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forget {
    pub conversation: String,
}

/// The conversation's whole id. `kept` describes what of its text is still needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forgotten {
    pub conversation: String,
    pub kept: Vec<String>,
}

/// Ends the notice that this session's conversation, or any, was cut off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DismissCutOff {
    pub session: Option<String>,
}

/// Adds up what the agents have spent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountUsage {
    pub by: By,
    pub since: Option<jiff::Timestamp>,
}

/// Gives what the latest search and count left out, and still cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListUnreadable;
