//! What the end of a task has cleared away.

use serde::{Deserialize, Serialize};

/// What `finish` has done, or would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finished {
    /// The worktree that is removed.
    pub worktree: Option<String>,
    /// The branch that is deleted.
    pub branch: Option<String>,
    /// The tasks that build on its branch, which therefore stays.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub branch_kept_for: Vec<String>,
    /// The ignored files and folders that are moved aside.
    pub ignored: Vec<String>,
    /// The folder that has them for seven days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    /// The refs that are made for commits which a detached `HEAD` left behind.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saved_refs: Vec<String>,
    /// The processes in the worktree that are ended, each as its name, its pid and its ports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stopped: Vec<String>,
    /// Why the teardown command failed, if it did and the worktree was removed all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teardown_failure: Option<String>,
}
