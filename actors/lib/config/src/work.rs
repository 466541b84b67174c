//! The tables about starting agents, putting them to sleep, their limits, and keeping their conversations and checkpoints.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

use crate::values::{Span, UserPath};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct History {
    keep: Span,
}

impl Default for History {
    fn default() -> History {
        History { keep: Span(Duration::from_secs(90 * 86_400)) }
    }
}

impl History {
    /// How long an ended conversation's records are kept. With `0s` they go with their session's.
    pub fn kept_for(&self) -> Duration {
        if self.keep.0.is_zero() { Duration::from_secs(600) } else { self.keep.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Checkpoints {
    pub enabled: bool,
    /// The most disk that the checkpoints of all checkouts take together.
    cap_mib: NonZeroU32,
}

impl Default for Checkpoints {
    fn default() -> Checkpoints {
        Checkpoints { enabled: true, cap_mib: const { NonZeroU32::new(2048).unwrap() } }
    }
}

impl Checkpoints {
    pub fn cap_bytes(self) -> u64 {
        u64::from(self.cap_mib.get()) << 20
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sleep {
    /// How long an agent may be idle before it is put to sleep. Unset: for ever.
    pub after: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Start {
    #[serde(rename = "in")]
    pub place: Place,
    /// Unset: the one last used in the project, or else the first that is installed.
    pub agent: Option<String>,
    /// A folder for every project's worktrees. Unset: beside each repository.
    pub worktrees: Option<UserPath>,
    /// A shell command that is run in each new worktree.
    pub setup: Option<String>,
    /// A shell command that is run in each worktree before it is removed.
    pub teardown: Option<String>,
}

/// Where an agent is started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// In tmux if the command runs there, and otherwise held.
    #[default]
    Auto,
    Tmux,
    Held,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// What is typed when a usage limit has reset. Unset: nothing.
    #[serde(rename = "continue")]
    pub prompt: Option<String>,
}
