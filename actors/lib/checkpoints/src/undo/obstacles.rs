//! Finding what is in the way of the paths that an undo would bring back.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdfast_git::refusing::listed;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;
use rustix::fs::FileType;
use serde_bytes::Bytes;

use crate::access::Access;
use crate::disk::Disk;
use crate::failures::refusal;
use crate::listing::Listing;
use crate::state::{Changes, Delta, File, folders_above, shown};

fn is_removed<T>(changes: &Changes<T>, name: &[u8]) -> bool {
    matches!(changes.get(Bytes::new(name)), Some([Some(_), None]))
}

/// Leaves out each folder whose name a file has taken. Only a file that is to come back in it is an overlap.
pub fn spare_files_from_folders(now: &Listing, files: &mut Changes<File>) {
    let is_taken = |folder: &[u8]| {
        let name = &folder[..folder.len() - 1];
        now.get(name).is_some_and(|entry| entry.file.is_some()) && !is_removed(files, name)
    };
    let folders = files.keys().filter(|name| name.ends_with(b"/"));
    let taken = folders.filter(|name| folders_above(name).chain([&name[..]]).any(is_taken));
    for name in Vec::from_iter(taken.cloned()) {
        files.remove(&name);
    }
}

/// The staged paths that git would drop to make room for a file or a folder of the same name.
pub fn in_index(now: &Listing, delta: &Delta) -> Vec<String> {
    let mut obstacles = Vec::new();
    for name in delta.staged.iter().filter(|(_, [old, _])| old.is_none()).map(|(name, _)| name) {
        let folder = [&name[..], b"/"].concat();
        let inside = &now.entries[now.entries.partition_point(|entry| entry.name[..] < *folder)..];
        let inside = inside.iter().take_while(|entry| entry.name.starts_with(&folder));
        let above = folders_above(name).filter_map(|it| now.get(&it[..it.len() - 1]));
        let staying = (inside.chain(above))
            .filter(|entry| entry.staged.is_some() && !is_removed(&delta.staged, &entry.name));
        obstacles.extend(staying.map(|entry| shown(&entry.name)));
    }
    obstacles
}

/// The files that would be written over, though they are ignored or newer than the turn. Refuses if
/// a file could be reached only through a symbolic link, or if git's index is locked.
pub async fn on_disk(access: &Access, delta: &Delta) -> Result<Vec<String>, Failure> {
    let lock = access.layout().own.join("index.lock");
    if !delta.staged.is_empty() && lock.exists() {
        return Err(refusal(format!("git is at work, or has left {}", lock.display())));
    }
    let (root, files) = (access.layout().root.clone(), delta.files.clone());
    blocking(move || {
        let cannot_look = |error: io::Error| refusal(format!("cannot look at the files: {error}"));
        let (mut disk, mut obstacles) = (Disk::open(&root).map_err(cannot_look)?, Vec::new());
        for (name, _) in files.iter().filter(|(_, [old, new])| old.is_none() && new.is_some()) {
            let is_folder = name.ends_with(b"/");
            for folder in folders_above(name).chain(is_folder.then_some(&name[..])) {
                let path = &folder[..folder.len() - 1];
                match disk.stat(path).map_err(cannot_look)?.map(|stat| stat.kind) {
                    Some(FileType::Directory) => continue,
                    None => {}
                    Some(_) if is_removed(&files, path) => {}
                    Some(FileType::Symlink) => {
                        let why = "is now a symbolic link, and nothing is written through one";
                        return Err(refusal(format!("{} {why}", listed(&[shown(path)]))));
                    }
                    Some(_) => obstacles.push(shown(path)),
                }
                break;
            }
            match disk.stat(name).map_err(cannot_look)?.filter(|_| !is_folder) {
                Some(stat) if stat.kind == FileType::Directory => {
                    obstacles.extend(staying_in(&root, name, &files))
                }
                found => obstacles.extend(found.map(|_| shown(name))),
            }
        }
        Ok(obstacles)
    })
    .await
}

/// The first thing in a folder that the changes do not remove. Empty folders do not count.
fn staying_in(root: &Path, folder: &[u8], files: &Changes<File>) -> Option<String> {
    walkdir::WalkDir::new(root.join(OsStr::from_bytes(folder))).into_iter().find_map(|found| {
        let Ok(found) = found else { return Some(shown(folder)) };
        let name = found.path().strip_prefix(root).ok()?.as_os_str().as_bytes();
        (!found.file_type().is_dir() && !is_removed(files, name)).then(|| shown(name))
    })
}
