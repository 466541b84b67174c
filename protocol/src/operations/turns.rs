//! Operations on a session's turns, and on the review of its changes.
//!
//! A `checkpoint` comes from a diff, and says which version of the files the user has seen. With
//! none, that is the files as they are now.

use serde::{Deserialize, Serialize};

/// Gives its turns in the checkout that it is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListTurns;

/// Takes back its last turn, or all from `turn` on. With `redo`, takes back the last undo.
/// With `expected`, it is refused unless it is about exactly those turns, as a dry run gave them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    pub turn: Option<u32>,
    pub redo: bool,
    pub dry_run: bool,
    pub expected: Option<Vec<u32>>,
}

/// Gives its comments, each at the line that it has in `checkpoint`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShowReview {
    pub checkpoint: Option<u64>,
}

/// Keeps a draft comment, in place of the draft that `replaces` names. `path` starts at the top of
/// the checkout, or is absolute. `quote` is the line as a diff shows it, with its `+` or `-`. It is
/// needed for a removed line, whose number is that in the old file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddComment {
    pub path: String,
    pub line: u32,
    pub text: String,
    pub quote: Option<String>,
    pub checkpoint: Option<u64>,
    pub replaces: Option<String>,
}

/// Deletes a comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeleteComment {
    pub id: String,
}

/// Marks the changes up to `checkpoint` as reviewed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MarkReviewed {
    pub checkpoint: Option<u64>,
}

/// Queues the drafts as one prompt, and marks the changes as reviewed. With no draft it does neither.
/// `only` names the drafts to send, and `text` is the prompt if the user has edited it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SendReview {
    pub checkpoint: Option<u64>,
    pub only: Option<Vec<String>>,
    pub text: Option<String>,
}

/// Keeps these comments and sends them at once, as the prompt `id`. A known id adds nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SendComments {
    pub comments: Vec<AddComment>,
    pub id: String,
}
