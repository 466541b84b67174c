//! Every task has one row, from its start until it is finished.

use std::collections::{BTreeMap, BTreeSet};

use holdfast_panes::Pane;
use holdfast_protocol::session::{PaneKind, SessionId};

use crate::interface::Task;
use crate::observation::Observation;
use crate::row::{Row, Rows, ids_where};
use crate::seats::Seats;
use crate::storage::Storage;
use crate::stored_session::StoredSession;

/// Every task by its id. `None` until the store has been read.
#[derive(Default)]
pub struct Tasks(pub Option<BTreeMap<u64, Task>>);

impl Task {
    fn holds(&self, row: &Row) -> bool {
        row.observation.root() == Some(&self.path)
    }

    /// Stands in for a session, where none of the task's is on record.
    fn bare_observation(&self, id: u64) -> Observation {
        let (id, name) = (format!("task-{id}"), self.name.clone());
        Observation {
            pane: Pane { kind: PaneKind::Held, id, name, ..Pane::default() },
            started: self.began,
            folder: self.path.clone(),
            project: self.project.clone(),
            project_path: self.project_path.clone(),
            checkout: Some((self.path.clone(), 0)),
            ..Observation::default()
        }
    }
}

impl Tasks {
    /// Takes the rows of finished tasks off the board, and gives a row to each task that lacks one.
    /// Gives the ids of the rows that it has removed.
    pub fn advance(&self, rows: &mut Rows, seats: &mut Seats, storage: &Storage) -> Vec<SessionId> {
        let Some(tasks) = &self.0 else { return Vec::new() };
        let (mut with_row, mut removed) = (BTreeSet::new(), Vec::new());
        let mut claims: Vec<_> = rows.values_mut().filter(|row| row.task.is_some()).collect();
        claims.sort_by_key(|row| row.is_stopped());
        for row in claims {
            let is_inside = |task: &&Task| row.observation.is_settling || task.holds(row);
            let task = row.task.and_then(|id| tasks.get(&id)).filter(is_inside);
            row.is_task_ending = task.is_some_and(|task| task.is_ending);
            if task.is_none() || !with_row.insert(row.task) {
                (row.task, row.is_outdated) = (None, true);
                removed.extend(row.is_stopped().then(|| row.id.clone()));
            }
        }
        removed.iter().for_each(|id| seats.remove(id, rows));
        for (id, task) in tasks.iter().filter(|(id, _)| !with_row.contains(&Some(**id))) {
            let own = live_row(task, rows)
                .unwrap_or_else(|| stopped_row(*id, task, rows, seats, storage));
            if let Some(row) = rows.get_mut(&own) {
                (row.task, row.is_task_ending, row.is_outdated) = (Some(*id), task.is_ending, true);
            }
        }
        removed
    }
}

/// Of the sessions in the worktree, the one with the task's name, or else the oldest agent.
fn live_row(task: &Task, rows: &Rows) -> Option<SessionId> {
    let has_name = |row: &Row| row.naming.name == task.name;
    let fits = |row: &Row| {
        row.task.is_none() && task.holds(row) && (has_name(row) || row.agent().is_some())
    };
    ids_where(rows, fits)
        .into_iter()
        .min_by_key(|id| (!has_name(&rows[id]), rows[id].observation.started))
}

/// Makes a row from what was stored of the task's last session, which ended while nothing watched.
fn stopped_row(
    id: u64,
    task: &Task,
    rows: &mut Rows,
    seats: &mut Seats,
    storage: &Storage,
) -> SessionId {
    let stored = storage
        .all::<StoredSession>()
        .filter(|it| it.task == Some(id) && !rows.contains_key(&it.id()));
    let last =
        stored.filter_map(|it| Some((it.id(), it.last_seen?))).max_by_key(|(_, seen)| seen.started);
    let bare = || task.bare_observation(id);
    let (own, seen) = last.unwrap_or_else(|| (bare().pane.session_id(), bare()));
    let row = rows.entry(own.clone()).or_insert_with(|| Row::new(own.clone()));
    row.restore(storage);
    row.observation = seen;
    if row.naming.name.is_empty() {
        (row.naming.name, row.naming.is_fixed) = (task.name.clone(), true);
    }
    seats.stop(&own, rows);
    own
}
