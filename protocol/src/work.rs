//! Work in git checkouts: starting it, what it has changed, and finishing it.

mod choices;
mod finished;
pub(crate) mod git;
mod landing;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::choices::*;
pub use self::finished::Finished;
pub use self::git::{Git, GitState};
pub use self::landing::*;
use crate::history::Placement;
use crate::session::SessionId;

/// For how many days a finished worktree's ignored files are kept.
pub const KEPT_DAYS: u64 = 7;

/// Which of a checkout's changes to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffScope {
    /// All since it left its base.
    #[default]
    All,
    /// Those since the session's last review. With no review, all.
    Unreviewed,
    /// Those of the session's latest turn.
    LastTurn,
    /// Those of the turn with this number.
    Turn(u32),
}

/// What a checkout has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    /// The totals.
    pub git: Git,
    /// Each file, in the order of their paths.
    pub files: Vec<FileDiff>,
    /// Whether some patches were left out for their size.
    pub cut: bool,
    /// What it shows. The latest turn is given by its number.
    pub scope: Option<DiffScope>,
    /// The checkpoint whose files are the new side, unless checkpoints are off.
    pub checkpoint: Option<u64>,
    /// The turn that it shows, if it shows one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<crate::turns::Turn>,
}

/// One changed file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileDiff {
    /// Its path in the checkout.
    pub path: String,
    /// The path that it had, if it was renamed.
    pub old_path: Option<String>,
    /// Lines added.
    pub insertions: u32,
    /// Lines taken out.
    pub deletions: u32,
    /// Whether it has no lines to count, or is too large to compare.
    pub binary: bool,
    /// Its part of git's output. Unlike other text it is not cleaned, so that it can be applied.
    pub patch: String,
}

/// What to start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    /// The first prompt, which the queue lists until the agent has it.
    pub prompt: Option<String>,
    /// The ids of the stored pictures that go with that prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<String>,
    /// The agent's word, such as `codex`.
    pub agent: Option<String>,
    /// Further arguments for the agent.
    pub arguments: Vec<String>,
    /// The name of the session, and of its worktree.
    pub name: Option<String>,
    /// A path that is absolute, or starts with `~`. Spaces around it count only if such a folder exists.
    pub folder: PathBuf,
    /// Whether to make a worktree of the folder's repository.
    pub worktree: bool,
    /// The worktree's branch, which is made unless it exists.
    pub branch: Option<String>,
    /// Where a new branch starts: a ref, or a task whose branch it builds on.
    pub base: Option<String>,
    /// A session whose conversation and files are copied into a new worktree.
    pub fork: Option<SessionId>,
    /// A pull request, whose branch the worktree is to have.
    pub pr: Option<String>,
    /// Whether a fork's pull request gets the included files and the set-up command too.
    pub trust: bool,
    /// Where the agent runs. By default, in a held session.
    pub placement: Option<Placement>,
    /// The environment for git and the set-up command, and for finding the agent. It is never
    /// stored. If it is empty, the service's own is used.
    pub environment: Vec<(OsString, OsString)>,
    /// The umask for the worktree's files and the set-up command. By default, 022.
    pub umask: Option<u32>,
    /// The start is given up if this process ends before the agent's pane opens.
    pub requester: Option<u32>,
    /// The process of the assistant that asks, if no person does.
    pub assistant: Option<u32>,
}
