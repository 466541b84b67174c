//! Operations that only read a session.

use serde::{Deserialize, Serialize};

use crate::transcript::Part;

/// Gives the signals behind its status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explain;

/// One thing that the watcher saw: where it looked, what it found, and when the source said so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    pub source: String,
    pub value: String,
    pub at: Option<jiff::Timestamp>,
}

/// Gives its screen and scrollback: the last `lines`, or all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capture {
    pub lines: Option<u32>,
}

/// A screen as plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Captured {
    pub text: String,
}

/// Gives this moment as a test case for its rule file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordCase;

/// Gives part of its conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadTranscript {
    pub part: Part,
}

/// Gives the bytes that its agent uses, with all that the agent has started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeasureMemory;
