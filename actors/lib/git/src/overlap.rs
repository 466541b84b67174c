//! Whether two sets of changes touch the same paths, without which they cannot conflict.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use holdfast_protocol::work::FileDiff;

/// The paths that a set of changes touches, as hashes.
#[derive(Default)]
pub struct TouchedPaths {
    paths: HashSet<u64>,
    /// The folders above them, since a file conflicts with a folder of the same name.
    folders: HashSet<u64>,
}

impl TouchedPaths {
    pub fn of(files: &[FileDiff]) -> TouchedPaths {
        let hash = |path: &str| BuildHasherDefault::<DefaultHasher>::new().hash_one(path);
        let mut touched_paths = TouchedPaths::default();
        for file in files {
            for path in file.old_path.iter().chain([&file.path]) {
                touched_paths.paths.insert(hash(path));
                touched_paths.folders.extend(folders_above(path).map(hash));
            }
            // A folder that was renamed conflicts with a file that another branch adds to it.
            let left = file.old_path.iter().flat_map(|old| folders_above(old));
            let left = left.filter(|old| folders_above(&file.path).all(|new| new != *old));
            touched_paths.paths.extend(left.map(hash));
        }
        touched_paths
    }

    pub fn overlaps(&self, other: &TouchedPaths) -> bool {
        !(self.paths.is_disjoint(&other.paths)
            && self.paths.is_disjoint(&other.folders)
            && self.folders.is_disjoint(&other.paths))
    }
}

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn touched_paths(change: &str) -> TouchedPaths {
        let mut file = FileDiff::default();
        (file.old_path, file.path) = match change.split_once(" > ") {
            Some((old, new)) => (Some(old.to_owned()), new.to_owned()),
            None => (None, change.to_owned()),
        };
        TouchedPaths::of(&[file])
    }

    #[test]
    fn changes_overlap_only_where_a_merge_could_conflict() {
        for (ours, theirs, overlaps) in [
            ("src/a", "src/a", true),
            ("src/a", "src/b", false),
            ("src/a", "src/a/b", true),
            ("a > b", "a > c", true),
            ("a > c", "b > c", true),
            ("src/a > lib/a", "src/new", true),
            ("src/a > src/b", "src/new", false),
        ] {
            let found = [(ours, theirs), (theirs, ours)]
                .map(|(one, other)| touched_paths(one).overlaps(&touched_paths(other)));
            assert_eq!(found, [overlaps; 2], "{ours} and {theirs}");
        }
    }
}
