//! Taking a checkout's checkpoints, and finding what changed between two.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use holdfast_git::command::items;
use holdfast_git::index::split_entry;
use holdfast_git::tree::MAX_READ_BYTES;
use holdfast_protocol::{Failure, FailureKind, crash};
use holdfast_runtime::task::blocking;

use crate::access::Access;
use crate::commits;
use crate::disk::now_ns;
use crate::doubt::Doubt;
use crate::failures::cannot_store;
use crate::folders::folder_of;
use crate::listing::Listing;
use crate::log::{Frame, Log};
use crate::scanning::{Scan, scan};
use crate::state::{Delta, Id, Staged};

/// The listing is written again once it is this many checkpoints behind.
const MAX_BEHIND: usize = 100;

/// The checkpoints of one checkout. Each has a number, and a later one has a higher number.
pub struct Checkpoints {
    root: PathBuf,
    state: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) log: Log,
    /// The stamp that git's index had at the last checkpoint.
    pub(crate) index_stamp: Option<u64>,
}

impl Checkpoints {
    /// Writes nothing.
    pub async fn open(root: &Path, state: &Path) -> Result<Checkpoints, Failure> {
        let folder = folder_of(root, state);
        let own = folder.clone();
        let log = blocking(move || Log::open(&own)).await.map_err(cannot_store)?;
        Ok(Checkpoints { root: root.into(), state: state.into(), folder, log, index_stamp: None })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn last(&self) -> Option<u64> {
        self.log.last()
    }

    /// The checkpoint with this number, or if that has been deleted, the one before it.
    pub fn at_or_before(&self, number: u64) -> Option<u64> {
        self.log.at_or_before(number)
    }

    pub async fn access(&mut self) -> Result<Access, Failure> {
        self.make_folder().await?;
        Access::open(&self.root, &self.state, &self.folder).await
    }

    /// Does nothing if it is there.
    pub async fn make_folder(&mut self) -> Result<(), Failure> {
        let (folder, root) = (self.folder.clone(), self.root.clone());
        if !folder.join("checkout").exists() {
            let create = move || {
                let parent = folder.parent().unwrap_or(&folder);
                // A state folder that has been deleted must not come back.
                for path in [parent, &folder].into_iter().filter(|path| !path.exists()) {
                    fs::create_dir(path).or_else(|it| path.exists().then_some(()).ok_or(it))?;
                }
                let name = root.as_os_str().as_bytes();
                holdfast_os::file::replace_durably(&folder.join("checkout"), name)?;
                fs::File::open(parent)?.sync_all().and_then(|()| Log::open(&folder))
            };
            (self.log, self.index_stamp) = (blocking(create).await.map_err(cannot_store)?, None);
        }
        Ok(())
    }

    /// Gives the number of the checkout's present state, which is the last one's if nothing has changed.
    pub async fn take(&mut self, access: &Access, doubt: Option<Doubt>) -> Result<u64, Failure> {
        let (number, known_index) = (self.next_number(), self.index_stamp.take());
        let Scan { mut listing, mut delta, is_first, stored, wasted, index_stamp } =
            scan(access, self.folder.clone(), self.log.clone(), known_index).await?;
        let mut is_whole = true;
        if let Some(doubt) = doubt.filter(|_| !is_first && !delta.is_empty()) {
            let before = delta.clone();
            doubt.postpone(access, &mut delta).await?;
            is_whole = before == delta;
        }
        if is_first {
            let staged = staged_changes(access, &listing).await?;
            access.objects.copy(&access.repository_objects(), staged, MAX_READ_BYTES).await?;
            delta = Delta::none(listing.head.clone());
        }
        if is_first || !delta.is_empty() {
            self.append(access, number, delta, is_first, &stored).await?;
            listing.number = number;
        }
        let number = listing.number;
        // Writing the listing costs about as much as reading 64 bytes for each entry.
        let is_wasteful = wasted > (256 << 10) + 64 * listing.entries.len() as u64;
        let is_due = is_first || is_whole && (is_wasteful || listing.behind >= MAX_BEHIND);
        let folder = self.folder.clone();
        // A large listing also takes long to free.
        let writing = tokio::task::spawn_blocking(move || is_due.then(|| listing.write(&folder)));
        if is_due {
            writing.await.map_err(cannot_store)?.transpose().map_err(cannot_store)?;
        }
        self.index_stamp = index_stamp.filter(|_| is_whole);
        Ok(number)
    }

    /// A checkpoint's number is the time at which it was begun, in microseconds, unless the clock has
    /// been set back. So none is used again after all have been deleted.
    pub(crate) fn next_number(&self) -> u64 {
        (now_ns().unsigned_abs() / 1000).max(self.last().unwrap_or(0) + 1)
    }

    /// Adds a checkpoint, once both sides of its changes have been copied. `stored` have been already.
    pub(crate) async fn append(
        &mut self,
        access: &Access,
        number: u64,
        delta: Delta,
        is_first: bool,
        stored: &HashSet<Id>,
    ) -> Result<(), Failure> {
        let heads = [delta.head[0].commit, delta.head[1].commit];
        let mut commits = commits::at_risk(access, heads, is_first).await;
        if let Some((_, tips)) = delta.moved {
            commits.extend(commits::at_risk(access, tips, false).await);
        }
        let needed = delta.blobs().filter(|id| !stored.contains(id)).chain(commits.iter().copied());
        access.objects.copy(&access.repository_objects(), needed.collect(), MAX_READ_BYTES).await?;
        crash::point("checkpoint-stored");
        let (mut log, frame) = (self.log.clone(), Frame { delta, is_first, commits });
        self.index_stamp = None;
        let appended = blocking(move || log.append(number, &frame).and(Ok(log))).await;
        self.log = appended.map_err(cannot_store)?;
        crash::point("checkpoint-logged");
        Ok(())
    }

    /// What changed from one checkpoint to another that is not earlier.
    pub(crate) async fn between(&self, from: u64, to: u64) -> Result<Delta, Failure> {
        let gone = || Failure::new(FailureKind::NotFound, "its checkpoints are no longer kept");
        if !self.log.has(from) || !self.log.has(to) {
            return Err(gone());
        }
        let log = self.log.clone();
        blocking(move || {
            let mut frames = log.read(from - 1, to).map_err(cannot_store)?.into_iter();
            let [_, head] = frames.next().ok_or_else(gone)?.1.delta.head;
            frames.try_fold(Delta::none(head), |mut delta, (_, frame)| {
                delta.extend(frame.delta);
                if frame.is_first { Err(gone()) } else { Ok(delta) }
            })
        })
        .await
    }

    /// Every path as it was at a checkpoint.
    pub(crate) async fn listing_at(&self, number: u64) -> Result<Listing, Failure> {
        let since = self.between(number, self.last().unwrap_or(number)).await?;
        let (folder, log) = (self.folder.clone(), self.log.clone());
        let read = move || {
            let mut listing = Listing::read(&folder, &log)?.ok_or(io::ErrorKind::NotFound)?;
            listing.apply(since.reversed());
            io::Result::Ok(listing)
        };
        blocking(read).await.map_err(cannot_store)
    }
}

/// The staged contents that `HEAD` does not have.
async fn staged_changes(access: &Access, listing: &Listing) -> Result<BTreeSet<Id>, Failure> {
    let mut committed = HashSet::new();
    if let Some(commit) = listing.head.commit {
        let printed =
            access.private.git.bytes(&["ls-tree", "-r", "-z", &commit.to_string()], &[]).await?;
        let id = |(fields, _): (&[u8], _)| Id::parse(fields.rsplit(|byte| *byte == b' ').next()?);
        committed.extend(items(&printed).filter_map(split_entry).filter_map(id));
    }
    let staged = listing.entries.iter().flat_map(|entry| &entry.staged).flat_map(Staged::blobs);
    Ok(staged.filter(|id| !committed.contains(id)).collect())
}
