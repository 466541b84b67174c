//! The tables about starting agents, landing their work, putting them to sleep, their limits, and keeping their conversations and checkpoints.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;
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

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Land {
    /// A shell command that must pass before a task lands.
    check: Option<String>,
    /// The same for single projects, by the folder of each. An empty command turns the check off.
    checks: BTreeMap<UserPath, String>,
    /// How long the check may run.
    pub timeout: Span,
}

impl Default for Land {
    fn default() -> Land {
        Land { check: None, checks: BTreeMap::new(), timeout: Span(Duration::from_secs(25 * 60)) }
    }
}

impl Land {
    /// The check of the repository whose folder has this real path.
    pub fn check_of(&self, project: &Path) -> Option<&str> {
        let is_it = |path: &UserPath| path.0.canonicalize().is_ok_and(|real| real == project);
        let own = self.checks.iter().find(|(path, _)| is_it(path)).map(|(_, command)| command);
        own.or(self.check.as_ref()).map(|command| command.trim()).filter(|it| !it.is_empty())
    }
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
