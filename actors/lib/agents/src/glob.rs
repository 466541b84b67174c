//! Paths in which each part may have one `*`, and a part `**` stands for any folders, or none.

use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub fn fits(part: &str, name: &str) -> bool {
    part.split_once('*')
        .map_or(name == part, |(start, end)| name.starts_with(start) && name.ends_with(end))
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<DirEntry>,
    /// The folders that exist and could not be listed.
    pub unreadable: Vec<PathBuf>,
}

/// The files under `folder` that fit `pattern`.
pub fn files(folder: &Path, pattern: &str) -> Vec<DirEntry> {
    search(folder, pattern).files
}

/// The same, with the folders that may hold more.
pub fn search(folder: &Path, pattern: &str) -> Found {
    let mut found = Found::default();
    walk(folder, &pattern.split('/').collect::<Vec<_>>(), &mut found);
    found
}

fn walk(folder: &Path, parts: &[&str], found: &mut Found) {
    let Some((part, rest)) = parts.split_first() else { return };
    if !part.contains('*') && !rest.is_empty() {
        return walk(&folder.join(part), rest, found);
    }
    let entries = match std::fs::read_dir(folder) {
        Ok(entries) => entries.flatten(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return;
        }
        Err(_) => return found.unreadable.push(folder.to_owned()),
    };
    if *part == "**" {
        // Links are not followed here, since one could lead round in a circle.
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            walk(&entry.path(), parts, found);
        }
        return walk(folder, rest, found);
    }
    for entry in entries {
        match rest {
            _ if !entry.file_name().to_str().is_some_and(|name| fits(part, name)) => {}
            [] => found.files.push(entry),
            _ => walk(&entry.path(), rest, found),
        }
    }
}
