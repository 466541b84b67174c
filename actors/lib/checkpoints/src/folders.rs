//! The folders in which checkouts keep their checkpoints.

use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::objects::Objects;
use crate::state::Id;

fn parent_folder(state: &Path) -> PathBuf {
    state.join("checkpoints")
}

pub fn folder_of(root: &Path, state: &Path) -> PathBuf {
    parent_folder(state).join(&Id::of_blob(root.as_os_str().as_bytes(), true).to_string()[..20])
}

/// Whether a checkout's objects are in so many packs that joining them would save much.
pub fn is_scattered(root: &Path, state: &Path) -> bool {
    Objects::in_folder(&folder_of(root, state)).is_scattered()
}

/// The top of each checkout that has a folder of checkpoints. It finishes any deletion that was cut off.
pub fn checkouts(state: &Path) -> Vec<PathBuf> {
    let root = |folder: fs::DirEntry| {
        if folder.path().extension().is_some_and(|ending| ending == "gone") {
            return fs::remove_dir_all(folder.path()).ok().and(None);
        }
        Some(std::ffi::OsString::from_vec(fs::read(folder.path().join("checkout")).ok()?).into())
    };
    parent_folder(state).read_dir().into_iter().flatten().flatten().filter_map(root).collect()
}

/// The disk that the checkpoints of all checkouts take.
pub fn size_of(state: &Path) -> u64 {
    let files = walkdir::WalkDir::new(parent_folder(state)).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|it| it.len().max(it.blocks() * 512)).sum()
}
