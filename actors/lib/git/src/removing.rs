//! Removing a worktree that Holdfast made, once it is proved that no work goes with it.
//!
//! Nothing else in Holdfast removes a worktree or a branch.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use holdfast_protocol::work::Finished;
use holdfast_protocol::{Failure, crash, text};

use crate::command::{Git, items};
use crate::keeping;
use crate::layout::Layout;
use crate::made::Made;
use crate::private::PrivateGit;
use crate::refusing::refusal;
use crate::status::git_for_removal;
use crate::unsaved_work::{Ignored, UnsavedWork, unreferenced_commits};

const MAX_IGNORED: usize = 100;
/// How often ignored files are looked for again, because something went on making them.
const MAX_KEEPING_ROUNDS: usize = 3;

/// What a removal needs besides the worktree's record.
#[derive(Clone)]
pub struct Options {
    pub keep_branch: bool,
    /// The folder that the ignored files go to.
    pub kept: PathBuf,
    /// Where trial merges may write.
    pub scratch: PathBuf,
}

/// A removal that has been checked.
pub struct Removal {
    made: Made,
    repository: Git,
    options: Options,
    /// The commit that is checked out. There is none if the worktree has gone already.
    pub head: Option<String>,
    /// The branch that is checked out.
    pub branch: Option<String>,
    /// The commit of the branch that is to be deleted.
    tip: Option<String>,
    ignored: Ignored,
    /// The commits that a detached `HEAD` left behind, which only the worktree's reflog names.
    left_behind: Vec<String>,
}

impl Removal {
    /// Fails, and lists the work that would be lost, unless the worktree can be removed safely.
    pub async fn check(made: &Made, options: &Options) -> Result<Removal, Failure> {
        let (path, layout) = (made.path.display(), made.layout());
        if layout.is_none() && !made.is_gone() {
            return Err(refusal(format!(
                "{path} is no longer the worktree that Holdfast made: it was moved or replaced, or \
                 deleted without git. Put it back, or clear it away with `git worktree remove`"
            )));
        }
        let (repository, mut unsaved_work) = (made.repository().offline(), UnsavedWork::default());
        let list = repository.bytes(&["worktree", "list", "--porcelain", "-z"], &[]).await?;
        let mut removal = Removal {
            made: made.clone(),
            repository: repository.clone(),
            options: options.clone(),
            head: None,
            branch: None,
            tip: None,
            ignored: Ignored::default(),
            left_behind: Vec::new(),
        };
        let mut tips = Vec::new();
        if let Some(layout) = &layout {
            if !items(&list).any(|item| item == format!("worktree {path}").as_bytes()) {
                return Err(refusal(format!("git no longer lists the worktree {path}")));
            }
            made.mark(layout).map_err(Failure::failed)?;
            let git = repository.at(&made.path);
            let refs = async {
                let head =
                    git.commit("HEAD").await.ok_or_else(|| refusal("its HEAD names no commit"))?;
                let own_refs = ["for-each-ref", "--format=%(objectname)", "refs/worktree"];
                tips.extend(git.text(&own_refs).await?.lines().map(str::to_owned));
                tips.push(head.clone());
                Ok::<_, Failure>((Some(head), left_behind(&git).await?))
            };
            let files = unsaved_work.add_files(made, layout, &options.scratch, false);
            let (files, refs) = tokio::join!(files, refs);
            (removal.ignored, (removal.head, removal.left_behind)) = (files?, refs?);
            removal.branch = layout.branch(&git).await;
        }

        let branch = format!("refs/heads/{}", made.branch);
        let is_on_branch = removal.branch.as_ref() == Some(&made.branch);
        // git does not delete a branch that another worktree has.
        let holders =
            items(&list).filter(|item| *item == format!("branch {branch}").as_bytes()).count();
        if made.has_made_branch && !options.keep_branch && holders == usize::from(is_on_branch) {
            removal.tip = repository.commit(&branch).await;
        }
        tips.extend(removal.tip.clone());
        tips.dedup();
        let going = removal.tip.as_ref().map(|_| &*branch);
        unsaved_work.add_commits(made, &repository, &tips, going, &options.scratch).await?;
        if unsaved_work.0.is_empty() {
            Ok(removal)
        } else {
            Err(refusal(format!("{path} has {}", unsaved_work.0.join(", and "))))
        }
    }

    /// Fails if the worktree could not be removed even once all that `git add` takes has landed.
    pub async fn foresee(made: &Made, layout: &Layout, scratch: &Path) -> Result<(), Failure> {
        let mut unsaved_work = UnsavedWork::default();
        unsaved_work.add_files(made, layout, scratch, true).await?;
        match unsaved_work.0.join(", and ") {
            stakes if stakes.is_empty() => Ok(()),
            stakes => Err(refusal(format!("{} has {stakes}", made.path.display()))),
        }
    }

    /// What carrying it out would do.
    pub fn plan(&self) -> Finished {
        let shown = |path: &Path| text::plain(&path.to_string_lossy());
        let (mut plan, names) = (Finished::default(), &self.ignored.names);
        plan.worktree = Some(shown(&self.made.path));
        plan.branch = self.tip.as_ref().map(|_| self.made.branch.clone());
        plan.ignored = names.iter().take(MAX_IGNORED).map(|path| text::line(path, 200)).collect();
        plan.ignored.extend(
            (names.len() > MAX_IGNORED).then(|| format!("and {} more", names.len() - MAX_IGNORED)),
        );
        let keeps = !self.ignored.files.is_empty() || self.options.kept.exists();
        plan.kept = keeps.then(|| shown(&self.options.kept));
        plan.saved_refs = self.left_behind.iter().map(|commit| saved_ref(commit)).collect();
        plan
    }

    /// Each step can be repeated after a crash. git is not forced, so it checks once more.
    pub async fn carry_out(mut self) -> Result<Finished, Failure> {
        let repository = self.repository.clone();
        if self.head.is_some() {
            self = self.keep_ignored().await?;
            for commit in &self.left_behind {
                repository.text(&["update-ref", &saved_ref(commit), commit]).await?;
            }
            crash::point("finish-kept");
            self.remove_worktree().await?;
            crash::point("finish-removed");
        }
        let _ = self.made.path.parent().map(std::fs::remove_dir);
        let (mut done, branch) = (self.plan(), &self.made.branch);
        let is_unmoved = self.tip.is_some()
            && repository.commit(&format!("refs/heads/{branch}")).await == self.tip;
        // `-d` would ask whether the main checkout has merged it, and knows of no squash merge.
        if !is_unmoved || repository.text(&["branch", "-D", "--", branch]).await.is_err() {
            done.branch = None;
        }
        crash::point("finish-branch-deleted");
        Ok(done)
    }

    async fn remove_worktree(&self) -> Result<(), Failure> {
        let changed = || refusal(format!("{} has just been changed", self.made.path.display()));
        let layout = self.made.layout().ok_or_else(changed)?;
        let private = PrivateGit::open(&layout, &self.options.scratch).await?;
        let git = git_for_removal(&private, &self.repository).await?.ok_or_else(changed)?;
        for folder in self.ignored.read_only.iter().map(|folder| self.made.path.join(folder)) {
            let mode = folder.metadata().map_err(Failure::failed)?.mode() | 0o700;
            std::fs::set_permissions(folder, Permissions::from_mode(mode))
                .map_err(Failure::failed)?;
        }
        let remove = ["worktree".as_ref(), "remove".as_ref(), self.made.path.as_os_str()];
        git.text(&remove).await.map(drop)
    }

    /// Copying can take minutes, so all is checked again after it.
    async fn keep_ignored(mut self) -> Result<Removal, Failure> {
        for _ in 0..MAX_KEEPING_ROUNDS {
            if self.ignored.files.is_empty() {
                return Ok(self);
            }
            let (root, kept) = (self.made.path.clone(), self.options.kept.clone());
            let files = self.ignored.files.clone();
            let keeping = tokio::task::spawn_blocking(move || keeping::keep(&root, &files, &kept));
            let copied = keeping.await.map_err(Failure::failed)?.map_err(|error| {
                let kept = self.options.kept.display();
                refusal(format!("its ignored files cannot be kept in {kept}: {error}"))
            })?;
            let again = Removal::check(&self.made, &self.options).await?;
            if again.ignored.files == self.ignored.files && copied.is_current() {
                return Ok(again);
            }
            self = again;
        }
        Err(refusal(format!("something is still writing in {}", self.made.path.display())))
    }
}

/// Deletes the branch that a finished task has left for others to build on, unless it has moved
/// since or is checked out. The caller has proved that its base has its changes.
pub async fn remove_kept_branch(made: &Made) {
    let (git, last) = (made.repository().offline(), made.finished.as_ref().map(|(last, _)| last));
    let tip = git.commit(&format!("refs/heads/{}", made.branch)).await;
    if made.has_made_branch && tip.is_some() && tip.as_ref() == last {
        let _ = git.text(&["branch", "-D", "--", &made.branch]).await;
    }
}

fn saved_ref(commit: &str) -> String {
    format!("refs/holdfast/left-behind/{}", commit.chars().take(12).collect::<String>())
}

async fn left_behind(git: &Git) -> Result<Vec<String>, Failure> {
    let log = git.text(&["log", "-g", "--no-show-signature", "--format=%gs", "HEAD", "--"]).await?;
    // The reflog has a commit's full id where `HEAD` was detached, and otherwise a branch's name.
    let detached = log
        .lines()
        .filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next())
        .filter(|from| from.len() >= 40 && from.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let mut commits = Vec::new();
    for commit in detached {
        if git.commit(commit).await.is_some()
            && !unreferenced_commits(git, commit, None, &commits).await?.is_empty()
        {
            commits.push(commit.to_owned());
        }
    }
    Ok(commits)
}
