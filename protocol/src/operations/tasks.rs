//! Operations on tasks and their pull requests.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::history::Placement;
use crate::prs::Feedback;
use crate::queue::QueuedPrompt;
use crate::session::SessionId;

/// A session that has been started, its folder and its branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Started {
    pub session: SessionId,
    pub cwd: String,
    pub branch: Option<String>,
    /// What the new task lacks of the one that it builds on or copies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Gives what its checkout has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShowDiff {
    pub scope: crate::work::DiffScope,
}

/// Ends it, and removes the worktree that was made for it. With `dry_run` it is only checked.
/// `stop` also ends the processes that would be left in the worktree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub keep_branch: bool,
    pub dry_run: bool,
    pub stop: bool,
}

/// Ends its agent, and has this kind of agent carry on in the same checkout, with a brief and then
/// `prompt`. The same kind of agent takes the conversation itself into a held session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HandOff {
    pub agent: String,
    pub prompt: Option<String>,
    pub placement: Option<Placement>,
    /// As in [`Start`](crate::work::Start).
    pub environment: Vec<(OsString, OsString)>,
    pub assistant: Option<u32>,
}

/// The agents that had a session before and after, and the pull requests that went with it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HandedOff {
    pub from: Option<String>,
    pub agent: String,
    pub prs: Vec<String>,
}

/// The same for a worktree that has no session, given its name or its absolute path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishWorktree {
    pub worktree: String,
    pub finish: Finish,
}

/// Gives what a pull request needs. With `send`, that is queued for the one session that is active on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GetFeedback {
    pub pr: String,
    #[serde(default)]
    pub send: bool,
}

/// What a pull request needs, and the prompt that was queued about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeedbackSent {
    pub feedback: Feedback,
    pub prompt: Option<QueuedPrompt>,
}
