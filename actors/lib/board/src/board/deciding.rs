//! The steps that bring the rows up to date after an input, and publish them.

use std::time::Duration;

use holdfast_protocol::board::{Change, Health};
use holdfast_protocol::session::Warning;
use holdfast_protocol::text;
use holdfast_wire::classifier;
use holdfast_wire::store::{Table, session_key};

use super::Board;
use crate::interface::{Effect, Now};
use crate::requests::Parts;
use crate::row::Row;

/// How long the first state waits for the store and the classifier.
const START_PATIENCE: Duration = Duration::from_secs(2);

impl Board {
    fn is_past_start(&self, now: Now) -> bool {
        self.health.is_some() || now.instant - self.began > START_PATIENCE
    }

    /// Whether enough is known to decide. A row that was built sooner would be wrong for a moment.
    pub(super) fn may_decide(&self, now: Now) -> bool {
        let has_roles = self.storage.is_loaded(Table::Sessions, "")
            && self.tasks.0.is_some()
            && self.calls.has_classifier();
        self.observer_warnings.is_some() && (has_roles || self.is_past_start(now))
    }

    pub(super) fn decide(&mut self, now: Now, effects: &mut Vec<Effect>) {
        let Board { rows, storage, requests, names, queue, seats, cut_offs, .. } = self;
        rows.values_mut().filter(|row| row.is_outdated).for_each(|row| row.restore(storage));
        // A session that a reboot has ended is marked as cut off before it gets its row back.
        let finished = if cut_offs.has_checked {
            self.tasks.advance(rows, seats, storage)
        } else {
            Vec::new()
        };
        cut_offs.clear(storage, |_, id| finished.contains(id));
        let mut entered = Vec::new();
        for row in rows.values_mut().filter(|row| row.is_outdated) {
            if row.has_lost_its_agent() {
                cut_offs.note_leaving(row, storage, now);
            }
            if row.follow(storage, &self.settings.config, now) {
                cut_offs
                    .clear(storage, |marked, _| row.conversation().is_some_and(|it| it == marked));
                entered.push(row.id.clone());
            }
        }
        if queue.is_loaded {
            seats.woken.drain(..).filter_map(|id| rows.get(&id)).for_each(|row| queue.woken(row));
            for (pane, id) in seats.taken_over.drain(..) {
                cut_offs.clear(storage, |_, marked| *marked == id);
                rows.get(&id).into_iter().for_each(|row| queue.taken_over(&pane, row));
            }
        }
        names.assign(rows);
        entered.iter().filter_map(|id| rows.get(id)).for_each(|row| queue.bring_back(row, rows));
        self.activities.leave(&seats.left, effects);
        self.activities.advance(rows, effects);
        let left_before = seats.left.len();
        let (session, written) = Default::default();
        requests.apply(Parts {
            session,
            written,
            rows,
            storage,
            names,
            queue,
            seats,
            cut_offs,
            now,
        });
        queue.continuation.clone_from(&self.settings.config.limits.prompt);
        queue.advance(rows, storage, now, effects);
        queue.explain_cut_off(cut_offs.conversations());
        effects.extend(seats.take_changes().map(Effect::Panes));
        self.checkouts.advance(rows, &seats.left, effects);
        self.activities.leave(&seats.left[left_before..], effects);
        let mut changes = self.remove_ended_rows(now);
        let Board { rows, storage, calls, .. } = self;
        for row in rows.values_mut().filter(|row| row.is_outdated) {
            row.is_outdated = false;
            effects.extend(row.meter(now).into_iter().chain(row.read_account()));
            changes.extend(row.publish(storage, &self.machine, now));
            calls.consider(row, now);
        }
        calls.start(rows, now, effects);
        effects.extend(self.publish(changes, now));
        self.requests.reply(&self.storage, effects);
        effects.append(&mut self.queue.replies);
        for row in self.rows.values_mut().filter(|row| !row.is_outdated) {
            row.advance_sleep(&self.storage, effects);
        }
        effects.extend(self.cut_offs.take_check(&self.storage).then_some(Effect::CheckPanes));
    }

    fn publish(&mut self, mut changes: Vec<Change>, now: Now) -> Option<Effect> {
        let (health, is_past_start) = (self.current_health(), self.is_past_start(now));
        let Some(published) = &mut self.health else {
            let is_missing = |row: &Row| row.observation.is_settling && row.published.is_none();
            // The first board after a reboot must say what was cut off.
            let awaits_records =
                (self.storage.is_loading() || !self.cut_offs.has_checked) && !is_past_start;
            self.health =
                (!awaits_records && !self.rows.values().any(is_missing)).then_some(health);
            return self.health.as_ref().map(|_| Effect::Ready);
        };
        if *published != health {
            *published = health.clone();
            changes.push(Change::Health { health });
        }
        (!changes.is_empty()).then_some(Effect::Publish(changes))
    }

    fn current_health(&self) -> Health {
        let (persistence, mut warnings) = self.storage.health();
        warnings.extend(self.observer_warnings.iter().flatten().cloned());
        warnings.extend(self.queue.warnings(&self.rows));
        warnings.extend(self.cut_offs.warning());
        warnings.extend(self.work_warnings.iter().chain(&self.checkpoint_warning).cloned());
        warnings.extend(
            self.settings.warnings.iter().map(|line| Warning::new("config", text::plain(line))),
        );
        let classifier::Status { health: model, note, usage, .. } =
            self.calls.status(&self.settings.config);
        let model_note = note.as_deref().map(text::plain);
        Health { persistence, model, model_note, usage, warnings, ..Health::default() }
    }

    /// Stores the last state of the rows that have left, and gives the changes that remove them.
    fn remove_ended_rows(&mut self, now: Now) -> Vec<Change> {
        let mut changes = Vec::new();
        for mut row in std::mem::take(&mut self.seats.left) {
            self.cut_offs.note_leaving(&mut row, &mut self.storage, now);
            row.task = None;
            if row.is_replaced {
                self.storage.remove(&session_key(&row.id));
            } else if row.is_restored() {
                row.store(&mut self.storage);
            }
            changes.extend(row.published.map(|_| Change::Removed { id: row.id }));
        }
        changes
    }
}
