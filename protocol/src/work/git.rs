//! A checkout, as a row shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What git says of a session's checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Git {
    /// Its branch, unless `HEAD` is detached.
    pub branch: Option<String>,
    /// What it is compared with. With none, that is its own last commit.
    pub base: Option<String>,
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
