//! Where a checkout keeps its files, and what its `HEAD` is.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use holdfast_os::file::Fingerprint;
use holdfast_os::small_file;

use crate::command::Git;

/// One checkout, found without running git.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The top of its files.
    pub root: PathBuf,
    /// Its own git folder.
    pub own: PathBuf,
    /// The git folder that all worktrees of its repository share.
    pub common: PathBuf,
}

impl Layout {
    pub fn of(folder: &Path) -> Option<Layout> {
        let root = folder.ancestors().find(|above| above.join(".git").exists())?;
        let own = match small_file::read(&root.join(".git")) {
            Ok(pointer) => root.join(pointer.strip_prefix("gitdir:")?.trim()),
            Err(_) => root.join(".git"),
        };
        let common = small_file::read(&own.join("commondir")).unwrap_or_default();
        Some(Layout {
            root: root.canonicalize().ok()?,
            common: own.join(common.trim()).canonicalize().ok()?,
            own: own.canonicalize().ok()?,
        })
    }

    /// Stands for a repository where only its commits matter, and no checkout's files.
    pub(crate) fn without_files(common: &Path) -> Layout {
        Layout { root: common.to_owned(), own: common.to_owned(), common: common.to_owned() }
    }

    pub(crate) fn has_files(&self) -> bool {
        self.root != self.own
    }

    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// Whether the checkout is the user's home folder, or holds it.
    pub(crate) fn holds_home(&self) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let Some(home) = std::env::home_dir() else { return false };
        let (real, root) = (home.canonicalize().unwrap_or_default(), identity(&self.root));
        real.ancestors().chain(home.ancestors()).any(|folder| identity(folder) == root)
    }

    /// A number that changes when `HEAD` moves.
    pub fn head_stamp(&self) -> u64 {
        let files = ["HEAD", "logs/HEAD", "reftable/tables.list"]
            .map(|file| Fingerprint::of(&self.own.join(file)));
        BuildHasherDefault::<DefaultHasher>::new().hash_one(files)
    }

    /// The branch that is checked out, or that is being rebased.
    pub async fn branch(&self, git: &Git) -> Option<String> {
        let head_name = |folder| small_file::read(&self.own.join(folder).join("head-name")).ok();
        let rebased = || head_name("rebase-merge").or_else(|| head_name("rebase-apply"));
        let git = git.clone().for_reading();
        let name = git.text(&["symbolic-ref", "--quiet", "HEAD"]).await.ok().or_else(rebased)?;
        Some(name.trim().strip_prefix("refs/heads/")?.to_owned())
    }

    /// The operation that has been begun and not finished, if any.
    pub fn operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisection"),
        ];
        signs.into_iter().find(|(file, _)| self.own.join(file).exists()).map(|(_, name)| name)
    }
}

/// The folder that stands for the repository with this shared git folder.
pub(crate) fn owner(common: &Path) -> PathBuf {
    match common.file_name().and_then(|name| name.to_str()) {
        // `.git`, or a bare repository hidden beside its worktrees.
        Some(name) if name.starts_with('.') => common.parent().unwrap_or(common).to_owned(),
        _ => common.to_owned(),
    }
}

pub(crate) fn name(project: &Path) -> String {
    let name = project.file_name().unwrap_or(project.as_os_str()).to_string_lossy();
    name.strip_suffix(".git").unwrap_or(&name).to_owned()
}
