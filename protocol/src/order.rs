//! Requests that are about no single live session.

use serde::{Deserialize, Serialize};

use crate::history::{Placement, Query};
use crate::transcript::Part;
use crate::work::Start;

/// Something for a machine's service to do or to tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Order {
    /// Gives every prompt, or those of one session id, as `Outcome::Queue`.
    ListQueue { session: Option<String> },
    /// Takes a prompt back; gives `Outcome::Queued`.
    CancelPrompt { id: String },
    /// Queues a held or uncertain prompt again; gives `Outcome::Queued`.
    RetryPrompt { id: String },
    /// Gives conversations, newest first, as `Outcome::History`.
    History { query: Query },
    /// Gives part of a conversation as `Outcome::Transcript`. Here and below, `conversation` is an
    /// id, the unique start of one, or a pull request's reference.
    Read { conversation: String, part: Part },
    /// Opens a conversation again, unless it is live; gives `Outcome::Opened`. `allow_torn` takes
    /// a transcript that ends in half a line, and `make_worktree` makes a finished worktree again.
    Resume { conversation: String, placement: Placement, allow_torn: bool, make_worktree: bool },
    /// Starts an agent; gives `Outcome::Started`.
    Start { start: Box<Start> },
    /// Removes a worktree that `start` made and that has no session, given its name or its absolute
    /// path; gives `Outcome::Finished`.
    Finish { worktree: String, keep_branch: bool, dry_run: bool },
    /// Deletes what Holdfast has stored of a conversation; gives `Outcome::Text` with its id.
    Forget { conversation: String },
    /// Ends the notice that this session's conversation, or any, was cut off; gives `Outcome::Done`.
    DismissCutOff { session: Option<String> },
    /// Gives what a pull request needs as `Outcome::Feedback`. With `send`, that is also queued for
    /// the one session that is active on it.
    Feedback { reference: String, send: bool },
    /// Adds up what the agents have spent; gives `Outcome::Usage`.
    Usage { by: crate::usage::By, since: Option<jiff::Timestamp> },
    /// Gives what the latest `History` and `Usage` left out and still cannot be read, as `Outcome::Unreadable`.
    ListUnreadable,
    /// An order of a newer build.
    #[serde(other)]
    Unknown,
}
