//! What the requests of the work actor share.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use holdfast_board::record::Record;
use holdfast_config::{Config, Settings};
use holdfast_git::made::Made;
use holdfast_panes::held::Terminal;
use holdfast_protocol::Failure;
use holdfast_runtime::link::Link;
use holdfast_runtime::role::Context;
use holdfast_wire::store::{Entry, Request};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

use crate::messages::{Actors, ToBoard};
use crate::store_link;

/// How long a store that has died has to come back.
const STORE_PATIENCE: Duration = Duration::from_secs(10);
pub const POLL_PERIOD: Duration = Duration::from_millis(40);

pub struct Shared {
    pub context: Context,
    pub actors: Actors,
    pub store: Link<Request>,
    pub terminal: Terminal,
    pub turns: Mutex<HashMap<PathBuf, Arc<Mutex<()>>>>,
    /// The ids of the starts and worktrees that a request is working on.
    pub busy: std::sync::Mutex<HashSet<u64>>,
    /// For each worktree, the check that its last land has failed.
    pub failed_checks: Mutex<HashMap<u64, FailedCheck>>,
    /// Has the upkeep look again now.
    pub upkeep_due: Notify,
}

/// Marks a start or a worktree as being worked on, until it is dropped.
pub struct Busy<'a>(&'a Shared, u64);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.busy_ids().remove(&self.1);
    }
}

/// Repeats a call that needs the store until it succeeds, or the store has had its time.
pub async fn with_store<T, F: Future<Output = Result<T, Failure>>>(
    call: impl Fn() -> F,
) -> Result<T, Failure> {
    let outcome = store_link::retry_for(STORE_PATIENCE, call).await;
    // A client repeats a request that fails as unavailable, and this one may be half done.
    outcome.map_err(|failure| Failure::failed(failure.message))
}

impl Shared {
    /// The settings as the file has them now. The role's own copy follows an edit a moment later,
    /// and a command that is typed in that moment must not skip a new set-up or teardown.
    pub fn config(&self) -> Config {
        Settings::for_role(&self.context.home).config
    }

    /// Waits until no other request is changing what `subject` names.
    pub async fn turn(&self, subject: &Path) -> OwnedMutexGuard<()> {
        let mut turns = self.turns.lock().await;
        turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        let turn = turns.entry(subject.to_owned()).or_default().clone();
        drop(turns);
        turn.lock_owned().await
    }

    pub fn busy_ids(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.busy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `None` if another request is working on it.
    pub fn work_on(&self, id: u64) -> Option<Busy<'_>> {
        let is_free = self.busy_ids().insert(id);
        is_free.then(|| Busy(self, id))
    }

    /// The folder that has the ignored files of finished worktrees.
    pub fn kept_folder(&self) -> PathBuf {
        self.context.home.state().join("kept")
    }

    pub async fn worktrees(&self) -> Result<Vec<Made>, Failure> {
        with_store(|| store_link::all(&self.store)).await
    }

    pub async fn record(&self, made: &Made) -> Result<(), Failure> {
        self.write(made.id, Some(made)).await
    }

    pub async fn delete_record(&self, made: &Made) -> Result<(), Failure> {
        self.write(made.id, None).await
    }

    async fn write(&self, id: u64, made: Option<&Made>) -> Result<(), Failure> {
        let value = made.and_then(Made::encode);
        let entries = vec![Entry { key: format!("worktree/{id}"), value }];
        with_store(|| self.store.call(Request::Write { entries: entries.clone() })).await?;
        self.actors.board.send(ToBoard::Worktree(id, made.cloned().map(Box::new))).await;
        Ok(())
    }
}

/// A land's check that has failed. It is kept so that the agent can be told of it without running the check again.
pub struct FailedCheck {
    pub tree: String,
    pub command: String,
    pub outcome: String,
    pub output: String,
}
