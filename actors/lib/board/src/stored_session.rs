//! What is stored about each session, and when it is pruned.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use holdfast_os::ProcessId;
use holdfast_panes::Pane;
use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::SessionId;
use holdfast_wire::store::{Table, session_key};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::marks::Marks;
use crate::observation::Observation;
use crate::record::Record;
use crate::storage::Storage;

/// How long a session's state outlives its pane's process.
const PRUNE_AFTER: Duration = Duration::from_secs(600);

/// The pane is stored too, so that a watcher that starts while tmux hangs still has the row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredSession {
    pub pane: Pane,
    pub marks: Option<Marks>,
    pub naming: Naming,
    pub pinned: bool,
    /// Its row's id, where that is not its pane's.
    pub row: Option<SessionId>,
    pub entered: Option<Entered>,
    pub sleep: Option<Sleep>,
    /// The task whose row it is, and what that row is to show if the session ends unseen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Observation>,
    /// The pull requests that a handoff has taken from one conversation, and not yet given to the next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Pr>,
}

impl StoredSession {
    pub fn id(&self) -> SessionId {
        self.row.clone().unwrap_or_else(|| self.pane.session_id())
    }
}

/// The conversation that a session's agent opened last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entered {
    pub conversation: String,
    /// The key of its scope.
    pub scope: String,
    pub process: ProcessId,
    pub at: Timestamp,
    /// Whether the agent still has it, and it could be resumed.
    pub is_open: bool,
}

/// A session that sleeps or is stopped, or is about to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sleep {
    /// The session as it was, which its row goes on showing.
    pub observation: Observation,
    pub has_exited: bool,
    pub waking_since: Option<Timestamp>,
    /// Why it did not wake.
    pub failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// For how many more ticks an agent that may have been told to end is expected to.
    #[serde(skip)]
    pub ticks_to_exit: u32,
}

/// What a stopped row needs to know its next agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    /// The other agents that were in its checkout already, and so do not take it over.
    pub bystanders: Vec<ProcessId>,
    /// The kind of agent that a handoff or a resume is starting for it.
    pub expected: Option<String>,
}

/// What is stored of a session's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Naming {
    pub name: String,
    /// False for a tmux pane that has never had an agent, whose name still follows its position.
    pub is_fixed: bool,
    /// Whether the user chose it. Such a name goes with the conversation to another pane.
    pub is_chosen: bool,
    pub position: String,
    pub position_changed_owner: bool,
    /// Whether its tmux session or held session bears a name that is not its own.
    pub is_guest: bool,
}

impl Record for StoredSession {
    const TABLE: Table = Table::Sessions;
}

/// What the keys of a session's scopes start with.
pub fn scopes_prefix(id: &SessionId) -> String {
    format!("{}/", session_key(id))
}

/// Since when each stored session's process has been proved gone.
#[derive(Default)]
pub struct Pruner(HashMap<SessionId, Instant>);

impl Pruner {
    pub fn prune(&mut self, storage: &mut Storage, gone: Vec<SessionId>, now: Instant) {
        let since = |id: SessionId| (id.clone(), self.0.get(&id).copied().unwrap_or(now));
        self.0 = gone.into_iter().map(since).collect();
        for (id, since) in &self.0 {
            let scopes = scopes_prefix(id);
            storage.want(Table::Scopes, &scopes);
            if now - *since >= PRUNE_AFTER && storage.is_loaded(Table::Scopes, &scopes) {
                storage.remove_range(Table::Scopes, &scopes);
                storage.remove(&session_key(id));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_goes_ten_minutes_after_its_process_and_never_while_that_lives() {
        let mut storage = Storage::default();
        storage.mark_loaded(Table::Sessions, "");
        storage.mark_loaded(Table::Scopes, "");
        let [_, gone] = ["live", "gone"].map(|id| {
            let pane = Pane { id: id.into(), ..Pane::default() };
            let id = pane.session_id();
            storage.put(&session_key(&id), &StoredSession { pane, ..StoredSession::default() });
            id
        });
        let (mut pruner, start) = (Pruner::default(), Instant::now());
        let mut left_after = |seconds| {
            pruner.prune(&mut storage, vec![gone.clone()], start + Duration::from_secs(seconds));
            storage.all::<StoredSession>().count()
        };
        assert_eq!([0, 599, 600, 9999].map(&mut left_after), [2, 2, 1, 1]);
    }

    #[test]
    fn values_of_the_first_format_are_read_whole() {
        fn check<T: Record>(name: &str) {
            let file = holdfast_golden::path(name);
            holdfast_golden::assert_value_kept(&file, &T::decode(&std::fs::read(&file).unwrap()));
        }
        check::<StoredSession>("stored/1/row.json");
        check::<holdfast_tracking::Stored>("stored/1/scope.json");
    }
}
