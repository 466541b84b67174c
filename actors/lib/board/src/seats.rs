//! Which row each pane belongs to.
//!
//! A row's id is normally its pane's. A sleeping row keeps its id without a pane, and takes it
//! along to the pane in which it wakes. The shell that it left behind then needs another.

use std::collections::{HashMap, HashSet};

use holdfast_protocol::session::{SessionId, Status};
use holdfast_wire::store::Table;

use crate::observation::{Batch, Observation};
use crate::row::{Row, Rows};
use crate::storage::Storage;
use crate::stored_session::StoredSession;

#[derive(Default)]
pub struct Seats {
    /// The rows whose id is not their pane's, by their pane's id.
    row_of: HashMap<SessionId, SessionId>,
    /// The sleeping rows, by their conversation.
    sleepers: HashMap<String, SessionId>,
    is_loaded: bool,
    has_changed: bool,
    /// The rows that have left the board, and those that have woken, since these were last taken.
    pub left: Vec<Row>,
    pub woken: Vec<SessionId>,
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
        let asleep = self.sleepers.values().map(|row| (row.clone(), SessionId::default()));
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
        // Until the agent has a status, its resume may still fail.
        let state = observation.state().filter(|state| state.status != Status::Unknown);
        let conversation = state.and(observation.conversation());
        if let Some(sleeper) = conversation.and_then(|it| self.sleepers.remove(it)) {
            let entered = rows.get(&id).and_then(|row| row.entered.as_ref());
            let had_another = entered.is_some_and(|it| {
                Some(it.process) == process && Some(&it.conversation) != conversation
            });
            rows.get_mut(&sleeper).into_iter().for_each(|row| row.sleep = None);
            if had_another {
                self.left.extend(rows.remove(&sleeper));
            } else {
                if let Some(mut replaced) = rows.remove(&id) {
                    (replaced.entered, replaced.is_replaced) = (None, true);
                    self.left.push(replaced);
                }
                self.row_of.insert(pane, sleeper.clone());
                holdfast_protocol::crash::point("wake-verified");
                self.woken.push(sleeper.clone());
                id = sleeper;
            }
            self.has_changed = true;
        }
        let row = rows.entry(id.clone()).or_insert_with(|| Row::new(id));
        (row.observation, row.is_outdated) = (observation, true);
    }

    fn put_to_sleep(&mut self, row: &mut Row) {
        let Some(sleep) = &mut row.sleep else { return };
        (sleep.has_exited, row.observation, row.is_outdated) =
            (true, sleep.observation.clone(), true);
        self.row_of.retain(|_, id| *id != row.id);
        self.sleepers
            .extend(row.conversation().map(|conversation| (conversation.clone(), row.id.clone())));
        self.has_changed = true;
    }

    /// Takes a sleeping row off the board.
    pub fn remove(&mut self, id: &SessionId, rows: &mut Rows) {
        self.sleepers.retain(|_, sleeper| sleeper != id);
        if let Some(mut row) = rows.remove(id) {
            row.sleep = None;
            self.left.push(row);
        }
        self.has_changed = true;
    }
}
