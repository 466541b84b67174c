//! The board: every row, and what each input changes.

mod deciding;

use std::sync::Arc;
use std::time::Instant;

use holdfast_config::Settings;
use holdfast_panes::Pane;
use holdfast_protocol::board::Health;
use holdfast_protocol::session::{Session, SessionId, Warning};
use holdfast_wire::store::{self, Table};

use crate::activities::Activities;
use crate::checkouts::Checkouts;
use crate::cut_off::CutOffs;
use crate::interface::{Conversations, Effect, Input, Now};
use crate::model_calls::ModelCalls;
use crate::names::Names;
use crate::observation::LiveRow;
use crate::queueing::Queueing;
use crate::requests::{Request, Requests};
use crate::row::{Row, Rows, ids_where};
use crate::seats::Seats;
use crate::storage::Storage;
use crate::stored_session::{Pruner, StoredSession};
use crate::tasks::Tasks;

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

    fn store_changed(&mut self) {
        self.rows.values_mut().for_each(|row| row.is_outdated |= row.awaits_store());
    }

    fn retry_calls(&mut self) {
        for row in self.rows.values_mut() {
            row.tracker.wake();
            row.is_outdated = true;
        }
    }
}
