//! What is kept of a conversation, so that it outlives its pane.

use std::path::PathBuf;
use std::time::Duration;

use holdfast_agents::Variables;
use holdfast_os::ProcessId;
use holdfast_protocol::session::SessionId;
use holdfast_tracking::Stored;
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::store::{Table, session_of};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::open_turn::OpenTurn;
use crate::record::Record;

/// It is written while the conversation is live, because a power cut gives no warning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub id: String,
    pub agent: String,
    /// Its session's name, and whether the user chose that.
    pub name: String,
    pub is_name_chosen: bool,
    pub title: Option<String>,
    pub cwd: PathBuf,
    pub project: String,
    pub project_path: PathBuf,
    pub transcript: Option<PathBuf>,
    pub resume: Option<Vec<String>>,
    pub variables: Variables,
    pub last_active: Timestamp,
    /// When its agent was seen to leave it.
    pub ended: Option<Timestamp>,
    /// Its records, tombstones, summary and dismissals, and the key of the scope that they are from.
    pub tracked: Stored,
    pub scope: String,
    /// Where it has been open, oldest first. `forget` looks for its text there.
    pub places: Vec<Place>,
    /// The name that its session was given after its first prompt, if it was.
    pub made_names: MadeNames,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_turn: Option<OpenTurn>,
    /// Whether a usage limit ended its last turn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_limited: bool,
    /// Whether another agent has taken over from it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_handed_off: bool,
}

/// An agent that has had a conversation open, with the ids of its row and of its pane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub row: SessionId,
    pub pane: SessionId,
    pub process: ProcessId,
}

impl Record for Kept {
    const TABLE: Table = Table::Conversations;
}

impl Kept {
    /// The key is a range of its own, so that one conversation can be loaded alone.
    pub fn key(conversation: &str) -> String {
        format!("conversation/{}/", conversation.replace('%', "%25").replace('/', "%2F"))
    }

    /// The rows and panes that have had it open.
    pub fn sessions(&self) -> Vec<SessionId> {
        let places = self.places.iter().flat_map(|place| [place.row.clone(), place.pane.clone()]);
        places.chain(session_of(&self.scope)).collect()
    }

    /// Whether it has one of these names without that having been made from its own prompt.
    pub fn has_inherited(&self, names: &MadeNames) -> bool {
        !self.is_name_chosen && names.are_in(&self.name) && !self.made_names.are_in(&self.name)
    }

    pub fn is_older_than(&self, age: Duration, now: Timestamp) -> bool {
        let since = self.ended.unwrap_or_default().max(self.last_active);
        since < now && now.duration_since(since).unsigned_abs() > age
    }
}
