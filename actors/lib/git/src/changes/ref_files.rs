//! The files that change when a checkout's `HEAD` or its base moves.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use holdfast_os::file::Fingerprint;
use holdfast_os::small_file;

use crate::base::USUAL_BRANCHES;
use crate::layout::Layout;
use crate::made::{MARK_FILE, Made};

/// In a checkout's own git folder, and in the one that its repository's worktrees share.
const OWN_FILES: [&str; 5] = ["HEAD", "logs/HEAD", "reftable/tables.list", "MERGE_HEAD", MARK_FILE];
const SHARED_FILES: [&str; 2] = ["packed-refs", "reftable/tables.list"];

/// Those files at one moment. Reading them runs no git.
#[derive(Default, PartialEq)]
pub struct RefFiles {
    files: Vec<(PathBuf, Option<Fingerprint>)>,
    /// For each file, the nearest folder above it that exists.
    folders: BTreeSet<PathBuf>,
    /// The folder of a rebase that is under way changes with each of its steps, so it only counts as there.
    rebases: Vec<(PathBuf, bool)>,
}

impl RefFiles {
    pub fn of(root: &Path) -> RefFiles {
        let Some(layout) = Layout::of(root) else { return RefFiles::default() };
        let Layout { own, common, .. } = &layout;
        let default =
            small_file::read(&common.join("refs/remotes/origin/HEAD")).unwrap_or_default();
        let default = default.trim().strip_prefix("ref: refs/remotes/origin/");
        let marked = Made::marked_in(&layout).map(|made| made.base);
        let bases = marked.as_deref().into_iter().chain(default).chain(USUAL_BRANCHES);
        let refs = bases.flat_map(|base| {
            ["refs/heads", "refs/remotes", "refs/remotes/origin"]
                .map(|it| common.join(it).join(base))
        });
        let fixed = OWN_FILES
            .map(|it| own.join(it))
            .into_iter()
            .chain(SHARED_FILES.map(|it| common.join(it)));
        let paths: BTreeSet<_> = fixed.chain(refs).collect();
        let folder =
            |path: &PathBuf| path.ancestors().skip(1).find(|it| it.is_dir()).map(Path::to_owned);
        let rebase = |name| (own.join(name), own.join(name).exists());
        RefFiles {
            folders: paths.iter().filter_map(folder).collect(),
            files: paths.into_iter().map(|path| (path.clone(), Fingerprint::of(&path))).collect(),
            rebases: ["rebase-merge", "rebase-apply"].map(rebase).into(),
        }
    }

    /// The folders to watch.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path)
    }

    /// Whether one of the files, or a folder above one, is among these paths.
    pub fn are_among(&self, changed: &HashSet<PathBuf>) -> bool {
        let files = self.files.iter().map(|(path, _)| path);
        let all = files.chain(self.rebases.iter().map(|(path, _)| path));
        all.flat_map(|path| path.ancestors()).any(|path| changed.contains(path))
    }
}
