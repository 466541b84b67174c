//! What the store answers. It keeps values in tables, under text keys, and never looks into one.

use holdfast_protocol::session::SessionId;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

const SESSION_PREFIX: &str = "session/";

/// A table of the database. The form of a key says which table it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    /// `session/ID`: a session's pane and marks.
    Sessions,
    /// `session/ID/PANE/CONVERSATION`: a scope's records and summary.
    Scopes,
    /// `queue/NUMBER`: a queued prompt.
    Queue,
    /// `conversation/ID/`: what is kept of a conversation after its pane has gone.
    Conversations,
    /// `cut-off/ID`: a conversation that was ended from outside, and not yet resumed.
    CutOff,
    /// `worktree/ID`: a worktree that Holdfast has made.
    Worktrees,
    /// Every other key. Format 1 had only this table.
    #[serde(other)]
    Entries,
}

impl Table {
    pub const ALL: &[Table] = &[
        Table::Sessions,
        Table::Scopes,
        Table::Queue,
        Table::Conversations,
        Table::CutOff,
        Table::Worktrees,
        Table::Entries,
    ];

    pub fn of(key: &str) -> Table {
        match key.strip_prefix(SESSION_PREFIX) {
            Some(rest) if rest.contains('/') => Table::Scopes,
            Some(_) => Table::Sessions,
            None if key.starts_with("queue/") => Table::Queue,
            None if key.starts_with("conversation/") => Table::Conversations,
            None if key.starts_with("cut-off/") => Table::CutOff,
            None if key.starts_with("worktree/") => Table::Worktrees,
            None => Table::Entries,
        }
    }

    /// The table's name in the database file.
    pub fn name(self) -> &'static str {
        match self {
            Table::Sessions => "sessions",
            Table::Scopes => "scopes",
            Table::Queue => "queue",
            Table::Conversations => "conversations",
            Table::CutOff => "cut_off",
            Table::Worktrees => "worktrees",
            Table::Entries => "entries",
        }
    }
}

/// A session's key. The keys of its scopes start with this and a slash.
pub fn session_key(id: &SessionId) -> String {
    format!("{SESSION_PREFIX}{id}")
}

/// The session that a scope's key names.
pub fn session_of(scope: &str) -> Option<SessionId> {
    let (id, _) = scope.strip_prefix(SESSION_PREFIX)?.split_once('/')?;
    SessionId::deserialize(StrDeserializer::<Error>::new(id)).ok()
}

/// The keys of one table that start with any of `prefixes`, from after the key `after`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub table: Table,
    pub prefixes: std::collections::BTreeSet<String>,
    pub after: Option<String>,
}

impl Range {
    pub fn contains(&self, key: &str) -> bool {
        Table::of(key) == self.table && self.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// A request to the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// One page of a range, in key order.
    Scan(Range),
    /// Applies all of these or none, and answers once they are on disk.
    Write { entries: Vec<Entry> },
    /// Writes the database and its backup anew, and deletes every older copy of them, so that no
    /// file has what was deleted.
    Purge,
    #[serde(other)]
    Unknown,
}

/// The store's answer. `file` names the file that gave it. When that changes, earlier writes may
/// have been lost, and the caller should write again whatever it still holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Scanned {
        entries: Vec<Entry>,
        /// The key after which the range goes on, unless this page is its last.
        next: Option<String>,
        /// Something about the database that the user should know.
        notice: Option<String>,
        file: Option<u64>,
    },
    Written {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<u64>,
    },
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

/// A key and its value. Writing no value deletes the key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub key: String,
    #[serde(with = "serde_bytes")]
    pub value: Option<Vec<u8>>,
}
