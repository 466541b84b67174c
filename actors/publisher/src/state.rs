//! The published state, and the changes that move it on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use holdfast_protocol::board::{Board, Change, Health};
use holdfast_protocol::session::{Session, Warning};
use holdfast_protocol::{Failure, FailureKind, Obstacle};

use crate::shared::Rows;

/// What a client has asked to see.
#[derive(Clone, Copy, Default)]
pub struct View {
    /// Plain tmux panes too.
    pub all: bool,
    /// Removed pull requests too.
    pub history: bool,
}

impl View {
    pub fn lists(self, session: &Session) -> bool {
        self.all || !session.is_plain()
    }

    pub fn of(self, session: &Session) -> Session {
        let mut seen = session.clone();
        seen.pr_history.retain(|_| self.history);
        seen
    }
}

pub struct State {
    epoch: String,
    revision: u64,
    health: Health,
    sessions: Rows,
}

/// A change that has taken effect.
pub struct Published {
    pub revision: u64,
    pub change: Change,
    /// Whether the row that it concerns was listed without `--all` before.
    pub was_listed: bool,
}

fn without_watcher(health: &Health) -> Health {
    let message = "the watcher is not up, so rows may be old or missing; \
                   see `holdfast service status`";
    Health { stale: true, warnings: vec![Warning::new("watcher_down", message)], ..health.clone() }
}

impl State {
    pub fn new(epoch: String) -> State {
        let health = without_watcher(&Health::default());
        State { epoch, revision: 0, health, sessions: HashMap::new() }
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn rows(&self) -> impl Iterator<Item = &Session> + Clone {
        self.sessions.values().map(|row| &**row)
    }

    /// The rows, for the other actors.
    pub fn shared_rows(&self) -> Rows {
        self.sessions.clone()
    }

    fn own_rows(&self) -> impl Iterator<Item = &Session> {
        self.rows().filter(|row| row.id.machine().is_none())
    }

    pub fn board(&self, view: View) -> Board {
        let rows = self.rows().filter(|row| view.lists(row)).map(|row| view.of(row));
        Board::new(self.epoch.clone(), self.revision, self.health.clone(), rows.collect())
    }

    /// The session that `query` names. While the watcher is away, not finding one proves nothing.
    pub fn find(&self, query: &str) -> Result<&Session, Failure> {
        holdfast_protocol::board::find(self.rows(), query).map_err(|failure| {
            match self.health.warnings.first() {
                Some(warning) if self.health.stale && failure.kind == FailureKind::NotFound => {
                    Failure::new(FailureKind::Unavailable, &warning.message)
                }
                _ => failure,
            }
        })
    }

    /// Applies a change, unless it changes nothing.
    pub fn apply(&mut self, change: Change) -> Option<Published> {
        let before = match &change {
            Change::Session { session }
                if self.sessions.get(&session.id).map(|row| &**row) != Some(session) =>
            {
                self.sessions.insert(session.id.clone(), Arc::new((**session).clone()))
            }
            Change::Removed { id } => Some(self.sessions.remove(id)?),
            Change::Health { health } if *health != self.health => {
                self.health = health.clone();
                None
            }
            Change::Session { .. } | Change::Health { .. } | Change::Unknown => return None,
        };
        self.revision += 1;
        let was_listed = before.is_some_and(|row| !row.is_plain());
        Some(Published { revision: self.revision, change, was_listed })
    }

    /// The changes that lead from this state to a whole new one of the watcher's.
    pub fn changes_to(&self, health: Health, sessions: Vec<Session>) -> Vec<Change> {
        let staying: HashSet<_> = sessions.iter().map(|row| &row.id).collect();
        let leaving = self.own_rows().map(|row| &row.id).filter(|id| !staying.contains(id));
        let mut changes: Vec<_> = leaving.map(|id| Change::Removed { id: id.clone() }).collect();
        changes.extend(sessions.into_iter().map(|row| Change::Session { session: row.into() }));
        changes.push(Change::Health { health });
        changes
    }

    /// The changes for when the watcher has gone: every row stays, marked stale.
    pub fn going_stale(&self) -> Vec<Change> {
        let marked_stale =
            |row: &Session| Session { stale: true, obstacle: Some(Obstacle::Stale), ..row.clone() };
        self.changes_to(without_watcher(&self.health), self.own_rows().map(marked_stale).collect())
    }
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::SessionId;

    use super::*;

    fn row(name: &str) -> Session {
        let mut row = Session::default();
        (row.id, row.name) = (SessionId::derive(name), name.into());
        row
    }

    fn apply_all(state: &mut State, changes: Vec<Change>) -> usize {
        changes.into_iter().filter_map(|change| state.apply(change)).count()
    }

    #[test]
    fn a_whole_state_publishes_only_what_differs() {
        let mut state = State::new("e".into());
        let first = state.changes_to(Health::default(), vec![row("a"), row("b")]);
        assert_eq!(apply_all(&mut state, first), 3);
        let second = state.changes_to(Health::default(), vec![row("a"), row("c")]);
        assert_eq!(apply_all(&mut state, second), 2);
        assert_eq!(state.find("b").unwrap_err().kind, FailureKind::NotFound);
    }

    #[test]
    fn without_the_watcher_rows_stay_and_a_missing_one_is_not_called_gone() {
        let mut state = State::new("e".into());
        let first = state.changes_to(Health::default(), vec![row("a")]);
        apply_all(&mut state, first);
        let stale = state.going_stale();
        apply_all(&mut state, stale);
        assert!(state.find("a").unwrap().stale);
        assert_eq!(state.find("b").unwrap_err().kind, FailureKind::Unavailable);
    }
}
