//! Operations that change a row: its name, marks and records, and whether it sleeps.

use serde::{Deserialize, Serialize};

use crate::prs::{Context, Pr, PrStatus};

/// Clears its unread mark.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkRead;

/// Gives it another name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rename {
    pub name: String,
}

/// Pins or unpins it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub pinned: bool,
}

/// Hides its error until the next one. With `error`, only if that is still the error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClearError {
    pub error: Option<String>,
}

/// Takes an item off its summary for good. Unless `item` is its `exact` text, it is its number or a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismiss {
    pub item: String,
    #[serde(default)]
    pub exact: bool,
}

/// The whole text of the item that was dismissed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismissed {
    pub item: String,
}

/// The user's own correction of a record. With no context, the record keeps the one that it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetPr {
    pub reference: String,
    pub status: PrStatus,
    pub context: Option<Context>,
}

/// A record as it now is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub pr: Pr,
}

/// Ends its idle agent, and keeps its row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sleep;

/// The memory that sleep has freed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slept {
    pub asleep: bool,
    pub freed_bytes: u64,
}

/// Starts to wake it. Its row shows when that is done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake;

/// Takes a sleeping session off the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoveSleeper;
