//! A checkout, as a row shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::word_enums::words;

words! {
    /// How a checkout stands with its base.
    GitState {
        /// The base has commits that it lacks, and the two would merge.
        Behind = "behind",
        /// Its changes, committed or not, would not merge with the base.
        Conflicts = "conflicts",
        /// A rebase or a merge has stopped in it.
        InProgress = "in_progress",
        /// The base has all of its changes.
        Merged = "merged",
        /// It has all that the base has.
        #[default]
        #[serde(other)]
        Clean = "clean",
    }
}

/// What git says of a session's checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Git {
    /// Its branch, unless `HEAD` is detached.
    pub branch: Option<String>,
    /// What it is compared with. With none, that is its own last commit.
    pub base: Option<String>,
    /// How it stands with that base.
    pub state: GitState,
    /// The first of the files in which it conflicts with that base.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    /// Whether it is a worktree that `start` made, which can be updated and landed.
    pub task: bool,
    /// Whether it is a linked worktree.
    pub worktree: bool,
    /// Its commits that the base lacks.
    pub ahead: u32,
    /// The base's commits that it lacks.
    pub behind: u32,
    /// Files changed since it left its base, whether committed, staged, unstaged or untracked.
    pub files: u32,
    /// Lines added to them.
    pub insertions: u32,
    /// Lines taken from them.
    pub deletions: u32,
    /// The open pull request whose head is its branch.
    pub pr: Option<crate::prs::standing::BranchPr>,
    /// The `host/owner/name` of its remotes.
    pub remotes: Vec<String>,
    /// The ref on a remote that its branch follows, such as `refs/heads/fix`.
    pub upstream: Option<String>,
}
