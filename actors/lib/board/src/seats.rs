//! Which row each pane belongs to.
//!
//! A row's id is normally its pane's. A sleeping or stopped row keeps its id without a pane, and takes it
//! along to the pane in which it wakes. The shell that it left behind then needs another.

use std::collections::{BTreeSet, HashMap, HashSet};

use holdfast_protocol::session::{SessionId, Status};
use holdfast_wire::store::Table;

use crate::observation::{Batch, Observation};
use crate::row::{Row, Rows};
use crate::storage::Storage;
use crate::stored_session::{Sleep, Stop, StoredSession};

#[derive(Default)]
pub struct Seats {
    /// The rows whose id is not their pane's, by their pane's id.
    row_of: HashMap<SessionId, SessionId>,
    /// The rows that sleep or are stopped.
    sleepers: BTreeSet<SessionId>,
    is_loaded: bool,
    has_changed: bool,
    /// The rows that have left the board, and those that have woken, since these were last taken.
    pub left: Vec<Row>,
    pub woken: Vec<SessionId>,
    /// The same for stopped rows that have taken an agent, each after the id that its pane's row had.
    pub taken_over: Vec<(SessionId, SessionId)>,
}

impl Seats {
    /// Brings back the stored sleepers, and moves the panes that were seen before the store was read.
    pub fn load(&mut self, storage: &Storage, rows: &mut Rows) {
        if self.is_loaded || !storage.is_loaded(Table::Sessions, "") {
            return;
        }
        (self.is_loaded, self.has_changed) = (true, true);
        let mut seen = Vec::new();
        for stored in storage.all::<StoredSession>() {
            let (id, pane) = (stored.id(), stored.pane.session_id());
            if stored.sleep.is_none() && id == pane {
                continue;
            }
            for early in [&id, &pane] {
                if let Some(row) = rows.get(early).filter(|row| row.sleep.is_none()) {
                    seen.push(row.observation.clone());
                    self.left.extend(rows.remove(early));
                }
            }
            if !stored.sleep.as_ref().is_some_and(|sleep| sleep.has_exited) && id != pane {
                self.row_of.insert(pane, id.clone());
            }
            if let Some(sleep) = stored.sleep {
                let row = rows.entry(id.clone()).or_insert_with(|| Row::new(id.clone()));
                row.take_up_sleep(sleep);
                if row.is_asleep() {
                    self.put_to_sleep(row);
                }
            }
        }
        seen.extend(
            rows.values().filter(|row| row.sleep.is_none()).map(|row| row.observation.clone()),
        );
        seen.into_iter().for_each(|observation| self.seat(observation, rows));
    }

    /// For each row whose id is not that of its pane, that pane's id. A sleeping row's is empty.
    pub fn take_changes(&mut self) -> Option<HashMap<SessionId, SessionId>> {
        let moved = self.row_of.iter().map(|(pane, row)| (row.clone(), pane.clone()));
        let asleep = self.sleepers.iter().map(|row| (row.clone(), SessionId::default()));
        std::mem::take(&mut self.has_changed).then(|| moved.chain(asleep).collect())
    }

    pub fn observe(&mut self, batch: Batch, rows: &mut Rows) {
        let Batch { is_whole, observations, mut ended, .. } = batch;
        if is_whole {
            let listed: HashSet<_> = observations.iter().map(|one| one.pane.session_id()).collect();
            let awake = rows.values().filter(|row| !row.is_asleep());
            let panes = awake.map(|row| row.observation.pane.session_id());
            ended.extend(panes.filter(|pane| !listed.contains(pane)));
        }
        for pane in ended {
            let id = self.row_for(&pane, rows);
            match rows.get_mut(&id) {
                Some(row) if row.sleep.is_some() => self.put_to_sleep(row),
                Some(row) if row.task.is_some() => self.stop(&id, rows),
                _ => self.left.extend(rows.remove(&id)),
            }
        }
        observations.into_iter().for_each(|observation| self.seat(observation, rows));
    }

    fn row_for(&mut self, pane: &SessionId, rows: &Rows) -> SessionId {
        if let Some(id) = self.row_of.get(pane) {
            return id.clone();
        }
        let mut id = pane.clone();
        while rows.get(&id).is_some_and(Row::is_asleep)
            || self.row_of.values().any(|other| *other == id)
        {
            id = SessionId::derive(&format!("{id}/left"));
        }
        if id != *pane {
            self.row_of.insert(pane.clone(), id.clone());
            self.has_changed = true;
        }
        id
    }

    fn seat(&mut self, observation: Observation, rows: &mut Rows) {
        let pane = observation.pane.session_id();
        let process = observation.agent.as_ref().map(|agent| agent.process);
        let mut id = self.row_for(&pane, rows);
        if let Some(row) = rows.get_mut(&id)
            && let Some(sleep) = &row.sleep
            && sleep.observation.agent.as_ref().map(|agent| agent.process) != process
        {
            self.put_to_sleep(row);
            id = self.row_for(&pane, rows);
        }
        if rows.get(&id).is_some_and(|row| row.is_stopped_by(&observation)) {
            self.stop(&id, rows);
            id = self.row_for(&pane, rows);
        }
        if let Some(sleeper) = self.sleeper_for(&observation, rows.get(&id), rows) {
            self.sleepers.remove(&sleeper);
            let entered = rows.get(&id).and_then(|row| row.entered.as_ref());
            let had_another = entered.is_some_and(|it| {
                Some(it.process) == process && Some(&it.conversation) != observation.conversation()
            });
            let was_stopped = rows.get(&sleeper).is_some_and(Row::is_stopped);
            rows.get_mut(&sleeper).into_iter().for_each(|row| row.sleep = None);
            if had_another {
                self.left.extend(rows.remove(&sleeper));
            } else {
                if let Some(mut replaced) = rows.remove(&id) {
                    (replaced.entered, replaced.is_replaced) = (None, true);
                    self.left.push(replaced);
                }
                self.row_of.insert(pane.clone(), sleeper.clone());
                holdfast_protocol::crash::point("wake-verified");
                match was_stopped {
                    true => self.taken_over.push((pane, sleeper.clone())),
                    false => self.woken.push(sleeper.clone()),
                }
                id = sleeper;
            }
            self.has_changed = true;
        }
        let row = rows.entry(id.clone()).or_insert_with(|| Row::new(id));
        (row.observation, row.is_outdated) = (observation, true);
    }

    /// The row that this agent takes: the one that has its conversation, or a stopped one in whose
    /// place it has just started. `own` is the row that its pane has so far.
    fn sleeper_for(&self, seen: &Observation, own: Option<&Row>, rows: &Rows) -> Option<SessionId> {
        // Until the agent has a status, its resume may still fail.
        let has_status =
            |seen: &Observation| seen.state().is_some_and(|it| it.status != Status::Unknown);
        let process = |seen: &Observation| seen.agent.as_ref().map(|agent| agent.process);
        let is_new = own.is_none_or(|row| {
            row.published.is_none()
                || !has_status(&row.observation)
                || process(&row.observation) != process(seen)
        });
        let sleepers =
            || self.sleepers.iter().filter(|_| has_status(seen)).filter_map(|id| rows.get(id));
        let found = sleepers()
            .find(|row| row.conversation().is_some() && row.conversation() == seen.conversation());
        Some(
            found
                .or_else(|| sleepers().find(|row| is_new && row.is_succeeded_by(seen)))?
                .id
                .clone(),
        )
    }

    /// The row with this id, or else the one that has the pane with this id.
    pub fn row_in(&self, id: &SessionId, rows: &Rows) -> SessionId {
        self.row_of.get(id).filter(|_| !rows.contains_key(id)).unwrap_or(id).clone()
    }

    /// Keeps the row of a task whose agent has gone.
    pub fn stop(&mut self, id: &SessionId, rows: &mut Rows) {
        let stop = rows.get(id).map(|row| Stop::of(row, rows));
        if let Some(row) = rows.get_mut(id) {
            row.sleep =
                Some(Sleep { observation: row.stopped_observation(), stop, ..Sleep::default() });
            self.put_to_sleep(row);
        }
    }

    fn put_to_sleep(&mut self, row: &mut Row) {
        let Some(sleep) = &mut row.sleep else { return };
        (sleep.has_exited, row.observation, row.is_outdated) =
            (true, sleep.observation.clone(), true);
        self.row_of.retain(|_, id| *id != row.id);
        self.sleepers.insert(row.id.clone());
        self.has_changed = true;
    }

    /// Takes a sleeping row off the board.
    pub fn remove(&mut self, id: &SessionId, rows: &mut Rows) {
        self.sleepers.remove(id);
        if let Some(mut row) = rows.remove(id) {
            row.sleep = None;
            self.left.push(row);
        }
        self.has_changed = true;
    }
}
