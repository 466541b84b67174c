//! Finding files by a path in which `*` stands for any text in a name, and `**` for any folders, or none.
//!
//! The `glob` crate's own search is not used: it follows links under `**`, even in a circle, and
//! says nothing of a closed folder whose contents the pattern names in full.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

pub use glob::Pattern;
use walkdir::WalkDir;

#[derive(Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    /// The folders that exist and could not be listed.
    pub unreadable: Vec<PathBuf>,
}

pub fn search(folder: &Path, pattern: &str) -> Found {
    let mut found = Found::default();
    walk(folder, &pattern.split('/').collect::<Vec<_>>(), &mut found);
    found
}

fn walk(folder: &Path, parts: &[&str], found: &mut Found) {
    let Some((&part, rest)) = parts.split_first() else { return found.files.push(folder.into()) };
    if !part.contains('*') && !rest.is_empty() {
        return walk(&folder.join(part), rest, found);
    }
    let Ok(name) = Pattern::new(part) else { return };
    let (min_depth, max_depth) = if part == "**" { (0, usize::MAX) } else { (1, 1) };
    for entry in WalkDir::new(folder).min_depth(min_depth).max_depth(max_depth) {
        match entry {
            Ok(entry) if part == "**" && entry.depth() > 0 && !entry.file_type().is_dir() => {}
            Ok(entry) if !name.matches(&entry.file_name().to_string_lossy()) => {}
            Ok(entry) => walk(entry.path(), rest, found),
            Err(error) => match error.io_error().map(std::io::Error::kind) {
                Some(NotFound | NotADirectory) => {}
                _ => found.unreadable.extend(error.path().map(PathBuf::from)),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_by_one_star_but_not_by_two() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("[odd]");
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        std::fs::write(root.join("a/b/.one.jsonl"), "").unwrap();
        std::os::unix::fs::symlink(&root, root.join("a/circle")).unwrap();
        std::os::unix::fs::symlink(root.join("a/b"), root.join("link")).unwrap();
        assert_eq!(search(&root, "**/*.jsonl").files, [root.join("a/b/.one.jsonl")]);
        assert_eq!(search(&root, "*/*.jsonl").files, [root.join("link/.one.jsonl")]);
        assert!(search(&root, "missing/**/*").unreadable.is_empty());
    }
}
