//! What a form that starts a task offers.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Gives what can be chosen for a start in this folder, or else in the most recent project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListChoices {
    /// As in [`Start`](super::Start).
    pub folder: Option<PathBuf>,
    /// The `PATH` on which the start will look for its agent. By default, the service's own.
    pub search_path: Option<String>,
}

/// What can be chosen for a start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Choices {
    /// The projects of sessions and of past conversations, newest first.
    pub projects: Vec<ProjectChoice>,
    /// The agents that are installed.
    pub agents: Vec<AgentChoice>,
    /// The kind of agent that a start takes if it names none.
    pub agent: Option<String>,
    /// The folder that was found. There is none if there is no such folder, or no project yet.
    pub folder: Option<String>,
    /// What a worktree can build on. There is none outside a repository, or before its first commit.
    pub bases: Option<Bases>,
}

/// A folder in which there has been a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectChoice {
    /// What the board calls it.
    pub name: String,
    /// Its path, with `~` for the home folder.
    pub folder: String,
}

/// An agent that is installed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentChoice {
    /// Its word, such as `codex`.
    pub kind: String,
    /// What its makers call it.
    pub name: String,
    /// Whether its first prompt may have pictures.
    pub takes_pictures: bool,
}

/// What a worktree can build on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Bases {
    /// The branch or commit that is checked out, which a start takes if it names no base.
    pub current: String,
    /// The repository's unfinished tasks.
    pub tasks: Vec<TaskChoice>,
    /// Its other branches: its own, then those of its remotes, each with the newest first.
    pub branches: Vec<String>,
    /// Whether older branches are left out.
    pub cut: bool,
}

/// A task that another can build on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TaskChoice {
    /// What its row is called.
    pub name: String,
    /// Its branch, which is the base to give.
    pub branch: String,
}
