//! Bringing a task up to its base, and landing it.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::finished::Finished;
use crate::queue::QueuedPrompt;
use crate::word_enums::words;

words! {
    /// How a branch comes to have its base.
    UpdateMethod {
        /// The base is merged into it, so that its commits stay as they are.
        Merge = "merge",
        /// Its own commits are made again on top of the base.
        #[default]
        #[serde(other)]
        Rebase = "rebase",
    }
}

/// Brings a task's branch up to its base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// Whether a conflict is passed to the agent, as a queued prompt, and so is no failure.
    pub ask_agent: bool,
    /// The caller's environment, for git. It is never stored. If it is empty, the service's own is used.
    pub environment: Vec<(OsString, OsString)>,
}

/// What an update has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Updated {
    /// The branch that the task builds on.
    pub base: String,
    /// How many commits it has gained from that.
    pub commits: u32,
    /// How its branch was changed. There is none if it was not.
    pub method: Option<UpdateMethod>,
    /// The files in which the two conflict. If there are any, nothing was changed.
    pub conflicts: Vec<String>,
    /// The prompt that asks the agent to resolve those.
    pub prompt: Option<QueuedPrompt>,
}

/// Commits what a task has left, and puts it on its base or in a pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Land {
    /// The message for what is uncommitted, or for the one commit of a squash.
    pub message: Option<String>,
    /// Whether its commits become one.
    pub squash: bool,
    /// Whether to push it and open a pull request. The base then stays, and so does the session.
    pub pr: bool,
    /// Whether that pull request is a draft.
    pub draft: bool,
    /// Whether to end the processes that would be left in its worktree.
    pub stop: bool,
    /// Whether a conflict or a failed check is passed to the agent, as a queued prompt.
    pub ask_agent: bool,
    /// The caller's environment, for git and the check. It is never stored. If it is empty, the
    /// service's own is used.
    pub environment: Vec<(OsString, OsString)>,
    /// The caller's pid. An agent that asks for the land is not in its way where the base is checked out.
    pub caller: Option<u32>,
}

/// The same for the worktree with this name or path, whose row has gone as a land was cut off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LandWorktree {
    /// A task's name, or the absolute path of its worktree.
    pub worktree: String,
    /// How to land it.
    pub land: Land,
}

/// What a land has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landed {
    /// Whether the base has the task now. It has not after a pull request, or if the agent was asked.
    pub landed: bool,
    /// The branch that has moved, or that the pull request is for.
    pub base: String,
    /// The commit that the base is at now, or that was pushed. It is empty if `prompt` is set.
    pub commit: String,
    /// How many commits the base has gained.
    pub commits: u32,
    /// The check that has passed, or that `prompt` is about.
    pub check: Option<String>,
    /// The files that conflict, if `prompt` is about those.
    pub conflicts: Vec<String>,
    /// The prompt that asks the agent to mend a conflict or a failed check. If there is one, nothing has landed.
    pub prompt: Option<QueuedPrompt>,
    /// What else the user should know.
    pub note: Option<String>,
    /// The address of the pull request.
    pub pr: Option<String>,
    /// What was cleared away afterwards.
    pub finished: Option<Finished>,
}
