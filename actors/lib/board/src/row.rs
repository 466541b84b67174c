//! One session on the board: the last observation of it, and what is remembered between them.

use std::time::Instant;

use holdfast_agents::AgentState;
use holdfast_config::Config;
use holdfast_protocol::Obstacle;
use holdfast_protocol::board::Change;
use holdfast_protocol::session::{PaneKind, Session, SessionId, TaskStatus, Warning};
use holdfast_protocol::work::Git;
use holdfast_tracking::{Lookup, Scope, ScopeStore, SessionTracker, Situation, Stored, Tracked};
use holdfast_wire::store::{Table, session_key};
use jiff::Timestamp;

use crate::conversation::Kept;
use crate::exit::Exit;
use crate::interface::Now;
use crate::marks::Marks;
use crate::observation::Observation;
use crate::published;
use crate::storage::Storage;
use crate::stored_session::{Entered, Naming, Sleep, StoredSession, scopes_prefix};

#[derive(Default)]
pub struct Row {
    pub id: SessionId,
    pub observation: Observation,
    pub marks: Option<Marks>,
    pub naming: Naming,
    /// A name to take if no agent has it, and whether the user chose it.
    pub wanted_name: Option<(String, bool)>,
    pub is_pinned: bool,
    pub entered: Option<Entered>,
    /// Its scope's records when its conversation was last stored.
    pub last_tracked: Option<Stored>,
    pub sleep: Option<Sleep>,
    pub sleeping: SleepSteps,
    /// The task whose row it is, and whether `finish` has begun to remove that.
    pub task: Option<u64>,
    pub is_task_ending: bool,
    /// The account of its task's agent.
    pub account: Option<(holdfast_os::ProcessId, holdfast_panes::account::Account)>,
    /// The pull requests that a handoff has yet to give to its conversation.
    pub inherited: Vec<holdfast_protocol::prs::Pr>,
    pub is_turn_cut_off: bool,
    /// Whether a row that has woken has taken its pane.
    pub is_replaced: bool,
    pub queue: QueueSummary,
    pub checkout: Checkout,
    /// While the checkpoint at a turn's end is awaited, the row stays as it was published.
    pub awaited_checkpoints: u32,
    pub turn_news: crate::turns::TurnNews,
    pub spending: Spending,
    pub ports: Vec<u16>,
    pub progress: Option<String>,
    /// A turn that has ended though its transcript does not say so, and when that was first seen.
    pub unrecorded_end: Option<(Timestamp, Instant)>,
    pub tracker: SessionTracker,
    pub published: Option<Session>,
    /// Whether something has happened that may change what is published.
    pub is_outdated: bool,
    /// The published ask's id, and when it first appeared.
    pub ask_appeared: Option<(String, Instant)>,
    /// Whether the store knew this session already. `None` until the store has been read.
    was_stored: Option<bool>,
    /// Whether its stored scopes have yet to be read.
    awaits_scopes: bool,
}

/// The steps of going to sleep and of waking that are not stored.
#[derive(Default)]
pub struct SleepSteps {
    pub exit: Option<Exit>,
    /// When it was last to be put to sleep for being idle.
    pub tried: Option<Instant>,
    pub is_launch_due: bool,
}

/// What a row says of its prompts.
#[derive(Default, PartialEq)]
pub struct QueueSummary {
    /// How many are unfinished.
    pub count: u32,
    /// Whether one is on its way to the agent.
    pub is_pending: bool,
    /// Why one cannot go on until the user acts.
    pub stalled: Option<String>,
    /// What the typist found in the way of the next one, which the row alone does not show.
    pub obstacle: Option<Obstacle>,
    pub warnings: Vec<Warning>,
}

/// What is known of a row's git checkout.
#[derive(Default)]
pub struct Checkout {
    pub git: Option<Git>,
    pub warnings: Vec<Warning>,
    /// The address of its branch's pull request.
    pub branch_pr: Option<String>,
}

/// What a row's conversation has spent.
#[derive(Default)]
pub struct Spending {
    pub usage: Option<holdfast_protocol::usage::Usage>,
    /// The transcript that was last counted, its length then, and when that was.
    pub counted: Option<(std::path::PathBuf, u64, Instant)>,
}

/// Stands in for the store while a scope waits to learn what its conversation has kept.
struct Unread;

impl ScopeStore for Unread {
    fn load(&self, _: &Scope) -> Lookup {
        Lookup::Unreadable
    }

    fn save(&mut self, _: &Scope, _: &Stored) {}

    fn is_settled(&self, _: &Scope) -> bool {
        false
    }
}

impl Row {
    pub fn new(id: SessionId) -> Row {
        Row { id, is_outdated: true, ..Row::default() }
    }

    pub fn agent(&self) -> Option<&AgentState> {
        self.observation.state()
    }

    pub fn conversation(&self) -> Option<&String> {
        self.observation.conversation()
    }

    pub fn branch(&self) -> Option<&str> {
        self.checkout.git.as_ref()?.branch.as_deref()
    }

    /// Whether it is a shell that a sleeping or woken agent has left. The names by which that agent
    /// was known must not lead to it.
    pub fn is_left_behind(&self) -> bool {
        self.observation.agent.is_none()
            && self.id != self.observation.pane.session_id()
            && !self.is_stopped()
    }

    /// Whether it has no pane: it sleeps, or is stopped.
    pub fn is_asleep(&self) -> bool {
        self.sleep.as_ref().is_some_and(|sleep| sleep.has_exited)
    }

    /// Whether the agent that had its conversation has gone.
    pub fn has_lost_its_agent(&self) -> bool {
        let process = self.observation.agent.as_ref().map(|agent| agent.process);
        !self.observation.is_settling
            && self
                .entered
                .as_ref()
                .is_some_and(|it| Some(it.process) != process || self.is_stopped())
    }

    pub fn store(&self, storage: &mut Storage) {
        if self.naming.is_fixed {
            let pane = self.observation.pane.clone();
            let stored = StoredSession {
                row: Some(self.id.clone()).filter(|id| *id != pane.session_id()),
                pane,
                marks: self.marks.clone(),
                naming: self.naming.clone(),
                pinned: self.is_pinned,
                entered: self.entered.clone(),
                sleep: self.sleep.clone(),
                task: self.task,
                last_seen: (self.task.is_some() && self.sleep.is_none()).then(|| self.last_seen()),
                inherited: self.inherited.clone(),
            };
            storage.put(&session_key(&self.id), &stored);
        }
    }

    /// Whether the last observation is one to publish.
    pub fn is_shown(&self) -> bool {
        let has_pane = self.observation.pane.kind != PaneKind::Process;
        !self.observation.is_settling && (has_pane || self.agent().is_some())
    }

    /// Whether an answer from the store may change the row.
    pub fn awaits_store(&self) -> bool {
        self.was_stored.is_none() || self.awaits_scopes || self.tracker.awaits_store()
    }

    /// Whether its records are on their way from a store that answers.
    pub fn is_loading(&self, storage: &Storage) -> bool {
        self.awaits_scopes && storage.is_loading()
    }

    pub fn is_restored(&self) -> bool {
        self.was_stored.is_some()
    }

    /// Takes up what the store has of this session, once that has been read.
    pub fn restore(&mut self, storage: &Storage) {
        if self.was_stored.is_none() && storage.is_loaded(Table::Sessions, "") {
            let stored = storage.get::<StoredSession>(&session_key(&self.id));
            self.was_stored = Some(stored.is_some());
            if let Some(stored) = stored {
                (self.marks, self.is_pinned, self.entered) =
                    (stored.marks, stored.pinned, stored.entered);
                (self.task, self.inherited) = (stored.task, stored.inherited);
                if stored.naming.is_fixed {
                    self.naming = stored.naming;
                }
            }
        }
    }

    /// Brings the marks and the tracker up to the last observation. Says whether its agent has just
    /// opened a conversation.
    pub fn follow(&mut self, storage: &mut Storage, config: &Config, now: Now) -> bool {
        let situation = self.situation(config);
        let key = self.conversation().map(|conversation| Kept::key(conversation));
        key.iter().for_each(|key| storage.want(Table::Conversations, key));
        let lacks_kept = key.is_some_and(|key| !storage.is_loaded(Table::Conversations, &key));
        let lacks_scopes = situation.is_some() && !self.load_scopes(storage);
        self.awaits_scopes = lacks_scopes || lacks_kept;
        let scope = situation
            .as_ref()
            .map(|(scope, _)| scope)
            .filter(|_| !self.awaits_scopes && !self.is_stopped());
        let has_entered = scope.is_some_and(|scope| self.enter(scope, storage, config, now));
        if lacks_kept && !storage.is_failing() {
            self.tracker.observe(situation, &Unread, now.instant);
        } else {
            self.tracker.observe(situation, storage, now.instant);
        }
        if !self.awaits_scopes {
            self.take_up_prs(storage, now);
        }
        if self.is_stopped() {
            self.marks = self.agent().map(|_| Marks::stopped(self.marks.clone(), now.wall));
        } else if !self.observation.is_settling {
            let is_viewed = self.observation.is_viewed;
            let next = |state| Marks::after(self.marks.as_ref(), state, is_viewed, now.wall);
            self.marks = self.agent().map(next);
        }
        has_entered
    }

    /// Says whether its scopes are loaded. A new session does not wait for a store that fails.
    fn load_scopes(&self, storage: &mut Storage) -> bool {
        let prefix = scopes_prefix(&self.id);
        if self.was_stored == Some(false) && storage.is_failing() {
            storage.mark_loaded(Table::Scopes, &prefix);
        }
        storage.want(Table::Scopes, &prefix);
        storage.is_loaded(Table::Scopes, &prefix)
    }

    fn situation(&self, config: &Config) -> Option<(Scope, Situation)> {
        let agent = self.agent()?;
        let conversation = agent.identity.conversation.as_ref()?;
        let has_open_tasks = agent.tasks.iter().any(|task| task.status != TaskStatus::Completed);
        let situation = Situation {
            status: agent.status,
            timeline: agent.timeline.clone().unwrap_or_default(),
            awaits_baseline: agent.timeline.is_none(),
            jobs: published::items(&agent.jobs, |job| published::line(&job.label)),
            remotes: self.observation.remotes.clone(),
            host: config.github.host(),
            branch: self.branch().map(str::to_owned),
            branch_pr: self.checkout.branch_pr.clone(),
            linked_prs: agent.linked_prs.clone(),
            wants_summary: config.model.summaries && !has_open_tasks,
            wants_title: agent.title.is_none(),
        };
        Some((Scope::new(&self.id, &self.observation.pane.key(), conversation), situation))
    }

    /// Builds the row and stores its marks. Gives the change to publish, if there is one.
    pub fn publish(&mut self, storage: &mut Storage, machine: &str, now: Now) -> Option<Change> {
        if self.observation.is_settling || self.awaited_checkpoints > 0 {
            return None;
        }
        if !self.is_shown() {
            return self.published.take().map(|_| Change::Removed { id: self.id.clone() });
        }
        self.is_turn_cut_off = false;
        let _ = if self.is_asleep() { self.keep_records(storage) } else { self.keep(storage) };
        let session = self.session(storage, machine);
        self.ask_appeared = session.ask.as_ref().map(|ask| {
            let earlier = self.ask_appeared.take().filter(|(id, _)| *id == ask.id);
            earlier.unwrap_or_else(|| (ask.id.clone(), now.instant))
        });
        self.store(storage);
        if self.published.as_ref() == Some(&session) {
            return None;
        }
        self.published = Some(session.clone());
        Some(Change::Session { session: session.into() })
    }

    fn session(&mut self, storage: &Storage, machine: &str) -> Session {
        let mut session = published::session(&self.observation, self.marks.as_ref(), machine);
        let Naming { name, position, position_changed_owner, is_guest, .. } = self.naming.clone();
        session.id = self.id.clone();
        (session.name, session.position) = (name, position);
        (session.position_changed_owner, session.guest) = (position_changed_owner, is_guest);
        if self.is_left_behind() {
            (session.position, session.label) = (session.name.clone(), None);
        }
        (session.pinned, session.queued) = (self.is_pinned, self.queue.count);
        (session.prompt_pending, session.stalled_prompt) =
            (self.queue.is_pending, self.queue.stalled.clone());
        session.warnings.extend(self.queue.warnings.clone());
        if self.observation.checkout.is_some() {
            session.git = self.checkout.git.clone();
            session.warnings.extend(self.checkout.warnings.clone());
            session.warnings.extend(self.turn_news.warnings.clone());
        }
        let unread = self.marks.as_ref().filter(|marks| marks.unread);
        session.pr_news = unread.and_then(|marks| marks.pr_news.clone());
        session.ports.clone_from(&self.ports);
        session.progress = self.progress.as_deref().map(published::line);
        session.usage = self.spending.usage;
        session.limit = self.agent().and_then(|agent| agent.limit);
        session.asleep = self.is_asleep();
        if self.is_stopped() {
            published::show_as_stopped(&mut session);
        }
        session.turn_cut_off = self.is_turn_cut_off;
        session.reply.take_if(|_| self.is_turn_cut_off);
        let failure = self.sleep.as_ref().and_then(|sleep| sleep.failure.as_ref());
        session.warnings.extend(
            failure.map(|why| Warning::new("wake_failed", format!("it did not wake: {why}"))),
        );
        if !self.is_loading(storage) {
            let Tracked { summary, title, prs, removed, warnings } = self.tracker.tracked(storage);
            (session.summary, session.prs, session.pr_history) = (summary, prs, removed);
            session.title = session.title.take().or(title);
            session.warnings.extend(warnings);
        }
        session.prs.splice(..0, self.inherited.iter().cloned());
        session.pr_history.retain(|old| self.inherited.iter().all(|pr| pr.key() != old.key()));
        session.obstacle = Obstacle::of(&session).or(self.queue.obstacle);
        session
    }
}

/// Every row, by its id.
pub type Rows = std::collections::BTreeMap<SessionId, Row>;

pub fn ids_where(rows: &Rows, is_wanted: impl Fn(&Row) -> bool) -> Vec<SessionId> {
    rows.values().filter(|row| is_wanted(row)).map(|row| row.id.clone()).collect()
}
