//! Conversations, live or ended, and how to open one again.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prs::Pr;
use crate::session::SessionId;
use crate::terminal::Caller;
use crate::word_enums::words;

words! {
    /// How a conversation ended.
    Outcome {
        /// Its task has landed.
        Landed = "landed",
        /// A reboot or the like ended it, or its agent ended in the middle of a turn.
        CutOff = "cut_off",
        /// A usage limit ended its last turn.
        Limit = "limit",
        /// Its task was finished without landing.
        #[default]
        #[serde(other)]
        Finished = "finished",
    }
}

/// One conversation that an agent has on disk, or that Holdfast has seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conversation {
    /// The agent's id for it.
    pub conversation: String,
    /// The agent's word, such as `codex`.
    pub agent: String,
    /// Its title, or else how its first request begins.
    pub title: Option<String>,
    /// What its session was called, if Holdfast saw it.
    pub name: Option<String>,
    /// How it ended, if in one of these ways.
    pub outcome: Option<Outcome>,
    /// Its folder.
    pub cwd: String,
    /// The repository that owns that folder, or else the folder's name.
    pub project: String,
    /// The git branch that it was on, if that is recorded.
    pub branch: Option<String>,
    /// When something was last said in it.
    #[schemars(with = "String")]
    pub last_active: Timestamp,
    /// How the last reply begins.
    pub reply: Option<String>,
    /// Its pull requests: active, then done.
    pub prs: Vec<Pr>,
    /// The row that has it open or asleep.
    pub session: Option<SessionId>,
    /// The line that a search found.
    #[serde(rename = "match")]
    pub matching: Option<String>,
    /// Whether a reboot, a logout or the death of a tmux server ended it.
    pub cut_off: bool,
    /// Whether the agent has moved its transcript into its archive.
    pub archived: bool,
    /// Whether its transcript is no longer on disk.
    pub transcript_gone: bool,
}

/// A transcript, or a folder of them, that is missing from history and usage because it cannot be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unreadable {
    /// Where it is.
    pub path: String,
    /// Why it cannot be read.
    pub reason: String,
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "cannot read {}: {}", self.path, self.reason)
    }
}

/// Which conversations are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    /// A pull request's reference, or words that one message must hold. Empty matches all.
    pub words: String,
    /// A project's name or folder.
    pub project: Option<String>,
    /// The earliest last activity.
    pub since: Option<Timestamp>,
    /// The most to give.
    pub limit: u32,
    /// Where to go on, from an earlier answer.
    pub skip: u32,
    /// Whether to leave out the agents' files, and take only what Holdfast has stored.
    pub only_stored: bool,
    /// Whether to add removed pull requests.
    pub with_removed: bool,
}

/// Where an agent is to be started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Placement {
    /// In a held session, with the caller's environment or else that of a login shell.
    Held { caller: Option<Caller> },
    /// In a new window of this tmux server, or of the default one, beside this pane. Of the
    /// caller's environment, the agent gets the variables that choose its account.
    Tmux {
        socket: Option<PathBuf>,
        pane: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        environment: Vec<(OsString, OsString)>,
    },
}
