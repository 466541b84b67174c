//! Keeping a removed worktree's ignored files for a while.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use holdfast_os::file::Fingerprint;
use holdfast_protocol::work::KEPT_DAYS;

const KEPT_FOR: Duration = Duration::from_secs(KEPT_DAYS * 86_400);

/// The files that were copied, as they were before that. A linked file needs no such note, since a
/// write to it reaches both places.
pub(crate) struct Copied(Vec<(PathBuf, Option<Fingerprint>)>);

impl Copied {
    pub fn is_current(&self) -> bool {
        self.0.iter().all(|(source, before)| Fingerprint::of(source) == *before)
    }
}

/// Gives each of `files` a second place under `kept`. The worktree is not changed, so a failure or
/// a crash here loses nothing, and the call can be repeated.
pub(crate) fn keep(root: &Path, files: &[PathBuf], kept: &Path) -> io::Result<Copied> {
    let mut copied = Vec::new();
    for file in files {
        let (source, target) = (root.join(file), kept.join(file));
        let before = Fingerprint::of(&source);
        let is_copy = keep_one(&source, &target, kept).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", file.display()))
        })?;
        copied.extend(is_copy.then_some((source, before)));
    }
    // The files expire by the folder's modification time.
    let folder = File::open(kept)?;
    folder.set_modified(SystemTime::now())?;
    folder.sync_all().and(Ok(Copied(copied)))
}

/// Says whether the file had to be copied.
fn keep_one(source: &Path, target: &Path, kept: &Path) -> io::Result<bool> {
    let metadata = source.symlink_metadata()?;
    // An earlier try may have left a file here, or a symlink above that would lead elsewhere.
    let places: Vec<_> = target.ancestors().take_while(|place| *place != kept).collect();
    for place in places.into_iter().rev() {
        if place.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(place)?;
        }
    }
    fs::create_dir_all(target.parent().unwrap_or(kept))?;
    if metadata.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(source)?, target).and(Ok(false));
    }
    if fs::hard_link(source, target).is_ok() {
        return Ok(false);
    }
    // The two are on different file systems, or on one that has no hard links.
    fs::copy(source, target)?;
    let copy = File::open(target)?;
    copy.set_modified(metadata.modified()?)?;
    copy.sync_all().and(Ok(true))
}

/// Deletes the folders in `parent` that have been kept for long enough.
pub fn expire(parent: &Path) -> io::Result<()> {
    let mut outcome = Ok(());
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).map(|at| at.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            outcome = outcome.and(fs::remove_dir_all(entry.path()));
        }
    }
    outcome
}
