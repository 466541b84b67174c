//! Names that stay put: a session keeps the name that it was first shown with.

use std::collections::HashMap;

use holdfast_protocol::session::{PaneKind, SessionId};
use holdfast_protocol::{Failure, FailureKind};

use crate::row::{Row, Rows, ids_where};

const MAX_NAME_CHARS: usize = 64;

/// Refuses a name that a session cannot have.
pub fn check(name: &str) -> Result<(), Failure> {
    let is_plain = holdfast_protocol::text::line(name, MAX_NAME_CHARS) == name;
    if name.is_empty() || !is_plain || name.contains(':') || name.starts_with(['-', '%']) {
        let message = format!(
            "a name has 1 to {MAX_NAME_CHARS} characters on one line, no `:`, and no `-` or `%` first"
        );
        return Err(Failure::new(FailureKind::Usage, message));
    }
    Ok(())
}

#[derive(Default)]
pub struct Names {
    owners: HashMap<String, SessionId>,
    /// The names for panes that Holdfast has opened, until they have a row.
    pub promised: HashMap<SessionId, String>,
    /// The first session at each position of each tmux server.
    first_at: HashMap<(String, String), SessionId>,
}

impl Names {
    /// Gives each row that has changed a name that no other row has.
    pub fn assign(&mut self, rows: &mut Rows) {
        self.grant_wishes(rows);
        self.mark_guests(rows);
        let mut due = Vec::new();
        for row in rows.values_mut().filter(|row| row.is_outdated && row.is_shown()) {
            let pane = &row.observation.pane;
            let position = if pane.name.is_empty() { &row.observation.project } else { &pane.name };
            let before = std::mem::replace(&mut row.naming.position, position.clone());
            let is_stored = row.naming.is_fixed;
            let has_woken = row.observation.agent.is_some() && row.id != pane.session_id();
            let has_moved = before.split(':').next() != position.split(':').next();
            row.naming.is_guest |= has_woken && has_moved && pane.kind == PaneKind::Tmux;
            let would_take_name = row.naming.is_guest && !position.contains(':');
            let follows_position = !row.naming.is_fixed && !would_take_name;
            if row.naming.name.is_empty() && row.is_left_behind() {
                row.naming.name = format!("{}-shell", position.replace(':', "-"));
                row.naming.is_fixed = true;
            } else if row.naming.name.is_empty() || follows_position && before != *position {
                row.naming.name = position.clone();
            }
            row.naming.is_fixed |= row.observation.agent.is_some() || pane.kind == PaneKind::Held;
            let rank = (!is_stored, !row.naming.is_fixed, row.observation.started);
            due.push((rank, row.id.clone(), before));
        }
        // Stored names come first, then those of agents, and among those the oldest pane's.
        due.sort();
        for (_, id, before) in due {
            let wanted = rows[&id].naming.name.clone();
            let candidates = (2..).map(|count| format!("{wanted}-{count}"));
            let mut candidates = [wanted.clone()].into_iter().chain(candidates);
            let name = candidates.find(|name| self.other_owner(name, &id, rows).is_none());
            let changed_owner = self.note_position(&rows[&id], &before, rows);
            if let Some((row, name)) = rows.get_mut(&id).zip(name) {
                self.owners.insert(name.clone(), id);
                let is_held = row.observation.pane.kind == PaneKind::Held;
                row.naming.is_guest |=
                    is_held && name != row.naming.position && !row.naming.is_chosen;
                (row.naming.name, row.naming.position_changed_owner) = (name, changed_owner);
            }
        }
    }

    /// A pane is a guest if another row's agent bears the name of its tmux session. A command that
    /// is repeated after that agent has gone then finds nothing.
    fn mark_guests(&self, rows: &mut Rows) {
        let is_new_guest = |row: &Row| {
            let pane = &row.observation.pane;
            let session = pane.name.split(':').next().unwrap_or_default();
            pane.kind == PaneKind::Tmux
                && !row.naming.is_guest
                && self.other_owner(session, &row.id, rows).is_some_and(|it| it.agent().is_some())
        };
        for id in ids_where(rows, is_new_guest) {
            if let Some(row) = rows.get_mut(&id) {
                (row.naming.is_guest, row.is_outdated) = (true, true);
            }
        }
    }

    /// A pane with no agent gives its name up to the row that has resumed its conversation.
    fn grant_wishes(&mut self, rows: &mut Rows) {
        let promised = self.promised.extract_if(|id, _| rows.contains_key(id));
        let mut wishes: Vec<_> = promised.map(|(id, name)| (id, (name, false))).collect();
        for (id, _) in &wishes {
            if let Some(row) = rows.get_mut(id) {
                row.naming.is_guest = row.observation.pane.kind == PaneKind::Tmux;
            }
        }
        let wish = |row: &mut Row| Some((row.id.clone(), row.wanted_name.take()?));
        wishes.extend(rows.values_mut().filter_map(wish));
        for (id, (name, is_chosen)) in wishes {
            let owner = self
                .other_owner(&name, &id, rows)
                .filter(|owner| owner.agent().is_none() && !owner.is_stopped());
            let owner = owner.map(|owner| owner.id.clone());
            if let Some(owner) = owner.and_then(|id| rows.get_mut(&id)) {
                (owner.naming.name, owner.naming.is_chosen, owner.is_outdated) =
                    (String::new(), false, true);
                self.owners.insert(name.clone(), id.clone());
            }
            if let Some(row) = rows.get_mut(&id) {
                (row.naming.name, row.naming.is_fixed, row.is_outdated) = (name, true, true);
                row.naming.is_chosen |= is_chosen;
            }
        }
    }

    /// Whether the row's position was another's, given the position that the row had `before`.
    fn note_position(&mut self, row: &Row, before: &str, rows: &Rows) -> bool {
        let (pane, naming) = (&row.observation.pane, &row.naming);
        if pane.kind != PaneKind::Tmux || !naming.position.contains(':') {
            return false;
        }
        let key = (pane.generation.clone(), naming.position.clone());
        let first = self.first_at.entry(key).or_insert_with(|| row.id.clone());
        if before.is_empty() && !rows.contains_key(first) {
            *first = row.id.clone();
        }
        if before == naming.position { naming.position_changed_owner } else { *first != row.id }
    }

    fn other_owner<'a>(&self, name: &str, id: &SessionId, rows: &'a Rows) -> Option<&'a Row> {
        let owner = rows.get(self.owners.get(name).filter(|owner| *owner != id)?)?;
        (owner.naming.name == name).then_some(owner)
    }

    pub fn forget_ended(&mut self, rows: &Rows) {
        self.owners.retain(|name, id| rows.get(id).is_some_and(|row| row.naming.name == *name));
    }

    pub fn rename(&mut self, id: &SessionId, name: &str, rows: &mut Rows) -> Result<(), Failure> {
        let name = name.trim();
        check(name)?;
        let has_id = rows.values().find(|row| row.id.as_str() == name && row.id != *id);
        if let Some(owner) = self.other_owner(name, id, rows).or(has_id) {
            let message = format!("the session {} is already called {name:?}", owner.id);
            return Err(Failure::new(FailureKind::Usage, message));
        }
        if let Some(row) = rows.get_mut(id) {
            (row.naming.name, row.naming.is_fixed, row.naming.is_chosen) =
                (name.to_owned(), true, true);
            self.owners.insert(name.to_owned(), id.clone());
        }
        Ok(())
    }
}
