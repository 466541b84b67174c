//! The work that would be lost with a worktree or its branch.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use holdfast_protocol::Failure;

use crate::adding::own_files;
use crate::command::{Git, items};
use crate::contents::Contents;
use crate::including;
use crate::index::{SUBMODULE_MODE, split_entry};
use crate::layout::Layout;
use crate::made::Made;
use crate::private::PrivateGit;
use crate::refusing::{listed, refusal};
use crate::status::Status;

const CLONED_SUBMODULES: &str = "clones of submodules, which may have commits of their own (once \
    those are pushed, use `git worktree remove --force`)";

/// Each thing that stands in the way of a removal, in words.
#[derive(Default)]
pub struct UnsavedWork(pub Vec<String>);

/// The files that no commit holds, and that are no reason to refuse.
#[derive(Default)]
pub struct Ignored {
    pub files: Vec<PathBuf>,
    /// The same as git lists them, with a folder standing for all that is in it.
    pub names: Vec<String>,
    /// The folders that must be made writable before anything in them can be deleted.
    pub read_only: Vec<PathBuf>,
}

impl UnsavedWork {
    fn name(&mut self, what: &str, names: &[String]) {
        self.0.extend((!names.is_empty()).then(|| format!("{what} ({})", listed(names))));
    }

    fn name_paths(&mut self, what: &str, paths: &[PathBuf]) {
        self.name(what, &paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>());
    }

    pub async fn add_files(
        &mut self,
        made: &Made,
        layout: &Layout,
        scratch_parent: &Path,
        will_be_committed: bool,
    ) -> Result<Ignored, Failure> {
        self.0.extend(layout.operation().map(|name| format!("a {name} under way")));
        for (sign, stake) in
            [("locked", "a lock from `git worktree lock`"), ("modules", CLONED_SUBMODULES)]
        {
            self.0.extend(layout.own.join(sign).exists().then(|| stake.to_owned()));
        }
        let private = PrivateGit::open(layout, scratch_parent).await?;
        let Status { mut changed, untracked, ignored: mut names } = match will_be_committed {
            true => Status::default(),
            false => Status::read(&private).await?,
        };
        let git = crate::index::Index::copy(&private).await?.git;
        let index = Index::read(&git).await?;
        changed.extend(edited(&git, &made.path, index.hidden).await?);
        self.name("uncommitted changes", &changed);
        self.name("untracked files", &untracked);
        let copies = made.copied.clone().into_iter().collect();
        self.name("copied files that were edited", &edited(&git, &made.path, copies).await?);

        let (root, tracked) = (made.path.clone(), index.tracked);
        let reading = tokio::task::spawn_blocking(move || Contents::read(&root, &tracked));
        let mut contents = reading.await.map_err(Failure::failed)?.map_err(|error| {
            refusal(format!("not all of {} can be read: {error}", made.path.display()))
        })?;
        self.name_paths("other checkouts inside it", &contents.checkouts);
        self.name_paths("other file systems mounted inside it", &contents.mounts);
        self.name_paths("another user's folders, which you may not empty", &contents.foreign);
        let is_filled = |folder: &PathBuf| {
            made.path.join(folder).read_dir().is_ok_and(|mut entries| entries.next().is_some())
        };
        let filled: Vec<_> = index.submodules.into_iter().filter(is_filled).collect();
        self.name_paths("files in a submodule's folder", &filled);

        contents.files.retain(|file| !own_files::is_own(&made.path, file));
        let kept: HashSet<_> = contents.files.iter().flat_map(|file| file.ancestors()).collect();
        names.retain(|name| kept.contains(Path::new(name)) && !made.copied.contains_key(name));
        Ok(Ignored { files: contents.files, names, read_only: contents.read_only })
    }

    /// Names the commits of `tips` that would be in no ref once `branch` has been deleted.
    pub async fn add_commits(
        &mut self,
        made: &Made,
        git: &Git,
        tips: &[String],
        branch: Option<&str>,
        scratch_parent: &Path,
    ) -> Result<(), Failure> {
        let mut elsewhere = Vec::new();
        if let Some(head) = &made.pr_head {
            elsewhere.extend(git.commit(head).await);
        }
        for tip in tips {
            let lone = unreferenced_commits(git, tip, branch, &elsewhere).await?;
            if lone.is_empty() {
                continue;
            }
            let layout = made.layout().unwrap_or_else(|| Layout::without_files(&made.common));
            let private = PrivateGit::open(&layout, scratch_parent).await?;
            if !is_squash_merged(&private, tip, &made.base).await {
                self.name("commits that no other branch has", &lone);
            }
        }
        Ok(())
    }
}

/// A line for each commit of `tip` that is in no lasting ref but `branch`, and not `elsewhere`.
pub async fn unreferenced_commits(
    git: &Git,
    tip: &str,
    branch: Option<&str>,
    elsewhere: &[String],
) -> Result<Vec<String>, Failure> {
    let passing = ["refs/stash", "refs/worktree/*", "refs/bisect/*"].into_iter().chain(branch);
    let excluded: Vec<_> = passing.map(|name| format!("--exclude={name}")).collect();
    let mut args = vec!["rev-list", "--no-commit-header", "--format=%h %s", tip, "--not"];
    args.extend(elsewhere.iter().chain(&excluded).map(String::as_str));
    args.push("--glob=refs/*");
    Ok(git.text(&args).await?.lines().map(str::to_owned).collect())
}

#[derive(Default)]
struct Index {
    tracked: HashSet<PathBuf>,
    submodules: Vec<PathBuf>,
    /// Each file that is marked as unchanged or as outside the worktree, with its hash. `git status`
    /// says nothing of those.
    hidden: Vec<(PathBuf, String)>,
}

impl Index {
    async fn read(git: &Git) -> Result<Index, Failure> {
        let mut index = Index::default();
        // Each item is `FLAG MODE HASH STAGE`, a tab, and the path.
        for item in items(&git.bytes(&["ls-files", "-z", "-v", "--stage"], &[]).await?) {
            let Some((fields, path)) = split_entry(item) else { continue };
            let fields = String::from_utf8_lossy(fields);
            let path = PathBuf::from(OsStr::from_bytes(path));
            match fields.split(' ').collect::<Vec<_>>()[..] {
                [_, SUBMODULE_MODE, ..] => index.submodules.push(path.clone()),
                [flag, _, hash, _] if flag == "S" || flag.chars().all(char::is_lowercase) => {
                    index.hidden.push((path.clone(), hash.to_owned()));
                }
                _ => {}
            }
            index.tracked.insert(path);
        }
        Ok(index)
    }
}

/// Those of the files that exist, and are not proved to have the hash beside them.
async fn edited(
    git: &Git,
    root: &Path,
    files: Vec<(impl AsRef<Path>, String)>,
) -> Result<Vec<String>, Failure> {
    let (mut edited, mut names, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (path, hash) in &files {
        let Ok(found) = root.join(path).symlink_metadata() else { continue };
        match path.as_ref().to_str().filter(|name| found.is_file() && !name.contains('\n')) {
            Some(name) => {
                names.push(name);
                expected.push(hash);
            }
            None => edited.push(path.as_ref().display().to_string()),
        }
    }
    if names.is_empty() {
        return Ok(edited);
    }
    let hashes = including::hashes(git, &names).await?;
    let differing = (0..names.len()).filter(|at| hashes.get(*at) != Some(expected[*at]));
    edited.extend(differing.map(|at| names[at].to_owned()));
    Ok(edited)
}

/// Whether the base, here or on `origin`, has all the changes of `commit` under other commits.
async fn is_squash_merged(private: &PrivateGit, commit: &str, base: &str) -> bool {
    is_squashed_into(private, commit, base).await.is_some()
        || is_squashed_into(private, commit, &format!("origin/{base}")).await.is_some()
}

/// Gives something if the branch `target` has all the changes of `commit` under other commits.
pub async fn is_squashed_into(private: &PrivateGit, commit: &str, target: &str) -> Option<()> {
    let git = &private.git;
    let tree =
        async |commit: &str| git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).await.ok();
    let target = private.commit_named(target).await.ok()??;
    let (parted, own) =
        (git.text(&["merge-base", &target, commit]).await.ok()?, tree(commit).await?);
    if tree(&parted).await? == own {
        // Commits that cancel out would pass both tests below, and were never merged. But a merge
        // of the base into a branch that the base has squashed leaves the same files too.
        let merged_in = git.text(&["rev-parse", "--verify", &format!("{commit}^2")]).await.ok()?;
        (merged_in == parted).then_some(())?;
        let before = git.text(&["rev-parse", &format!("{commit}^1")]).await.ok()?;
        return Box::pin(is_squashed_into(private, &before, &target)).await;
    }
    let merged =
        private.merge(&target, commit, None).await.filter(|merged| merged.conflicts.is_empty());
    if merged.map(|merged| merged.tree) == Some(tree(&target).await?) {
        return Some(());
    }
    // The base may have changed those lines again since.
    let squashed = private.commit(&own, &parted).await.ok()?;
    git.text(&["cherry", &target, &squashed]).await.ok()?.starts_with('-').then_some(())
}
