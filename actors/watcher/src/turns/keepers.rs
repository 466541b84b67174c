//! The keeper of each checkout that is in use.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use holdfast_board::observation::LiveRow;
use holdfast_git::layout::Layout;
use holdfast_git::made::Made;
use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use super::keeper::{Keeper, Shared, Who};
use crate::messages::{ToBoard, ask, session_ended};

pub type Locked = OwnedMappedMutexGuard<Option<Keeper>, Keeper>;

pub struct Keepers {
    pub shared: Arc<Shared>,
    by_root: std::sync::Mutex<HashMap<PathBuf, Arc<Mutex<Option<Keeper>>>>>,
}

fn task_of(root: &Path) -> Option<u64> {
    let layout = Layout::of(root).filter(|layout| layout.root == root)?;
    Some(Made::marked_in(&layout)?.id)
}

impl Keepers {
    pub fn new(shared: Arc<Shared>) -> Keepers {
        Keepers { shared, by_root: Default::default() }
    }

    /// Waits for its turn. A keeper that is opened first settles what a crash has cut off.
    pub async fn lock(&self, root: &Path) -> Result<Locked, Failure> {
        let slot = {
            let mut all = self.by_root.lock().unwrap_or_else(PoisonError::into_inner);
            all.entry(root.to_owned()).or_default().clone()
        };
        let mut slot = slot.lock_owned().await;
        let is_new = slot.is_none();
        let mut keeper = match slot.take() {
            Some(keeper) => keeper,
            None => Keeper::open(self.shared.clone(), root).await?,
        };
        keeper.task = task_of(root);
        if is_new {
            keeper.recover().await?;
        }
        Ok(OwnedMutexGuard::map(slot, |slot| slot.insert(keeper)))
    }

    /// Lets go of the keepers that nothing uses.
    pub fn release_unused(&self) {
        let mut all = self.by_root.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, slot| {
            let is_unused =
                |keeper: &Option<Keeper>| !keeper.as_ref().is_some_and(Keeper::is_in_use);
            Arc::strong_count(slot) > 1 || !slot.try_lock().is_ok_and(|keeper| is_unused(&keeper))
        });
    }

    /// A session, and the top of its checkout.
    pub async fn locate(&self, id: &SessionId) -> Result<(Who, PathBuf), Failure> {
        let rows = ask(&self.shared.actors.board, ToBoard::Observations).await?;
        let LiveRow { id, name, seen } =
            rows.into_iter().find(|row| row.id == *id).ok_or_else(session_ended)?;
        let layout = Layout::of(&seen.folder).ok_or_else(|| {
            Failure::failed(format!("{} is not in a git checkout", seen.folder.display()))
        })?;
        let kind = seen.state().map(|state| state.kind.clone()).unwrap_or_default();
        Ok((Who { id, name, kind, conversation: seen.conversation().cloned() }, layout.root))
    }

    pub async fn of_session(&self, id: &SessionId) -> Result<(Who, Locked), Failure> {
        let (who, root) = self.locate(id).await?;
        Ok((who, self.lock(&root).await?))
    }
}
