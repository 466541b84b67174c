//! Deleting checkpoints, and the contents that only they had.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{fs, io};

use holdfast_protocol::{Failure, crash};
use holdfast_runtime::task::blocking;

use crate::checkpoints::Checkpoints;
use crate::failures::cannot_store;
use crate::listing::Listing;
use crate::log::{Frame, Log};
use crate::objects::Objects;
use crate::state::{Delta, Id, Staged};

impl Checkpoints {
    /// Deletes every checkpoint but these and the last, and every content that only those had.
    /// `blobs` are further contents to keep.
    pub async fn keep_only(
        &mut self,
        numbers: BTreeSet<u64>,
        blobs: Vec<String>,
    ) -> Result<(), Failure> {
        let (folder, mut log) = (self.folder.clone(), self.log.clone());
        let (log, live) = blocking(move || {
            let live = thin_out(&folder, &mut log, &numbers);
            (log, live)
        })
        .await;
        self.log = log;
        let mut live = live.map_err(cannot_store)?;
        crash::point("checkpoints-thinned");
        live.extend(blobs.iter().filter_map(Id::parse).map(|id| (id, 0)));
        let objects = Objects::in_folder(&self.folder);
        if objects.exists() { objects.keep_only(live).await } else { Ok(()) }
    }

    /// Deletes every checkpoint, so that the next is a first one again. `blobs` are kept.
    pub async fn clear(&mut self, blobs: Vec<String>) -> Result<(), Failure> {
        for name in ["listing", "log"] {
            match fs::remove_file(self.folder.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed.map_err(cannot_store)?,
            }
        }
        self.log = Log::open(&self.folder).map_err(cannot_store)?;
        self.keep_only(BTreeSet::new(), blobs).await
    }

    /// Deletes the whole folder, with the ledger.
    pub async fn delete(&mut self) -> Result<(), Failure> {
        let folder = self.folder.clone();
        let delete = move || {
            // After a kill, `checkouts` finishes with a folder of this name.
            let gone = folder.with_extension("gone");
            let _ = fs::remove_dir_all(&gone);
            if folder.exists() {
                fs::rename(&folder, &gone)?;
                fs::remove_dir_all(&gone).or_else(|it| (!gone.exists()).then_some(()).ok_or(it))?;
            }
            Log::open(&folder)
        };
        (self.log, self.index_stamp) = (blocking(delete).await.map_err(cannot_store)?, None);
        Ok(())
    }
}

/// Rewrites the log with only these checkpoints and the last. Gives the objects that are still
/// needed, each with a hash of its path.
fn thin_out(folder: &Path, log: &mut Log, numbers: &BTreeSet<u64>) -> io::Result<HashMap<Id, u64>> {
    let (mut live, hasher) = (HashMap::new(), RandomState::new());
    if let Some(listing) = Listing::read(folder, log)? {
        listing.write(folder)?;
        for entry in &listing.entries {
            let ids = entry.staged.iter().flat_map(Staged::blobs);
            let ids = ids.chain(entry.file.and_then(|file| file.id()));
            live.extend(ids.map(|id| (id, hasher.hash_one(&entry.name))));
        }
    }
    let (mut kept, mut passed) = (Vec::new(), None::<Frame>);
    for (number, mut frame) in log.read(0, u64::MAX)? {
        if let Some(mut earlier) = passed.take().filter(|_| !frame.is_first) {
            // Commits that have left the branch go with the last checkpoint that had them.
            if frame.delta.head[0].commit == frame.delta.head[1].commit {
                frame.commits.append(&mut earlier.commits);
            }
            earlier.delta.extend(frame.delta);
            frame = Frame { delta: earlier.delta, is_first: earlier.is_first, ..frame };
        }
        if frame.is_first {
            frame.delta = Delta::none(frame.delta.head[1].clone());
        }
        if !numbers.contains(&number) && Some(number) != log.last() {
            passed = Some(frame);
            continue;
        }
        live.extend(frame.delta.blobs().chain(frame.commits.iter().copied()).map(|id| (id, 0)));
        for (name, sides) in &frame.delta.files {
            let ids = sides.iter().flatten().filter_map(|file| file.id());
            live.extend(ids.map(|id| (id, hasher.hash_one(name))));
        }
        kept.push((number, frame));
    }
    log.replace(&kept).and(Ok(live))
}
