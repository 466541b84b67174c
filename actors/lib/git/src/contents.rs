//! What a worktree holds on disk that git does not track.
//!
//! `git status` does not look inside an ignored folder, a submodule that was never initialised, or
//! a `.git` below the top. `git worktree remove` deletes all of those, so the disk is read too.

use std::collections::HashSet;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, accessat};

/// How a `CACHEDIR.TAG` begins, by <https://bford.info/cachedir/>.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// What Python's tools put in a virtualenv. `python -m venv .` makes one among the user's own files.
const VIRTUALENV_ENTRIES: [&str; 10] = [
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "share",
    "pyvenv.cfg",
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
];

/// Every path is relative to the worktree.
#[derive(Debug, Default)]
pub struct Contents {
    /// The untracked files and symlinks, apart from those in folders that are plainly rebuilt.
    pub files: Vec<PathBuf>,
    /// The folders that are checkouts of their own.
    pub checkouts: Vec<PathBuf>,
    /// The folders on another file system, whose files are not the worktree's to delete.
    pub mounts: Vec<PathBuf>,
    /// The folders with entries that this user may not delete: first the user's own, then others'.
    /// git would fail at one after it had deleted the rest.
    pub read_only: Vec<PathBuf>,
    pub foreign: Vec<PathBuf>,
}

impl Contents {
    pub fn read(root: &Path, tracked: &HashSet<PathBuf>) -> io::Result<Contents> {
        let with_tracked: HashSet<_> = tracked.iter().flat_map(|path| path.ancestors()).collect();
        let (device, mut contents) = (root.metadata()?.dev(), Contents::default());
        let mut folders = vec![(PathBuf::new(), false)];
        while let Some((folder, is_in_rebuilt)) = folders.pop() {
            let whole = root.join(&folder);
            let entries = whole.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
            let entries = entries.map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", folder.display()))
            })?;
            if !entries.is_empty()
                && accessat(CWD, &whole, Access::WRITE_OK, AtFlags::EACCESS).is_err()
            {
                let is_own = whole.metadata()?.uid() == rustix::process::geteuid().as_raw();
                if is_own { &mut contents.read_only } else { &mut contents.foreign }
                    .push(folder.clone());
            }
            let is_virtualenv = !is_in_rebuilt && is_virtualenv(&whole);
            for entry in entries {
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if path == Path::new(".git") {
                    continue;
                }
                let is_in_rebuilt = is_in_rebuilt
                    || is_virtualenv
                        && !with_tracked.contains(&*folder)
                        && VIRTUALENV_ENTRIES.iter().any(|name| entry.file_name() == *name);
                if entry.file_name() == ".git" && is_git_folder_or_pointer(&entry.path()) {
                    contents.checkouts.push(folder.clone());
                } else if kind.is_dir() && entry.metadata()?.dev() != device {
                    contents.mounts.push(path);
                } else if kind.is_dir() {
                    let is_rebuilt = is_in_rebuilt
                        || !with_tracked.contains(&*path) && is_generated_folder(&entry.path());
                    folders.push((path, is_rebuilt));
                } else if (kind.is_file() || kind.is_symlink())
                    && !is_in_rebuilt
                    && !tracked.contains(&path)
                {
                    contents.files.push(path);
                }
            }
        }
        contents.files.sort();
        Ok(contents)
    }
}

/// Some tools put an empty `.git` file in their caches, and that is no checkout.
fn is_git_folder_or_pointer(path: &Path) -> bool {
    path.join("HEAD").exists() || starts_with(path, b"gitdir:")
}

fn is_generated_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name == "node_modules" || name == "__pycache__")
        || starts_with(&folder.join("CACHEDIR.TAG"), CACHE_SIGNATURE) && !is_virtualenv(folder)
}

fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

fn starts_with<const LENGTH: usize>(file: &Path, expected: &[u8; LENGTH]) -> bool {
    let mut start = [0; LENGTH];
    file.is_file()
        && std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *expected
}
