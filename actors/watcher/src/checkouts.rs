//! The actor that asks git about checkouts. Each has a task of its own, so a slow one delays no other.
//!
//! A checkout's counts go to the board as soon as it has been read. Its trial merges with the other
//! worktrees of its repository come afterwards, for one checkout of that repository at a time.
//! A checkout is also read when a file event shows that its `HEAD` or its base has moved.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use holdfast_board::{CheckoutState, Input};
use holdfast_git::changes::{self, RefFiles, Snapshot};
use holdfast_git::refusing::listed;
use holdfast_protocol::Failure;
use holdfast_runtime::actor::{Address, Worker};
use holdfast_runtime::role::Context;
use holdfast_runtime::task::{Task, blocking};
use tokio::sync::Semaphore;

use crate::file_events::FileEvents;
use crate::messages::{Actors, SnapshotReply, ToBoard, ToCheckouts, send_after};

/// How many checkouts git reads at once, as when the service starts.
const MAX_READING: usize = 8;
/// A rebase or a script moves refs many times in a row, and git is asked once in this time at most.
const GATHERING_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Checkout {
    last: Option<Arc<Snapshot>>,
    /// Its refs as they were when the last look began.
    refs: RefFiles,
    /// The wait between a file event and the look that it calls for.
    gathering: Option<Task>,
    /// The look under way, and who waits for it.
    looking: Option<(Task, Vec<SnapshotReply>)>,
    /// Who waits for a look that has yet to begin, if one is wanted.
    next: Option<Vec<SnapshotReply>>,
    /// Whether a row is in it.
    is_watched: bool,
    is_changing: bool,
    /// The other checkouts that it would not merge with, and in which files.
    conflicts: BTreeMap<PathBuf, String>,
}

impl Checkout {
    /// What the board is to know of it.
    fn state(&self) -> Option<CheckoutState> {
        let last = self.last.as_ref()?;
        let conflicts = self.conflicts.clone();
        Some(CheckoutState { facts: last.facts.clone(), tree: last.tree.clone(), conflicts })
    }
}

/// The trial merges of one repository.
#[derive(Default)]
struct Merges {
    /// The checkouts that have changed since they were last merged with the others.
    due: VecDeque<PathBuf>,
    /// The checkout that is being merged with the others now.
    running: Option<(PathBuf, Task)>,
}

pub struct Checkouts {
    actors: Actors,
    state: PathBuf,
    by_root: HashMap<PathBuf, Checkout>,
    merges_by_repository: HashMap<PathBuf, Merges>,
    permits: Arc<Semaphore>,
    files: FileEvents,
    _announcing: Task,
    _cleaning: Task,
}

pub fn scratch_folder(context: &Context) -> PathBuf {
    changes::scratch_folder(context.home.state())
}

impl Checkouts {
    pub fn new(
        context: &Context,
        actors: &Actors,
        own: Address<ToCheckouts>,
    ) -> anyhow::Result<Checkouts> {
        // They are listed now, so that no folder of this actor's own is among them.
        let left_behind: Vec<_> =
            std::fs::read_dir(scratch_folder(context)).into_iter().flatten().flatten().collect();
        let _cleaning = Task::spawn(blocking(move || {
            left_behind.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder.path())));
        }));
        let _announcing = actors.board.send_when(async { ToBoard::Input(Input::GitRestarted) });
        Ok(Checkouts {
            actors: actors.clone(),
            state: context.home.state().to_owned(),
            by_root: HashMap::new(),
            merges_by_repository: HashMap::new(),
            permits: Semaphore::new(MAX_READING).into(),
            files: FileEvents::new(own, ToCheckouts::FilesChanged),
            _announcing,
            _cleaning,
        })
    }

    fn look_if_due(&mut self, root: PathBuf) {
        let checkout = self.by_root.get_mut(&root);
        let Some(checkout) = checkout.filter(|checkout| checkout.looking.is_none()) else { return };
        let Some(waiting) = checkout.next.take() else {
            if !checkout.is_watched {
                self.set_no_conflicts(&root);
                self.by_root.remove(&root);
                self.watch_refs();
            }
            return;
        };
        let (state, permits) = (self.state.clone(), self.permits.clone());
        let earlier = checkout.last.clone();
        let before = std::mem::replace(&mut checkout.refs, RefFiles::of(&root));
        let has_other_folders = !before.folders().eq(checkout.refs.folders());
        let task = self.actors.checkouts.send_when(async move {
            let _permit = permits.acquire().await;
            let taken = Snapshot::take(&root, &state, earlier.as_deref()).await.map(Arc::new);
            ToCheckouts::Taken(root, taken)
        });
        checkout.looking = Some((task, waiting));
        if has_other_folders {
            self.watch_refs();
        }
    }

    fn watch_refs(&mut self) {
        let folders = self.by_root.values().flat_map(|checkout| checkout.refs.folders());
        self.files.watch_only(&folders.collect());
    }

    fn look_if_moved(&mut self, root: PathBuf) {
        let checkout = self.by_root.get_mut(&root).filter(|it| it.is_watched && !it.is_changing);
        if let Some(checkout) = checkout.filter(|checkout| checkout.refs != RefFiles::of(&root)) {
            checkout.next.get_or_insert_default();
            self.look_if_due(root);
        }
    }

    fn files_changed(&mut self, paths: &HashSet<PathBuf>) {
        for (root, checkout) in &mut self.by_root {
            if checkout.gathering.as_ref().is_none_or(Task::is_finished)
                && checkout.refs.are_among(paths)
            {
                let check = ToCheckouts::CheckRefs(root.clone());
                checkout.gathering =
                    Some(send_after(&self.actors.checkouts, GATHERING_TIME, check));
            }
        }
    }

    async fn take_in(&mut self, root: &Path, taken: Result<Arc<Snapshot>, Failure>) {
        let Some(checkout) = self.by_root.get_mut(root) else { return };
        let waiting = checkout.looking.take().into_iter().flat_map(|(_, waiting)| waiting);
        waiting.for_each(|reply| drop(reply.send(taken.clone())));
        let now = taken
            .inspect_err(|failure| tracing::info!("cannot read {}: {failure}", root.display()))
            .ok();
        let before = std::mem::replace(&mut checkout.last, now.clone());
        self.tell_board(root).await;
        match now {
            None => self.set_no_conflicts(root),
            Some(now) if before.is_some_and(|before| before.has_same_changes(&now)) => {}
            Some(now) => {
                let repository = now.repository().to_owned();
                let due = &mut self.merges_by_repository.entry(repository.clone()).or_default().due;
                if !due.iter().any(|other| other == root) {
                    due.push_back(root.to_owned());
                }
                self.merge_if_due(repository);
            }
        }
    }

    async fn tell_board(&mut self, root: &Path) {
        if let Some(checkout) = self.by_root.get(root).filter(|checkout| checkout.is_watched) {
            self.actors.tell_board(Input::GitAnswered(root.to_owned(), checkout.state())).await;
        }
    }

    fn merge_if_due(&mut self, repository: PathBuf) {
        let merges = self.merges_by_repository.get_mut(&repository);
        let Some(merges) = merges.filter(|merges| merges.running.is_none()) else { return };
        let mut due = std::iter::from_fn(|| merges.due.pop_front());
        let next = due.find_map(|root| Some((self.by_root.get(&root)?.last.clone()?, root)));
        let Some((ours, root)) = next else {
            self.merges_by_repository.remove(&repository);
            return;
        };
        // One that is due is merged with this one when its own turn comes.
        let others: Vec<_> = (self.by_root.iter())
            .filter(|(other, _)| **other != root && !merges.due.contains(other))
            .filter_map(|(other, checkout)| Some((other.clone(), checkout.last.clone()?)))
            .filter(|(_, theirs)| theirs.repository() == repository)
            .collect();
        let own = root.clone();
        let task = self.actors.checkouts.send_when(async move {
            let mut compared_with = Vec::new();
            for (other, theirs) in others {
                let files = ours.conflicts(&theirs).await;
                compared_with.push((other, files.map(|files| listed(&files))));
            }
            ToCheckouts::Merged { root: own, compared_with }
        });
        merges.running = Some((root, task));
    }

    /// Records what a merge of the two found, unless one of them has gone since. Says whether that
    /// is news.
    fn set_conflict(&mut self, one: &Path, other: &Path, files: Option<String>) -> bool {
        let [Some(ours), Some(theirs)] = self.by_root.get_disjoint_mut([one, other]) else {
            return false;
        };
        let has_gone = ours.last.is_none() || theirs.last.is_none();
        if has_gone || ours.conflicts.get(other) == files.as_ref() {
            return false;
        }
        for (checkout, rival) in [(ours, other), (theirs, one)] {
            checkout.conflicts.remove(rival);
            checkout.conflicts.extend(files.clone().map(|files| (rival.to_owned(), files)));
        }
        true
    }

    fn set_no_conflicts(&mut self, root: &Path) {
        for (other, checkout) in &mut self.by_root {
            checkout.conflicts.retain(|rival, _| other != root && rival != root);
        }
    }
}

impl Worker for Checkouts {
    type Message = ToCheckouts;

    async fn handle(&mut self, message: ToCheckouts) -> anyhow::Result<()> {
        match message {
            ToCheckouts::Read(root, reply) => {
                let checkout = self.by_root.entry(root.clone()).or_default();
                checkout.is_watched |= reply.is_none();
                checkout.next.get_or_insert_default().extend(reply);
                self.look_if_due(root);
            }
            ToCheckouts::Forget(root) => {
                self.by_root.entry(root.clone()).and_modify(|checkout| checkout.is_watched = false);
                self.look_if_due(root);
            }
            ToCheckouts::CheckRefs(root) => self.look_if_moved(root),
            ToCheckouts::Changing(root, is_changing) => {
                self.by_root.entry(root.clone()).and_modify(|it| it.is_changing = is_changing);
                self.look_if_moved(root);
            }
            ToCheckouts::FilesChanged(paths) => self.files_changed(&paths),
            ToCheckouts::Taken(root, taken) => {
                self.take_in(&root, taken).await;
                self.look_if_due(root);
            }
            ToCheckouts::Merged { root, compared_with } => {
                let mut has_news = false;
                for (other, files) in compared_with {
                    has_news |= self.set_conflict(&root, &other, files);
                }
                if has_news {
                    self.tell_board(&root).await;
                }
                let ended =
                    self.merges_by_repository.iter_mut().find_map(|(repository, merges)| {
                        merges.running.take_if(|(own, _)| *own == root).map(|_| repository.clone())
                    });
                if let Some(repository) = ended {
                    self.merge_if_due(repository);
                }
            }
        }
        Ok(())
    }
}
