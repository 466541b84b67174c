//! Telling a file that was moved into the checkout from one that was made there.
//!
//! After `mv .env notes.txt`, the new path holds the only copy of a file that no checkpoint covered.
//! An undo must not delete it, so it is recorded as having been ignored before.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use crate::state::{Changes, File};

/// A file's times may lag the clock by this much.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// `since` is the number of the checkpoint before, and so its time in microseconds.
pub fn mark(root: &Path, since: u64, changes: &mut Changes<File>) {
    let gone: Vec<_> =
        changes.values().filter_map(|[old, new]| old.filter(|_| new.is_none())).collect();
    let is_any_deleted = gone.iter().any(|file| file.id().is_some());
    // An old file may also be a covered one that has been renamed and then edited.
    if is_any_deleted && gone.iter().all(|file| File::is_covered(Some(*file))) {
        return;
    }
    // A covered file may have been renamed, and another one made in its place.
    let covered: HashSet<_> = changes.values().filter_map(|[old, _]| (*old)?.id()).collect();
    let since = UNIX_EPOCH + Duration::from_micros(since);
    for (name, [old, new]) in changes.iter_mut().filter(|(_, [old, _])| old.is_none()) {
        let born = || holdfast_os::file::birth_time(&root.join(OsStr::from_bytes(name)));
        if new.and_then(File::id).is_some_and(|id| !covered.contains(&id))
            && born().is_ok_and(|born| born + CLOCK_LAG < since)
        {
            *old = Some(File::Ignored);
        }
    }
}
