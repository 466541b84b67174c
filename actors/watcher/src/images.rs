//! The service's copies of the pictures that go with prompts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use holdfast_agents::native::Picture;
use holdfast_board::queue::StoredImage;
use holdfast_protocol::image::Image;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, Home};
use holdfast_runtime::task;

/// How long a copy outlives the prompts that name it. An agent that was only told its path reads it later.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub fn folder(home: &Home) -> PathBuf {
    home.state().join("images")
}

/// How the names of a session's copies begin. It is a hash, since a client can send any text as an id.
fn prefix(session: &SessionId) -> String {
    format!("{}-", SessionId::derive(session.as_str()))
}

pub async fn store(
    folder: &Path,
    session: &SessionId,
    images: Vec<Image>,
) -> Result<Vec<StoredImage>, Failure> {
    Image::check_all(&images)?;
    let (folder, prefix) = (folder.to_owned(), prefix(session));
    let store_one = move |image: Image| {
        let format = image.format()?;
        let copy = folder.join(format!("{prefix}{:016x}.{format}", holdfast_wire::new_ticket()));
        let stored = fs::create_dir_all(&folder)
            .and_then(|()| holdfast_os::file::replace_durably(&copy, image.bytes));
        stored.map_err(|error| Failure::not_typed(format!("cannot keep the picture: {error}")))?;
        let original = Picture { path: image.path, media_type: format!("image/{format}") };
        Ok(StoredImage { original, copy })
    };
    match images.is_empty() {
        true => Ok(Vec::new()),
        false => task::blocking(|| images.into_iter().map(store_one).collect()).await,
    }
}

/// The user's own files, which the agent may read unasked, unless they differ from the copies.
pub async fn to_send(images: Vec<StoredImage>) -> Vec<Picture> {
    let choose = |StoredImage { original, copy }| {
        let length = |path: &Path| path.metadata().ok().map(|file| (file.is_file(), file.len()));
        // Agents go by a file's ending, and a name must not break the line that it is named in.
        let is_plain = |name: &str| !name.contains(|c: char| c.is_control() || "\"#".contains(c));
        let ending = original.path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_usable = original.path.to_str().is_some_and(is_plain)
            && (copy.extension() == Some(&ending) || ending == "jpg")
            && length(&original.path) == length(&copy)
            && fs::read(&original.path).ok() == fs::read(&copy).ok();
        if is_usable { original } else { Picture { path: copy, ..original } }
    };
    match images.is_empty() {
        true => Vec::new(),
        false => task::blocking(move || images.into_iter().map(choose).collect()).await,
    }
}

fn copies_where(folder: &Path, holds: impl Fn(&fs::DirEntry) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(holds).map(|file| file.path()).collect()
}

/// Deletes the copies that were made for these sessions, except those `in_use`.
pub fn forget(folder: &Path, sessions: &BTreeSet<SessionId>, in_use: &[PathBuf]) -> io::Result<()> {
    let prefixes: Vec<_> = sessions.iter().map(prefix).collect();
    let is_theirs = |file: &fs::DirEntry| {
        prefixes.iter().any(|prefix| file.file_name().to_string_lossy().starts_with(prefix))
    };
    let theirs = copies_where(folder, is_theirs);
    theirs.iter().filter(|path| !in_use.contains(path)).try_for_each(fs::remove_file)
}

/// Deletes the old copies that are not among those `in_use`.
pub fn sweep(folder: &Path, in_use: impl FnOnce() -> Option<Vec<PathBuf>>) {
    let is_old = |file: &fs::DirEntry| {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age > KEPT_FOR)
    };
    let old = copies_where(folder, is_old);
    let Some(in_use) = (!old.is_empty()).then(in_use).flatten() else { return };
    for unused in old.iter().filter(|path| !in_use.contains(path)) {
        let _ = fs::remove_file(unused);
    }
}
