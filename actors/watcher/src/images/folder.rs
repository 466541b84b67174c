//! The folder of the service's copies of pictures, and how long each stays.
//!
//! A copy is called `OWNER-ID.FORMAT`. Its owner is a session, or `upload`, and its id is a hash of its
//! bytes. Once an agent has been given it, `OWNER-ID.sent` has a line for each conversation that names
//! it. The line is empty for a conversation that was not verified.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{cmp, fs};

use holdfast_protocol::image::{ID_CHARS, id_of_copy};
use holdfast_protocol::session::SessionId;

/// How long a copy stays that no conversation and no listed prompt names.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Beyond this the oldest copies give way, except those that listed prompts name.
const MAX_FOLDER_BYTES: u64 = 512 << 20;
const UPLOAD: &str = "upload-";
const SENT: &str = "sent";

/// Held while the folder changes, since two requests may bring the same picture.
static CHANGING: Mutex<()> = Mutex::new(());

fn lock() -> MutexGuard<'static, ()> {
    CHANGING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How the names of a session's copies begin. It is a hash, since a client can send any text as an id.
fn prefix(session: &SessionId) -> String {
    format!("{}-", SessionId::derive(session.as_str()))
}

fn copies(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    files.filter(|path| path.extension().is_none_or(|ending| ending != SENT)).collect()
}

fn is_of(copy: &Path, prefixes: &BTreeSet<String>) -> bool {
    let name = copy.file_name().unwrap_or_default().to_string_lossy();
    name.rfind('-').is_some_and(|end| prefixes.contains(&name[..=end]))
}

fn age(copy: &Path) -> Duration {
    let age = || copy.metadata().ok()?.modified().ok()?.elapsed().ok();
    age().unwrap_or_default()
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The upload that a copy was made from, if it was.
fn upload_of(copy: &Path) -> Option<PathBuf> {
    let upload = copy.with_file_name(format!("{UPLOAD}{}", id_of_copy(copy)?));
    Some(upload.with_extension(copy.extension()?))
}

fn delete(copy: &Path) -> io::Result<()> {
    remove_if_there(&copy.with_extension(SENT))?;
    remove_if_there(copy)
}

/// Gives the copy's path. `in_use` is `None` while the queue is unread, and nothing is then deleted.
pub fn write(
    folder: &Path,
    session: Option<&SessionId>,
    bytes: &[u8],
    format: &str,
    in_use: Option<&[PathBuf]>,
) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    let owner = session.map_or_else(|| UPLOAD.to_owned(), prefix);
    let copy = folder.join(format!("{owner}{:0ID_CHARS$x}.{format}", hasher.finish()));
    let _changing = lock();
    fs::create_dir_all(folder)?;
    if !copy.exists() {
        make_room(folder, MAX_FOLDER_BYTES.saturating_sub(bytes.len() as u64), in_use)?;
    }
    holdfast_os::file::replace_durably(&copy, bytes).map(|()| copy)
}

/// Deletes the oldest copies until the rest fit in `room`.
fn make_room(folder: &Path, room: u64, in_use: Option<&[PathBuf]>) -> io::Result<()> {
    let size = |copy: &PathBuf| copy.metadata().map_or(0, |file| file.len());
    let mut copies = copies(folder);
    let mut total: u64 = copies.iter().map(size).sum();
    copies.retain(|copy| total > room && in_use.is_some_and(|in_use| !in_use.contains(copy)));
    if total.saturating_sub(copies.iter().map(size).sum()) > room {
        let mib = MAX_FOLDER_BYTES >> 20;
        return Err(io::Error::other(format!(
            "queued prompts' pictures fill the limit of {mib} MiB"
        )));
    }
    copies.sort_by_cached_key(|copy| cmp::Reverse(age(copy)));
    for copy in &copies {
        if total > room {
            total = total.saturating_sub(size(copy));
            delete(copy)?;
        }
    }
    Ok(())
}

pub fn read(folder: &Path, id: &str) -> io::Result<Option<Vec<u8>>> {
    let _changing = lock();
    let is_whole = |copy: &&PathBuf| copy.extension().is_some_and(|ending| ending != "new");
    let copies = copies(folder);
    copies
        .iter()
        .filter(is_whole)
        .find(|copy| id_of_copy(copy) == Some(id))
        .map(fs::read)
        .transpose()
}

/// Notes that a conversation names this copy. Its upload is then needless.
pub fn mark_sent(copy: &Path, conversation: &str) -> io::Result<()> {
    let _changing = lock();
    let mut note = fs::File::options().create(true).append(true).open(copy.with_extension(SENT))?;
    writeln!(note, "{conversation}")?;
    upload_of(copy).map_or(Ok(()), |upload| remove_if_there(&upload))
}

/// Deletes the copies of these conversations and their sessions, except those that another
/// conversation names, and those `in_use`.
pub fn forget(
    folder: &Path,
    conversations: &BTreeSet<String>,
    sessions: &BTreeSet<SessionId>,
    in_use: &[PathBuf],
) -> io::Result<()> {
    let (_changing, prefixes) = (lock(), sessions.iter().map(prefix).collect());
    for copy in copies(folder) {
        let (note, is_theirs) = (copy.with_extension(SENT), is_of(&copy, &prefixes));
        let named_by = fs::read_to_string(&note).unwrap_or_default();
        let (gone, left): (Vec<_>, Vec<_>) = named_by
            .lines()
            .partition(|id| conversations.contains(*id) || is_theirs && id.is_empty());
        if left.is_empty() && (is_theirs || !gone.is_empty()) && !in_use.contains(&copy) {
            upload_of(&copy).map_or(Ok(()), |upload| remove_if_there(&upload))?;
            delete(&copy)?;
        } else if !gone.is_empty() && left.is_empty() {
            remove_if_there(&note)?;
        } else if !gone.is_empty() {
            fs::write(&note, left.join("\n") + "\n")?;
        }
    }
    Ok(())
}

/// Has the old copies swept that nothing will ever forget, because none of the `known` sessions is theirs.
pub fn expire(folder: &Path, kept_for: Duration, known: &[SessionId]) {
    let (_changing, prefixes) = (lock(), known.iter().map(prefix).collect());
    for copy in copies(folder).iter().filter(|it| !is_of(it, &prefixes) && age(it) > kept_for) {
        let _ = fs::remove_file(copy.with_extension(SENT));
    }
}

/// Deletes the old copies that no conversation names, and that are not among those `in_use`.
pub fn sweep(folder: &Path, in_use: impl FnOnce() -> Option<Vec<PathBuf>>) {
    // The board calls this, and must not wait for a slow disk.
    let Ok(_changing) = CHANGING.try_lock() else { return };
    let mut old = copies(folder);
    old.retain(|copy| !copy.with_extension(SENT).exists() && age(copy) > KEPT_FOR);
    let Some(in_use) = (!old.is_empty()).then(in_use).flatten() else { return };
    for unused in old.iter().filter(|path| !in_use.contains(path)) {
        let _ = fs::remove_file(unused);
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    /// A copy of ten bytes, which are all `days`, made that many days ago.
    fn copy(folder: &Path, session: Option<&SessionId>, days: u8) -> PathBuf {
        let path = write(folder, session, &[days; 10], "png", None).unwrap();
        let made = SystemTime::now() - KEPT_FOR * u32::from(days);
        fs::File::open(&path).unwrap().set_modified(made).unwrap();
        path
    }

    // One test, since a sweep does nothing while another test holds the lock.
    #[test]
    fn a_copy_stays_while_a_conversation_or_a_prompt_names_it_and_there_is_room() {
        let state = tempfile::tempdir().unwrap();
        let (folder, session) = (&state.path().join("images"), SessionId::derive("one"));
        let [fresh, unsent] = [0, 2].map(|days| copy(folder, None, days));
        let [queued, first, both, unverified] =
            [6, 3, 4, 5].map(|days| copy(folder, Some(&session), days));
        for (copy, conversation) in [(&first, "a"), (&both, "a"), (&both, "b"), (&unverified, "")] {
            mark_sent(copy, conversation).unwrap();
        }
        let in_use = [queued.clone()];
        let left = || [&fresh, &unsent, &queued, &first, &both, &unverified].map(|it| it.exists());

        expire(folder, KEPT_FOR, std::slice::from_ref(&session));
        sweep(folder, || Some(in_use.to_vec()));
        assert_eq!(left(), [true, false, true, true, true, true]);

        forget(folder, &["a".to_owned()].into(), &[session.clone()].into(), &in_use).unwrap();
        assert_eq!(left(), [true, false, true, false, true, false]);

        assert!(make_room(folder, 9, Some(&in_use)).is_err());
        assert_eq!(left(), [true, false, true, false, true, false]);
        make_room(folder, 20, Some(&in_use)).unwrap();
        assert_eq!(left(), [true, false, true, false, false, false]);

        mark_sent(&queued, "c").unwrap();
        expire(folder, KEPT_FOR, &[]);
        sweep(folder, || Some(Vec::new()));
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
}
