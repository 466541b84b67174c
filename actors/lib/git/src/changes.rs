//! A checkout's files at one moment, compared with its base and with other worktrees.

mod ref_files;
mod standing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdfast_protocol::work::{self, Diff, FileDiff};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::task::blocking;
use tokio::sync::OnceCell;

pub use self::ref_files::RefFiles;
use crate::base;
use crate::comparison::Comparison;
use crate::layout::Layout;
use crate::made::Made;
use crate::overlap::TouchedPaths;
use crate::private::PrivateGit;
use crate::tree::{MANY_FILES, Readable, Tree};

/// The most files, and the most text of patches, in one diff.
const MAX_LISTED_FILES: usize = 5000;
const MAX_PATCH_BYTES: usize = 4 << 20;
const MAX_REMOTES: usize = 4;
/// A private folder gathers old versions of files, so it is replaced after this many readings, or
/// once it has this size.
const MAX_REUSES: u32 = 100;
const MAX_REUSED_BYTES: u64 = 512 << 20;

pub struct Snapshot {
    pub facts: work::Git,
    /// The id of its files, committed or not.
    pub tree: String,
    head: Option<String>,
    /// Those files as a commit on `HEAD`, once a merge has needed one.
    commit: OnceCell<String>,
    /// From where it left its base to its files.
    comparison: Arc<Comparison>,
    /// The first of the changed paths that were not compared.
    unread: Vec<String>,
    touched_paths: Arc<TouchedPaths>,
    private: PrivateGit,
    /// How many earlier readings have used its private folder.
    reuses: u32,
    /// Whether starting afresh would repeat much work.
    is_costly: bool,
}

/// The folder that holds the private git folders.
pub fn scratch_folder(state: &Path) -> PathBuf {
    state.join("git")
}

impl Snapshot {
    /// Reads the checkout that `folder` is in. It writes only inside the state folder, and reads
    /// none of that folder's files. What `earlier` has read is read again only if it has changed.
    pub async fn take(
        folder: &Path,
        state: &Path,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot, Failure> {
        let (folder, own_state) = (folder.to_owned(), state.to_owned());
        let (layout, readable) = blocking(move || {
            let layout = Layout::of(&folder).ok_or_else(|| {
                Failure::failed(format!("{} is not in a git checkout", folder.display()))
            })?;
            Readable::of(&layout, &own_state).map(|readable| (layout, readable))
        })
        .await?;
        let first = match earlier {
            Some(earlier) if earlier.is_worth_reusing(&layout).await => {
                Snapshot::read(earlier.private.reopen().await?, &readable, Some(earlier)).await
            }
            _ => {
                let private = PrivateGit::open(&layout, &scratch_folder(state)).await?;
                Snapshot::read(private, &readable, None).await
            }
        };
        if first.is_ok() {
            return first;
        }
        // A file may have changed while git read it, or `git gc` may have deleted an object that
        // an earlier reading borrowed.
        let private = PrivateGit::open(&layout, &scratch_folder(state)).await?;
        Snapshot::read(private, &readable, None).await
    }

    async fn is_worth_reusing(&self, layout: &Layout) -> bool {
        self.private.layout == *layout
            && self.is_costly
            && self.reuses < MAX_REUSES
            && self.private.size().await < MAX_REUSED_BYTES
    }

    async fn read(
        private: PrivateGit,
        readable: &Readable,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot, Failure> {
        let (head, branch) =
            tokio::join!(private.commit_named("HEAD"), private.layout.branch(&private.refs));
        let head = head?;
        let tree = Tree::write(&private, readable).await?;
        let (own_start, mut base) = match &head {
            Some(head) => (head.clone(), base::nearest(&private, branch.as_deref(), head).await?),
            None => (private.git.text(&["mktree"]).await?, None),
        };
        let start = base.as_ref().and_then(|base| base.fork_point.as_ref()).unwrap_or(&own_start);
        let counted = earlier.map(|earlier| earlier.comparison.clone());
        let mut comparison =
            Comparison::of(&private, [start, &tree.id], &readable.pathspecs, counted).await;
        // A clone made with `--filter=tree:0` may not even have the base's list of files.
        if comparison.is_err() && private.config.is_partial_clone() {
            base = None;
            comparison =
                Comparison::of(&private, [&own_start, &tree.id], &readable.pathspecs, None).await;
        }
        let comparison = Arc::new(comparison?);

        let mut facts = describe(&private, branch.as_deref());
        if let Some(base) = &base {
            (facts.base, facts.ahead, facts.behind) =
                (Some(base.name.clone()), base.ahead, base.behind);
        }
        let (compared, mut unread, layout) =
            (comparison.clone(), tree.unread, private.layout.clone());
        let (facts, unread, touched_paths) = blocking(move || {
            facts.task = Made::marked_in(&layout).is_some();
            let files = &compared.files;
            let mut known: HashSet<_> = files.iter().map(|file| file.path.clone()).collect();
            unread.extend_from_slice(&compared.unfetched);
            unread.retain(|path| known.insert(path.clone()));
            count(&mut facts, files, unread.len());
            unread.truncate(MAX_LISTED_FILES);
            (facts, unread, Arc::new(TouchedPaths::of(files)))
        })
        .await;
        let mut snapshot = Snapshot {
            is_costly: tree.is_costly || comparison.files.len() >= MANY_FILES,
            facts,
            tree: tree.id,
            head,
            commit: OnceCell::new(),
            comparison,
            unread,
            touched_paths,
            private,
            reuses: earlier.map_or(0, |earlier| earlier.reuses + 1),
        };
        snapshot.compare_with(base.as_ref()).await;
        Ok(snapshot)
    }

    /// The git folder that it shares with the other worktrees of its repository.
    pub fn repository(&self) -> &Path {
        &self.private.layout.common
    }

    /// Whether the two snapshots would give the same result in any merge.
    pub fn has_same_changes(&self, other: &Snapshot) -> bool {
        (&self.head, &self.tree, &self.facts) == (&other.head, &other.tree, &other.facts)
    }

    pub async fn diff(&self) -> Result<Diff, Failure> {
        with_patches(
            &self.private,
            self.comparison.clone(),
            self.unread.clone(),
            self.facts.clone(),
        )
        .await
    }

    /// The files in which a merge with another worktree of the repository would conflict. git is
    /// asked only if the two have changed the same paths.
    pub async fn conflicts(&self, other: &Snapshot) -> Option<Vec<String>> {
        let (ours, theirs) = (self.touched_paths.clone(), other.touched_paths.clone());
        if self.tree == other.tree || !blocking(move || ours.overlaps(&theirs)).await {
            return None;
        }
        let (ours, theirs) = (self.commit().await?, other.commit().await?);
        let merged = self.private.merge(ours, theirs, Some(&other.private)).await?;
        Some(merged.conflicts).filter(|files| !files.is_empty())
    }

    async fn commit(&self) -> Option<&String> {
        let storing = self.private.commit(&self.tree, self.head.as_ref()?);
        self.commit.get_or_try_init(|| storing).await.ok()
    }
}

/// The diff between two sets of files, each given as input for `update-index -z --index-info`.
/// `unread` names further files that have changed. Without `has_patches` it has only the counts.
pub async fn between(
    private: &PrivateGit,
    sides: [Vec<u8>; 2],
    unread: Vec<String>,
    has_patches: bool,
) -> Result<Diff, Failure> {
    let tree = async |name: &str, entries: &[u8]| {
        let git = private.git.clone().with("GIT_INDEX_FILE", private.path().join(name));
        let index = private.path().join(name);
        blocking(move || drop(std::fs::remove_file(index))).await;
        git.bytes(&["update-index", "--replace", "-z", "--index-info"], entries).await?;
        git.text(&["write-tree", "--missing-ok"]).await
    };
    let (old, new) = tokio::try_join!(tree("old-side", &sides[0]), tree("new-side", &sides[1]))?;
    let comparison = Arc::new(Comparison::of(private, [&old, &new], &[], None).await?);
    let mut git = work::Git::default();
    count(&mut git, &comparison.files, unread.len());
    if has_patches {
        return with_patches(private, comparison, unread, git).await;
    }
    Ok(Diff { git, files: comparison.files.clone(), ..Diff::default() })
}

fn count(facts: &mut work::Git, files: &[FileDiff], unread: usize) {
    facts.files = (files.len() + unread) as u32;
    facts.insertions = files.iter().fold(0, |sum, file| file.insertions.saturating_add(sum));
    facts.deletions = files.iter().fold(0, |sum, file| file.deletions.saturating_add(sum));
}

async fn with_patches(
    private: &PrivateGit,
    comparison: Arc<Comparison>,
    unread: Vec<String>,
    git: work::Git,
) -> Result<Diff, Failure> {
    let printed = comparison.patch(private).await?;
    Ok(blocking(move || {
        let unread =
            unread.into_iter().map(|path| FileDiff { path, binary: true, ..FileDiff::default() });
        let files = comparison.files.iter().cloned().chain(unread).take(MAX_LISTED_FILES);
        let mut files: Vec<_> = files.collect();
        let mut cut = printed.code != Some(0) || files.len() < git.files as usize;
        let (whole, mut room) = (String::from_utf8_lossy(&printed.bytes), MAX_PATCH_BYTES);
        for (file, patch) in files.iter_mut().zip(split_by_file(&whole)) {
            match room.checked_sub(patch.len()) {
                Some(rest) => (file.patch, room) = (patch.to_owned(), rest),
                None => cut = true,
            }
        }
        Diff { git, files, cut, ..Diff::default() }
    })
    .await)
}

/// The facts that the branch's name and the config give.
fn describe(private: &PrivateGit, branch: Option<&str>) -> work::Git {
    let setting = |key| private.config.get(&format!("branch.{}.{key}", branch?));
    let mut remotes = private.config.remotes();
    // `gh pr checkout` puts a fork's address here.
    remotes.extend(setting("remote").and_then(crate::config::repo_at));
    work::Git {
        branch: branch.map(|name| text::line(name, 255)),
        worktree: private.layout.is_linked(),
        upstream: setting("merge").map(|name| text::line(name, 255)),
        remotes: remotes.iter().take(MAX_REMOTES).map(|repo| repo.address()).collect(),
        ..work::Git::default()
    }
}

/// A file that changes its type, such as to a symlink, has two parts under the same heading.
fn split_by_file(patch: &str) -> Vec<&str> {
    let mut starts: Vec<_> =
        [0].into_iter().chain(patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1)).collect();
    starts.dedup_by_key(|at| patch[*at..].lines().next());
    starts.push(patch.len());
    starts.windows(2).map(|pair| &patch[pair[0]..pair[1]]).collect()
}
