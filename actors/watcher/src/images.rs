//! The service's copies of the pictures that go with prompts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use holdfast_agents::native::Picture;
use holdfast_board::queue::StoredImage;
use holdfast_protocol::image::Image;
use holdfast_protocol::{Failure, Home};
use holdfast_runtime::task;

/// How long a copy outlives the prompts that name it. An agent that was only told its path reads it later.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub fn folder(home: &Home) -> PathBuf {
    home.state().join("images")
}

pub async fn store(folder: &Path, images: Vec<Image>) -> Result<Vec<StoredImage>, Failure> {
    Image::check_all(&images)?;
    let folder = folder.to_owned();
    let store_one = move |image: Image| {
        let format = image.format()?;
        let copy = folder.join(format!("{:016x}.{format}", holdfast_wire::new_ticket()));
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

/// Deletes the old copies that are not among those `in_use`.
pub fn sweep(folder: &Path, in_use: impl FnOnce() -> Option<Vec<PathBuf>>) {
    let is_old = |file: &fs::DirEntry| {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age > KEPT_FOR)
    };
    let old: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter(is_old).collect();
    let Some(in_use) = (!old.is_empty()).then(in_use).flatten() else { return };
    for unused in old.iter().map(fs::DirEntry::path).filter(|path| !in_use.contains(path)) {
        let _ = fs::remove_file(unused);
    }
}
