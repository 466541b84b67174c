//! Comments on a session's changes.

use serde::{Deserialize, Serialize};

use crate::queue::QueuedPrompt;
use crate::word_enums::words;

/// The most comments that a session keeps. The oldest that have been sent make room.
pub const MAX_COMMENTS: usize = 500;
/// The longest comment.
pub const MAX_COMMENT_BYTES: usize = 16 << 10;

words! {
    /// How far a comment has come.
    CommentState {
        /// The agent has not been given it.
        #[default]
        Draft = "draft",
        /// It has been queued for the agent, and its line is as it was.
        Sent = "sent",
        /// Its line has changed or gone.
        #[serde(other)]
        Changed = "changed",
    }
}

/// A comment on one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    /// Unique within its session.
    pub id: String,
    /// The file's path in the checkout.
    pub path: String,
    /// Where its line is now, or where that used to be.
    pub line: u32,
    /// What the user wrote.
    pub text: String,
    /// How far it has come.
    pub state: CommentState,
    /// Whether it has been queued for the agent. A draft's line can change too.
    pub sent: bool,
    /// Its line, as that was when it was written.
    pub quote: String,
    /// Whether it is about a line that the changes removed. `line` is then in the old file.
    pub removed: bool,
}

/// A session's comments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// In the order in which they were written.
    pub comments: Vec<Comment>,
    /// The prompt that the drafts would be sent as, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Whether files have changed since the checkpoint that was asked about.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

/// The end of a round of review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reviewed {
    /// How many comments were sent.
    pub sent: u32,
    /// The prompt that has them.
    pub prompt: Option<QueuedPrompt>,
    /// Whether the changes were marked as reviewed.
    pub marked: bool,
}
