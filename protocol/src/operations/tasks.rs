//! Operations on tasks and their pull requests.

use serde::{Deserialize, Serialize};

use crate::prs::Feedback;
use crate::queue::QueuedPrompt;
use crate::session::SessionId;

/// A session that has been started, its folder and its branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Started {
    pub session: SessionId,
    pub cwd: String,
    pub branch: Option<String>,
}

/// Gives what its checkout has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShowDiff {
    pub scope: crate::work::DiffScope,
}

/// Ends it, and removes the worktree that was made for it. With `dry_run` it is only checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finish {
    #[serde(default)]
    pub keep_branch: bool,
    #[serde(default)]
    pub dry_run: bool,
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
