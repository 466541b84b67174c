//! The board: every row, and the steps that bring them up to date after an input.

use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_config::Settings;
use holdfast_panes::Pane;
use holdfast_protocol::board::{Change, Health};
use holdfast_protocol::session::{Session, SessionId, Warning};
use holdfast_protocol::text;
use holdfast_wire::classifier;
use holdfast_wire::store::{self, Table, session_key};

use crate::activities::Activities;
use crate::checkouts::Checkouts;
use crate::cut_off::CutOffs;
use crate::interface::{Conversations, Effect, Input, Now};
use crate::model_calls::ModelCalls;
use crate::names::Names;
use crate::observation::LiveRow;
use crate::queueing::Queueing;
use crate::requests::{Parts, Request, Requests};
use crate::row::{Row, Rows, ids_where};
use crate::seats::Seats;
use crate::storage::Storage;
use crate::stored_session::{Pruner, StoredSession};
use crate::tasks::Tasks;

/// How long the first state waits for the store and the classifier.
const START_PATIENCE: Duration = Duration::from_secs(2);

pub struct Board {
    machine: String,
    settings: Arc<Settings>,
    began: Instant,
    rows: Rows,
    storage: Storage,
    pruner: Pruner,
    calls: ModelCalls,
    requests: Requests,
    names: Names,
    queue: Queueing,
    seats: Seats,
    tasks: Tasks,
    cut_offs: CutOffs,
    checkouts: Checkouts,
    activities: Activities,
    /// The observer's warnings. `None` until it has listed every session.
    observer_warnings: Option<Vec<Warning>>,
    work_warnings: Vec<Warning>,
    checkpoint_warning: Option<Warning>,
    /// The health last published. `None` until the first state is complete.
    health: Option<Health>,
}

impl Board {
    pub fn new(machine: String, settings: Arc<Settings>, now: Now) -> Board {
        let mut storage = Storage::default();
        storage.want(Table::Sessions, "");
        Board {
            machine,
            settings,
            began: now.instant,
            rows: Rows::new(),
            storage,
            pruner: Pruner::default(),
            calls: ModelCalls::default(),
            requests: Requests::default(),
            names: Names::default(),
            queue: Queueing::default(),
            seats: Seats::default(),
            tasks: Tasks::default(),
            cut_offs: CutOffs::default(),
            checkouts: Checkouts::default(),
            activities: Activities::default(),
            checkpoint_warning: None,
            observer_warnings: None,
            work_warnings: Vec::new(),
            health: None,
        }
    }

    pub fn handle(&mut self, input: Input, now: Now) -> Vec<Effect> {
        let mut effects = Vec::new();
        let Board { rows, storage, calls, .. } = self;
        match input {
            Input::Tick => self.tick(now),
            Input::DeadlinePassed => {}
            Input::Observed(mut batch) => {
                if batch.is_whole || self.observer_warnings.is_some() {
                    self.observer_warnings = Some(std::mem::take(&mut batch.warnings));
                }
                self.seats.observe(batch, rows);
            }
            Input::Settings(settings) => {
                self.settings = settings;
                self.retry_calls();
            }
            Input::Gone(gone) => {
                self.cut_offs.checked(&gone, rows, storage);
                let rowless =
                    gone.into_iter().map(|one| one.id).filter(|id| !rows.contains_key(id));
                self.pruner.prune(storage, rowless.collect(), now.instant);
            }
            Input::StoreConnected => storage.connected(),
            Input::StoreDisconnected => {
                storage.fail("the store is not up".into());
                self.store_changed();
            }
            Input::StoreAnswered(answer) => {
                storage.answered(answer);
                self.store_changed();
            }
            Input::Model(status) => {
                if calls.set_status(status) {
                    self.retry_calls();
                }
            }
            Input::Gathered(id, gathering) => {
                effects.extend(calls.gathered(id, gathering, rows, storage, now))
            }
            Input::Classified(id, answer) => {
                calls.answered(&id, answer.as_deref(), rows, storage, now)
            }
            Input::Typing(number, at, route) => self.queue.begin(number, at, route, &mut effects),
            Input::Attempted(number, report) => self.queue.finish(number, report, now),
            Input::SleepChecked(id, checked) => {
                if let Some(row) = rows.get_mut(&id) {
                    row.sleep_checked(checked, &mut effects);
                }
            }
            Input::Exited(id, freed) => {
                if let Some(row) = rows.get_mut(&id) {
                    row.exited(freed, &mut effects);
                }
            }
            Input::WakeFailed(id, why) => self.fail_to_wake(&id, why),
            Input::Account(id, process, account) => {
                if let Some(row) = rows.get_mut(&id) {
                    row.take_account(process, account);
                }
            }
            Input::Tasks(tasks) => self.tasks = Tasks(Some(tasks)),
            Input::Launched(id, name) => drop(self.names.promised.insert(id, name)),
            Input::WorkWarnings(warnings) => self.work_warnings = warnings,
            Input::GitAnswered(root, state) => self.checkouts.answered(root, state),
            Input::GitRestarted => {
                effects.extend(self.checkouts.roots().into_iter().map(Effect::AskGit))
            }
            Input::Metered(id, path, usage) => {
                if let Some(row) = rows.get_mut(&id)
                    && row.spending.counted.as_ref().is_some_and(|(asked, ..)| *asked == path)
                {
                    row.is_outdated |= std::mem::replace(&mut row.spending.usage, usage) != usage;
                }
            }
            Input::Interrupted(id) => self.queue.interrupted(&id),
            Input::TurnsRestarted => self.activities.is_forgotten = true,
            Input::Checkpointed(id) => {
                if let Some(row) = rows.get_mut(&id) {
                    row.awaited_checkpoints = row.awaited_checkpoints.saturating_sub(1);
                    row.is_outdated = true;
                }
            }
            Input::TurnNews(id, news) => {
                if let Some(row) = rows.get_mut(&id).filter(|row| row.turn_news != news) {
                    (row.turn_news, row.is_outdated) = (news, true);
                }
            }
            Input::Progress(id, progress) => {
                if let Some(row) = rows.get_mut(&id) {
                    (row.progress, row.is_outdated) = (progress, true);
                }
            }
            Input::Ports(mut ports) => {
                for row in rows.values_mut() {
                    let own = ports.remove(&row.id).unwrap_or_default();
                    row.is_outdated |= std::mem::replace(&mut row.ports, own) != row.ports;
                }
            }
            Input::CheckpointWarning(warning) => self.checkpoint_warning = warning,
            Input::Undoing(id) => self.queue.undoing(&id),
        }
        self.go_on(effects, now)
    }

    pub fn request(&mut self, request: Request, now: Now) -> Vec<Effect> {
        self.requests.add(request);
        self.go_on(Vec::new(), now)
    }

    fn go_on(&mut self, mut effects: Vec<Effect>, now: Now) -> Vec<Effect> {
        self.queue.load(&mut self.storage, now);
        self.cut_offs.load(&mut self.storage);
        self.seats.load(&self.storage, &mut self.rows);
        if self.may_decide(now) {
            self.decide(now, &mut effects);
        }
        effects.extend(self.storage.next_request().map(Effect::Store));
        effects
    }

    pub fn is_ready(&self) -> bool {
        self.health.is_some()
    }

    /// The health and every row, once the first state is complete.
    pub fn state(&self) -> Option<(Health, Vec<Session>)> {
        let sessions = self.rows.values().filter_map(|row| row.published.clone());
        Some((self.health.clone()?, sessions.collect()))
    }

    /// One row as it is published. With it come the agent's own id for its ask, and when that appeared.
    pub fn session(&self, id: &SessionId) -> Option<(&Session, Option<(String, Instant)>)> {
        let row = self.rows.get(id).filter(|row| !row.observation.is_settling)?;
        let ask = row.agent().and_then(|agent| agent.ask.as_ref()).zip(row.ask_appeared.as_ref());
        Some((row.published.as_ref()?, ask.map(|(ask, (_, at))| (ask.id.clone(), *at))))
    }

    /// Whether a row is about to be published with the end of its turn.
    pub fn awaits_checkpoint(&self, id: &SessionId) -> bool {
        self.rows.get(id).is_some_and(|row| row.awaited_checkpoints > 0)
    }

    /// The copies of the pictures that prompts name, once the queue has been read.
    pub fn image_copies(&self) -> Option<Vec<std::path::PathBuf>> {
        self.queue.is_loaded.then(|| self.queue.image_copies())
    }

    /// Every row, plain panes included.
    pub fn observations(&self) -> Vec<LiveRow> {
        let live = |row: &Row| LiveRow {
            id: row.id.clone(),
            name: row.naming.name.clone(),
            seen: row.observation.clone(),
        };
        self.rows.values().map(live).collect()
    }

    /// Every stored session's id and pane, once the store has been read.
    pub fn stored_panes(&self) -> Option<Vec<(SessionId, Pane)>> {
        let panes = || {
            self.storage.all::<StoredSession>().map(|stored| (stored.id(), stored.pane)).collect()
        };
        self.storage.is_loaded(Table::Sessions, "").then(panes)
    }

    pub fn conversations(&self) -> Conversations {
        let open =
            |row: &Row| Some((row.conversation()?.clone(), (row.id.clone(), row.is_asleep())));
        Conversations {
            live: self.rows.values().filter_map(open).collect(),
            kept: self.storage.all().collect(),
            cut_off: self.cut_offs.conversations().cloned().collect(),
            stopped: ids_where(&self.rows, Row::is_stopped).into_iter().collect(),
            agents: ids_where(&self.rows, |row| row.agent().is_some()).into_iter().collect(),
        }
    }

    fn fail_to_wake(&mut self, id: &SessionId, why: String) {
        self.rows.get_mut(id).into_iter().for_each(|row| row.fail_to_wake(why.clone()));
        self.queue.fail_to_wake(id, &why);
    }

    /// The writes to make before an orderly exit.
    pub fn last_writes(&mut self) -> Vec<store::Request> {
        self.storage.last_writes()
    }

    fn tick(&mut self, now: Now) {
        self.queue.tick(now);
        self.queue.continue_after_limits(&self.rows, now);
        self.names.forget_ended(&self.rows);
        self.storage.tick();
        self.store_changed();
        for row in self.rows.values_mut() {
            // The clock may have been set back.
            row.is_outdated |= row.marks.as_ref().is_some_and(|marks| marks.since > now.wall);
            self.calls.consider(row, now);
            row.await_late_exit();
            if let Some(after) = self.settings.config.sleep.after {
                row.sleep_if_idle_for(after.0, now);
            }
        }
        for id in ids_where(&self.rows, |row| row.has_overslept(now)) {
            self.fail_to_wake(&id, "its agent has not shown the conversation in a minute".into());
        }
        self.cut_offs.tick(&mut self.storage, now);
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

    fn store_changed(&mut self) {
        self.rows.values_mut().for_each(|row| row.is_outdated |= row.awaits_store());
    }

    fn retry_calls(&mut self) {
        for row in self.rows.values_mut() {
            row.tracker.wake();
            row.is_outdated = true;
        }
    }

    fn is_past_start(&self, now: Now) -> bool {
        self.health.is_some() || now.instant - self.began > START_PATIENCE
    }

    /// Whether enough is known to decide. A row that was built sooner would be wrong for a moment.
    fn may_decide(&self, now: Now) -> bool {
        let has_roles = self.storage.is_loaded(Table::Sessions, "")
            && self.tasks.0.is_some()
            && self.calls.has_classifier();
        self.observer_warnings.is_some() && (has_roles || self.is_past_start(now))
    }

    fn decide(&mut self, now: Now, effects: &mut Vec<Effect>) {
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
}
