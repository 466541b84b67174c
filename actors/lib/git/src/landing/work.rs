//! All that a checkout has at one moment, as git objects.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use holdfast_protocol::Failure;
use tempfile::TempDir;

use super::task::{Task, full_name, scratch_folder};
use crate::refusing::refused;

pub struct Work {
    pub head: String,
    /// The trees of `head`, of the index, and of all files that are not ignored.
    pub committed: String,
    pub staged: String,
    pub files: String,
    /// Has the copies of the index, unless the checkout is clean.
    folder: TempDir,
}

impl Work {
    pub fn is_clean(&self) -> bool {
        self.staged == self.committed && self.files == self.committed
    }

    /// A copy of the index as it was.
    pub(super) fn first_index(&self) -> PathBuf {
        self.folder.path().join("first-index")
    }

    /// An index that has `files`.
    pub(super) fn full_index(&self) -> PathBuf {
        self.folder.path().join("index")
    }
}

/// Copies an index with its time, by which git knows which files it has to read again.
fn copy_index(from: &Path, to: &mut File) -> io::Result<()> {
    let mut from = File::open(from)?;
    io::copy(&mut from, to)?;
    to.set_modified(from.metadata()?.modified()?)
}

impl Task {
    /// Reads the checkout, and changes nothing in it. It must be on its branch, with no rebase or
    /// the like under way.
    pub async fn work(&self) -> Result<Work, Failure> {
        let (root, branch) = (self.layout.root.display(), &self.branch);
        if let Some(operation) = self.layout.operation() {
            return Err(refused(format!(
                "a {operation} has stopped in {root}; have it completed or aborted first"
            )));
        }
        let ask = ["rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--"];
        let status = [
            "status",
            "--porcelain",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ];
        let (printed, changes) = tokio::try_join!(self.git.text(&ask), self.git.text(&status))?;
        let mut lines = printed.lines().map(str::to_owned);
        let [head, committed, name] = [(); 3].map(|()| lines.next().unwrap_or_default());
        if name != full_name(branch) {
            let other = name.strip_prefix("refs/heads/").unwrap_or("a detached HEAD");
            return Err(refused(format!(
                "{root} is on {other}, and not on the task's branch {branch}; switch it back first"
            )));
        }
        let folder = scratch_folder(&self.scratch)?;
        let (staged, files) = (committed.clone(), committed.clone());
        let mut work = Work { head, committed, staged, files, folder };
        if changes.is_empty() {
            return Ok(work);
        }
        for copy in [work.first_index(), work.full_index()] {
            File::create(copy)
                .and_then(|mut copy| copy_index(&self.layout.own.join("index"), &mut copy))
                .map_err(|error| {
                    Failure::failed(format!("cannot copy the index of {root}: {error}"))
                })?;
        }
        let git = self.git.clone().with("GIT_INDEX_FILE", work.full_index());
        let staged = git.output(&["write-tree"], &[]).await?;
        if staged.complaint.contains(": unmerged (") {
            return Err(refused(format!("{root} has conflicts that are not resolved")));
        }
        work.staged = String::from_utf8_lossy(&staged.success("write-tree")?).trim_end().to_owned();
        git.text(&["add", "--all"]).await?;
        work.files = git.text(&["write-tree"]).await?;
        Ok(work)
    }

    /// Makes a copy the checkout's index, under git's own lock.
    pub(super) fn install_index(&self, copy: &Path) -> Result<(), Failure> {
        let lock = self.layout.own.join("index.lock");
        let installed = File::create_new(&lock).and_then(|mut file| {
            copy_index(copy, &mut file)
                .and_then(|()| file.sync_all())
                .and_then(|()| fs::rename(&lock, self.layout.own.join("index")))
                .inspect_err(|_| drop(fs::remove_file(&lock)))
        });
        installed
            .map_err(|error| Failure::failed(format!("cannot write {}: {error}", lock.display())))
    }
}
