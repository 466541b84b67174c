//! The published state: every session, in order of urgency, and the changes to it.

mod finding;

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::finding::{find, find_target};
use crate::failure::Failure;
use crate::prs::reference::Reference;
use crate::prs::standing::BranchPr;
use crate::session::{Session, SessionId, Status, Warning};
use crate::word_enums::words;

/// The version of the published JSON.
pub const VERSION: u32 = 1;

words! {
    /// Whether what must last is reaching the disk.
    Persistence {
        /// Everything is stored.
        #[default]
        Ok = "ok",
        /// Changes are held in memory until the store is back.
        #[serde(other)]
        Degraded = "degraded",
    }
}

words! {
    /// Whether a model is adding summaries and pull requests.
    ModelHealth {
        /// Calls succeed.
        Ok = "ok",
        /// No provider is set.
        #[default]
        Off = "off",
        /// This hour's calls are spent.
        OverBudget = "over_budget",
        /// The last call failed.
        #[serde(other)]
        Failing = "failing",
    }
}

/// Calls and tokens in the last hour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelUsage {
    /// Which provider is in use.
    pub provider: String,
    /// Calls made, retries included.
    pub calls: u32,
    /// The cap on them.
    pub calls_per_hour: u32,
    /// Tokens sent, as far as the provider says.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
}

/// How the service itself is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Health {
    /// The store.
    pub persistence: Persistence,
    /// The model.
    pub model: ModelHealth,
    /// Where sessions' text goes, why calls fail, or how to get a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_note: Option<String>,
    /// What the model has been used for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<ModelUsage>,
    /// Whether the watcher is away, so that rows are stale and some may be missing.
    pub stale: bool,
    /// The other machines whose rows are stale or missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_machines: Vec<String>,
    /// What is wrong, and how to mend it.
    pub warnings: Vec<Warning>,
}

/// The whole published state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Board {
    /// [`VERSION`].
    pub version: u32,
    /// Names one run of the publisher. Revisions compare within it.
    pub epoch: String,
    /// Counts changes.
    pub revision: u64,
    /// How the service is doing.
    pub health: Health,
    /// The rows, most urgent first.
    pub sessions: Vec<Session>,
}

/// One change to the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    /// A row appeared or changed.
    Session {
        /// The row as it is now.
        session: Box<Session>,
    },
    /// A row left.
    Removed {
        /// The row's id.
        id: SessionId,
    },
    /// The service's health changed.
    Health {
        /// The health as it is now.
        health: Health,
    },
    /// A change of a newer build.
    #[serde(other)]
    Unknown,
}

/// The bands of the board, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A dialog blocks the agent.
    Waiting,
    /// Idle, with something unread, an error, a question for the user, or a prompt that is stalled.
    Attention,
    /// Working.
    Working,
    /// Idle.
    Idle,
    /// Unknown, or no agent.
    Other,
}

impl Urgency {
    /// The band that a session belongs in.
    pub fn of(session: &Session) -> Urgency {
        let mut pending = session.summary.iter().flat_map(|summary| &summary.pending);
        let asks = session.ask.is_some()
            || session.stalled_prompt.is_some()
            || pending.any(|item| item.waits_on_you);
        match session.status {
            Status::Waiting => Urgency::Waiting,
            Status::Working => Urgency::Working,
            Status::Unknown if !session.stopped => Urgency::Other,
            _ if session.unread || session.error.is_some() || session.turn_cut_off || asks => {
                Urgency::Attention
            }
            Status::Idle | Status::Unknown => Urgency::Idle,
        }
    }
}

/// The board's order: by band, and within one by `since`, oldest first.
pub fn by_urgency(a: &Session, b: &Session) -> Ordering {
    (Urgency::of(a), a.since, &a.id).cmp(&(Urgency::of(b), b.since, &b.id))
}

impl Board {
    /// A board with these rows, put in order of urgency.
    pub fn new(epoch: String, revision: u64, health: Health, mut sessions: Vec<Session>) -> Board {
        sessions.sort_by(by_urgency);
        Board { version: VERSION, epoch, revision, health, sessions }
    }

    /// Brings a client's copy up to `revision`.
    pub fn apply(&mut self, revision: u64, change: Change) {
        self.revision = revision;
        match change {
            Change::Session { session } => {
                self.sessions.retain(|row| row.id != session.id);
                let place = self.sessions.partition_point(|row| by_urgency(row, &session).is_lt());
                self.sessions.insert(place, *session);
            }
            Change::Removed { id } => self.sessions.retain(|row| row.id != id),
            Change::Health { health } => self.health = health,
            Change::Unknown => {}
        }
    }

    /// The one session that `query` names, as [`find`] decides it.
    pub fn find(&self, query: &str) -> Result<&Session, Failure> {
        find(self.sessions.iter(), query)
    }

    /// The sessions whose checkout is on a pull request's branch, whatever their records say.
    pub fn on_branch<'a>(&'a self, reference: &'a Reference) -> impl Iterator<Item = &'a Session> {
        self.sessions.iter().filter(|row| {
            row.branch_pr().and_then(BranchPr::key).is_some_and(|key| reference.matches(&key))
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::failure::FailureKind;

    fn row(name: &str, status: Status, second: i64) -> Session {
        let since = Timestamp::from_second(second).unwrap();
        Session {
            id: SessionId::derive(name),
            name: name.into(),
            position: name.into(),
            status,
            since,
            ..Session::default()
        }
    }

    #[test]
    fn rows_stand_by_band_and_then_by_age() {
        let mut board = Board::default();
        for session in [
            row("idle", Status::Idle, 1),
            row("new ask", Status::Waiting, 9),
            row("busy", Status::Working, 2),
            Session { unread: true, ..row("unread", Status::Idle, 8) },
            row("old ask", Status::Waiting, 3),
        ] {
            board.apply(1, Change::Session { session: session.into() });
        }
        let names: Vec<_> = board.sessions.iter().map(|row| row.name.as_str()).collect();
        assert_eq!(names, ["old ask", "new ask", "unread", "busy", "idle"]);
    }

    #[test]
    fn a_name_shared_by_two_rows_lists_both() {
        let rows = [row("api:0", Status::Idle, 0), row("api:1", Status::Idle, 0)];
        assert_eq!(find(rows.iter(), "api:1").unwrap().id, rows[1].id);
        assert_eq!(find(rows.iter(), "web").unwrap_err().kind, FailureKind::NotFound);
        let failure = find(rows.iter(), "api").unwrap_err();
        assert_eq!(failure.kind, FailureKind::Ambiguous);
        assert!(rows.iter().all(|row| failure.message.contains(row.id.as_str())));
    }
}
