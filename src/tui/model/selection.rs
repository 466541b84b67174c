//! Which session is selected, and moving that choice.

use holdfast_protocol::board::Urgency;
use holdfast_protocol::session::Session;

use super::{Model, Selection};

impl Model {
    pub fn selected(&self) -> Option<&Session> {
        self.board.sessions.iter().find(|session| self.is_selected(session))
    }

    pub fn is_selected(&self, session: &Session) -> bool {
        self.selection.as_ref().is_some_and(|selection| selection.id == session.id)
    }

    /// How many rows are above the selected one.
    pub fn position(&self) -> Option<usize> {
        self.shown().position(|session| self.is_selected(session))
    }

    /// Selects the row at `position`, or the last.
    pub(super) fn select_position(&mut self, position: usize) {
        self.selection = self.shown().take(position.saturating_add(1)).last().map(Selection::of);
    }

    /// Moves to the next or the previous other session that needs the user, if there is one.
    pub(super) fn select_in_need(&mut self, forwards: bool) -> bool {
        let others = self.shown().filter(|session| !self.is_selected(session)).map(Selection::of);
        let mut queue: Vec<_> =
            others.filter(|other| other.urgency <= Urgency::Attention).collect();
        queue.sort();
        let ahead = queue.partition_point(|other| Some(other) < self.selection.as_ref());
        queue.rotate_left(ahead);
        let Some(next) = (if forwards { queue.first() } else { queue.last() }) else {
            return false;
        };
        self.selection = Some(next.clone());
        true
    }
}
