//! A session's turns, and what taking them back comes to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One turn of an agent, and what it did to its checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// From 1, within its session. It never changes.
    pub number: u32,
    /// How the user's request begins, if that is known.
    pub request: Option<String>,
    /// When it began.
    pub at: Timestamp,
    /// Files changed.
    pub files: u32,
    /// Lines added to them.
    pub insertions: u32,
    /// Lines taken from them.
    pub deletions: u32,
    /// Whether it has yet to end. Until then its counts are 0.
    pub running: bool,
    /// Whether one of its checkpoints may be late, so that it lacks some of its changes.
    pub late: bool,
    /// Whether another agent worked in the same checkout meanwhile.
    pub shared: bool,
    /// Whether it has been taken back.
    pub undone: bool,
    /// The first of the files whose earlier, uncommitted work it discarded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<String>,
    /// Why it lacks a checkpoint, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The turns that are kept of a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turns {
    /// Oldest first.
    pub turns: Vec<Turn>,
    /// How many earlier ones were dropped to stay within a limit.
    pub dropped: u32,
}

/// What an undo or a redo has done, or would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undone {
    /// The numbers of the turns that are taken back, or brought back.
    pub turns: Vec<u32>,
    /// The files that are written or deleted.
    pub files: Vec<String>,
    /// The other files whose staged version changes.
    pub staged: Vec<String>,
    /// The files that the turns changed, and that checkpoints do not cover.
    pub skipped: Vec<String>,
    /// Sentences about commits, late checkpoints, and what the agent has been told.
    pub notes: Vec<String>,
}

/// `turn 3`, `turns 3 to 5` or `turns 3, 5`.
pub fn numbered(numbers: &[u32]) -> String {
    match numbers {
        [only] => format!("turn {only}"),
        [first, .., last] if last.abs_diff(*first) as usize == numbers.len() - 1 => {
            format!("turns {first} to {last}")
        }
        _ => format!("turns {}", numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(", ")),
    }
}
