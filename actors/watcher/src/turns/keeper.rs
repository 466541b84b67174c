//! One checkout's checkpoints and ledger, and the agents that are in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use holdfast_board::turns::{Prepared, Tracker};
use holdfast_checkpoints::ledger::{Ledger, Owner, Series};
use holdfast_checkpoints::{Checkpoints, Doubt};
use holdfast_protocol::session::{SessionId, short_hash};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::{Task, blocking};
use jiff::Timestamp;
use tokio::sync::{Notify, Semaphore};

use crate::messages::Actors;

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);
/// How many checkouts get a checkpoint at once that no turn waits for, as when the service starts.
const MAX_UNHURRIED: usize = 2;

pub struct Shared {
    pub context: Context,
    pub actors: Actors,
    pub unhurried: Semaphore,
    /// These two have the upkeep look at the cap on disk, and at everything.
    pub has_grown: Notify,
    pub claims_changed: Notify,
}

impl Shared {
    pub fn new(context: &Context, actors: &Actors) -> Arc<Shared> {
        Arc::new(Shared {
            context: context.clone(),
            actors: actors.clone(),
            unhurried: Semaphore::new(MAX_UNHURRIED),
            has_grown: Notify::new(),
            claims_changed: Notify::new(),
        })
    }

    pub fn settings(&self) -> holdfast_config::Checkpoints {
        self.context.settings.borrow().config.checkpoints
    }

    pub fn check_enabled(&self) -> Result<(), Failure> {
        let why = "checkpoints are off, by `enabled = false` under [checkpoints]";
        self.settings().enabled.then_some(()).ok_or_else(|| Failure::new(FailureKind::Failed, why))
    }
}

/// A session, as far as finding its turns goes.
#[derive(Clone)]
pub struct Who {
    pub id: SessionId,
    pub name: String,
    /// Its kind of agent, which is empty if it has none.
    pub kind: String,
    pub conversation: Option<String>,
}

pub struct Keeper {
    pub shared: Arc<Shared>,
    pub root: PathBuf,
    pub checkpoints: Checkpoints,
    pub ledger: Ledger,
    /// The id of the task whose worktree this is, until that is finished. It is read at each lock.
    pub task: Option<u64>,
    pub trackers: HashMap<SessionId, Tracker>,
    /// The first turns of agents that have been started, and have yet to be seen.
    pub launches: HashMap<SessionId, Prepared>,
    /// The ledger as it is on disk.
    saved: Ledger,
    heartbeat: Option<Task>,
}

impl Keeper {
    pub async fn open(shared: Arc<Shared>, root: &Path) -> Result<Keeper, Failure> {
        let checkpoints = Checkpoints::open(root, shared.context.home.state()).await?;
        let ledger = Ledger::read(checkpoints.folder()).await?;
        let (task, trackers, launches, heartbeat) = Default::default();
        let (root, saved) = (root.to_owned(), ledger.clone());
        Ok(Keeper { shared, root, checkpoints, ledger, task, trackers, launches, saved, heartbeat })
    }

    pub async fn take(&mut self, doubt: Option<Doubt>) -> Result<u64, Failure> {
        self.shared.check_enabled()?;
        let (last, access) = (self.checkpoints.last(), self.checkpoints.access().await?);
        let number = self.checkpoints.take(&access, doubt).await?;
        if Some(number) != last {
            self.shared.has_grown.notify_one();
        }
        Ok(number)
    }

    /// Writes the ledger if it has changed.
    pub async fn save(&mut self) -> Result<(), Failure> {
        let is_running = self.ledger.series.iter().any(|series| series.running().is_some());
        let file = self.heartbeat_file();
        let running = self.heartbeat.take().filter(|_| is_running);
        self.heartbeat = running.or_else(|| is_running.then(|| Task::spawn(beat(file))));
        if self.ledger != self.saved {
            self.checkpoints.make_folder().await?;
            self.ledger.write(self.checkpoints.folder()).await?;
            self.saved = self.ledger.clone();
        }
        Ok(())
    }

    /// The same, but a change that cannot be written is taken back.
    pub async fn commit(&mut self) -> Result<(), Failure> {
        self.save().await.inspect_err(|_| self.ledger = self.saved.clone())
    }

    fn heartbeat_file(&self) -> PathBuf {
        self.checkpoints.folder().join("heartbeat")
    }

    /// When the service was last known to be watching a turn here.
    pub fn last_heartbeat(&self) -> Option<Timestamp> {
        self.heartbeat_file().metadata().ok()?.modified().ok()?.try_into().ok()
    }

    fn owner<'a>(&self, who: &'a Who) -> Owner<'a> {
        let alias = short_hash(&format!("{}/{}", who.kind, who.name));
        Owner { session: &who.id, conversation: who.conversation.as_ref(), alias, task: self.task }
    }

    /// The place of a session's series in the ledger.
    pub fn find(&self, who: &Who) -> Option<usize> {
        self.ledger.find(&self.owner(who), |id| self.trackers.contains_key(id))
    }

    pub fn series(&self, who: &Who) -> Option<&Series> {
        self.ledger.series.get(self.find(who)?)
    }

    /// The same as [`Keeper::find`], but the series becomes the session's own, or is made.
    pub fn claim(&mut self, who: &Who) -> usize {
        let (place, mut owner) = (self.find(who), self.owner(who));
        // A pane whose agent has exited must not change whom the series may pass to.
        if let Some(place) = place.filter(|_| who.kind.is_empty()) {
            owner.alias.clone_from(&self.ledger.series[place].alias);
        }
        self.ledger.claim(place, owner, Timestamp::now())
    }

    pub fn who(&self, id: &SessionId) -> Option<Who> {
        let it = self.trackers.get(id)?.activity.clone();
        Some(Who { id: id.clone(), name: it.name, kind: it.kind, conversation: it.conversation })
    }

    pub fn is_in_use(&self) -> bool {
        let now = Timestamp::now();
        !self.trackers.is_empty() || self.launches.values().any(|launch| launch.expires > now)
    }

    /// Deletes the checkpoints that nothing names, and the contents that only those had.
    pub async fn prune(&mut self) -> Result<(), Failure> {
        let (mut numbers, blobs) = self.ledger.claims();
        let prepared = self.trackers.values().filter_map(|tracker| tracker.prepared.as_ref());
        numbers.extend(prepared.chain(self.launches.values()).map(|it| it.checkpoint));
        self.save().await?;
        self.checkpoints.keep_only(numbers, blobs).await?;
        self.ledger.needs_pruning = false;
        self.save().await
    }

    pub async fn delete(&mut self) -> Result<(), Failure> {
        self.checkpoints.delete().await?;
        (self.ledger, self.saved, self.heartbeat, self.launches) = Default::default();
        self.trackers.values_mut().for_each(|tracker| tracker.prepared = None);
        Ok(())
    }
}

/// Keeps a file's time up to date. After a crash, that says how long the turn is known to have lasted.
async fn beat(file: PathBuf) {
    loop {
        let file = file.clone();
        let touch = move || std::fs::File::create(file)?.set_modified(SystemTime::now());
        let _ = blocking(touch).await;
        tokio::time::sleep(HEARTBEAT_PERIOD).await;
    }
}
