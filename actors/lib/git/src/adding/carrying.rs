//! Copying a checkout's uncommitted work into a new worktree of the same commit. The checkout itself
//! is only read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::task::blocking;

use super::Repository;
use crate::command::{Git, items, path_list};
use crate::including::make_folders;
use crate::layout::Layout;
use crate::made::Made;

const MAX_CARRIED_FILES: usize = 20_000;

/// How a checkout differs from its `HEAD`, apart from ignored files.
#[derive(Clone, Default)]
pub struct Carried {
    root: PathBuf,
    /// The paths that are changed, deleted or untracked.
    paths: Vec<PathBuf>,
    /// What is staged, as `update-index --index-info` takes it.
    staged: Vec<u8>,
    /// The paths that `git add --intent-to-add` has marked.
    intended: Vec<u8>,
    /// The changed submodules and the other repositories within it, whose files are not copied.
    pub left_out: Vec<String>,
}

impl Carried {
    pub async fn read(git: &Git, layout: &Layout) -> Result<Carried, Failure> {
        let refusal = |why: String| {
            Failure::new(FailureKind::Refused, format!("{} has {why}", layout.root.display()))
        };
        if let Some(operation) = layout.operation() {
            return Err(refusal(format!("a {operation} under way; complete or abort that first")));
        }
        let git = git.at(&layout.root);
        let untracked = if layout.holds_home() { "-uno" } else { "-uall" };
        let status = ["status", "--porcelain", "-z", "--no-renames", untracked];
        let mut carried = Carried { root: layout.root.clone(), ..Carried::default() };
        for item in items(&git.bytes(&status, &[]).await?) {
            let Some((state, name)) = item.split_at_checked(3) else { continue };
            if state.contains(&b'U') || matches!(state, b"AA " | b"DD ") {
                return Err(refusal("unresolved conflicts; resolve them first".to_owned()));
            }
            let path = Path::new(OsStr::from_bytes(name));
            if layout.root.join(path).join(".git").exists() && !layout.root.join(path).is_symlink()
            {
                carried.left_out.push(path.display().to_string());
                continue;
            }
            if state == b" A " {
                carried.intended.extend(path_list([name]));
            }
            carried.paths.push(path.to_owned());
        }
        if carried.paths.len() > MAX_CARRIED_FILES {
            let count = carried.paths.len();
            let why =
                format!("{count} uncommitted files, and at most {MAX_CARRIED_FILES} are copied");
            return Err(refusal(why));
        }
        let staged = ["diff-index", "--cached", "-z", "--ita-invisible-in-index", "HEAD", "--"];
        let staged = git.bytes(&staged, &[]).await?;
        let mut items = items(&staged);
        while let Some((change, path)) = items.next().zip(items.next()) {
            // A deletion has the mode 0, which takes its path out of the index.
            if let [_, mode, _, object, _] =
                change.split(|byte| *byte == b' ').collect::<Vec<_>>()[..]
            {
                carried.staged.extend([mode, b" ", object, b"\t", path, b"\0"].concat());
            }
        }
        Ok(carried)
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.left_out.is_empty()
    }

    /// The worktree must have just been made, at the checkout's commit.
    pub async fn put_in(&self, repository: &Repository, made: &Made) -> Result<(), Failure> {
        let git = repository.git.at(&made.path);
        let git = if made.is_foreign { git.guarded().await? } else { git };
        let (carried, target, umask) = (self.clone(), made.path.clone(), git.umask());
        blocking(move || carried.copy_files(&target, umask)).await?;
        if !self.staged.is_empty() {
            git.bytes(&["update-index", "-z", "--index-info"], &self.staged).await?;
        }
        if !self.intended.is_empty() {
            let add = ["add", "-N", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
            git.clone().with("GIT_LITERAL_PATHSPECS", "1").bytes(&add, &self.intended).await?;
        }
        Ok(())
    }

    /// All the old files go first, since a folder or a link may have taken the place of one.
    fn copy_files(&self, target: &Path, umask: u32) -> Result<(), Failure> {
        // Through a link, a path could lead out of its checkout.
        let is_behind_link = |root: &Path, path: &Path| {
            let mut folders = path.ancestors().skip(1).filter(|it| *it != Path::new(""));
            folders.any(|folder| root.join(folder).is_symlink())
        };
        for path in self.paths.iter().filter(|path| !is_behind_link(target, path)) {
            if fs::remove_file(target.join(path)).is_ok() {
                let mut folders = path.ancestors().skip(1).filter(|it| *it != Path::new(""));
                folders.all(|folder| fs::remove_dir(target.join(folder)).is_ok());
            }
        }
        let is_plain =
            |path: &&PathBuf| ![&self.root, target].iter().any(|it| is_behind_link(it, path));
        for path in self.paths.iter().filter(is_plain) {
            copy(&self.root.join(path), &target.join(path), umask).map_err(|error| {
                Failure::failed(format!("cannot copy {}: {error}", path.display()))
            })?;
        }
        Ok(())
    }
}

fn copy(original: &Path, target: &Path, umask: u32) -> io::Result<()> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let kind = match original.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(()),
        found => found?.file_type(),
    };
    if kind.is_symlink() {
        make_folders(target, umask)?;
        std::os::unix::fs::symlink(original.read_link()?, target)?;
    } else if kind.is_file() {
        make_folders(target, umask)?;
        fs::copy(original, target)?;
    }
    Ok(())
}
