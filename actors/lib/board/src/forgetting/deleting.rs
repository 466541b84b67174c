//! Deleting a conversation's records from the board, and its names from the records that stay.

use holdfast_protocol::Failure;
use holdfast_wire::store::{Table, session_key};

use super::{Deletion, Forgetting};
use crate::conversation::Kept;
use crate::cut_off::CutOffs;
use crate::queueing::Queueing;
use crate::row::{Row, Rows, ids_where};
use crate::seats::Seats;
use crate::storage::Storage;
use crate::stored_session::{Naming, StoredSession};

impl Deletion {
    /// Removes its sleeping rows, and says whether the rest can be deleted now. A row that leaves
    /// the board is stored once more as it goes, so that has to be over first.
    pub(crate) fn prepare(
        &self,
        rows: &mut Rows,
        seats: &mut Seats,
        storage: &mut Storage,
        queue: &Queueing,
    ) -> Result<bool, Failure> {
        self.heirs.iter().for_each(|key| storage.want(Table::Conversations, key));
        let is_loaded = queue.is_loaded
            && storage.is_loaded(Table::Sessions, "")
            && self.heirs.iter().all(|key| storage.is_loaded(Table::Conversations, key));
        if !is_loaded && storage.is_failing() {
            return Err(Failure::failed("the store is failing"));
        }
        let is_its = |id: &String| self.plan.is_asked && self.plan.conversations.contains(id);
        let goes = |row: &Row| row.is_asleep() && row.conversation().is_some_and(is_its);
        ids_where(rows, goes).iter().for_each(|id| seats.remove(id, rows));
        Ok(is_loaded && seats.left.is_empty())
    }

    /// A conversation that has been opened again since the plan was made is left alone.
    pub(crate) fn apply(
        &self,
        rows: &mut Rows,
        storage: &mut Storage,
        queue: &mut Queueing,
        cut_offs: &mut CutOffs,
    ) {
        let Forgetting { conversations, prompts, names, .. } = &self.plan;
        let open: Vec<_> = rows.values().filter_map(|row| row.conversation().cloned()).collect();
        let is_forgotten = |id: &String| conversations.contains(id) && !open.contains(id);

        for scope in &self.scopes {
            if !open.iter().any(|id| scope.ends_with(&format!("/{id}"))) {
                rows.values_mut().for_each(|row| row.tracker.forget(scope));
                storage.delete(scope);
            }
        }
        for id in conversations.iter().filter(|id| is_forgotten(id)) {
            cut_offs.clear(storage, |marked, _| marked == id);
            storage.delete(&Kept::key(id));
        }
        queue.forget(names, |prompt| match &prompt.target.conversation {
            Some(id) if conversations.contains(id) => is_forgotten(id),
            _ => prompts.contains(&prompt.number),
        });

        let heirs = storage.all::<Kept>().filter(|kept| kept.has_inherited(names));
        for kept in heirs.filter(|kept| !open.contains(&kept.id)).collect::<Vec<_>>() {
            storage.put(&Kept::key(&kept.id), &Kept { name: String::new(), ..kept });
        }
        let ended = storage.all::<StoredSession>().filter(|one| !rows.contains_key(&one.id()));
        for mut stored in ended.collect::<Vec<_>>() {
            if stored.entered.take_if(|entered| is_forgotten(&entered.conversation)).is_some() {
                (stored.marks, stored.sleep, stored.last_seen) = (None, None, None);
            }
            if names.are_in(&stored.naming.name) || names.are_in(&stored.naming.position) {
                stored.naming = Naming::default();
            }
            for text in [&mut stored.pane.name, &mut stored.pane.label] {
                if names.are_in(&*text) {
                    text.clear();
                }
            }
            storage.put(&session_key(&stored.id()), &stored);
        }
    }
}
