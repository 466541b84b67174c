//! The session that a new task builds on, or is a copy of.

use std::path::{Path, PathBuf};

use holdfast_board::observation::LiveRow;
use holdfast_git::adding::carrying::Carried;
use holdfast_git::adding::{Repository, Wanted};
use holdfast_git::command::Git;
use holdfast_git::layout::Layout;
use holdfast_git::made::Made;
use holdfast_git::refusing::listed;
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, FailureKind};

use crate::work::choosing::usage;
use crate::work::finishing::{made_called, made_for};
use crate::work::shared::Shared;

pub struct Source {
    task: Option<Made>,
    /// For a fork: the commit that the checkout is at, and its work since then.
    copied: Option<(String, Carried)>,
    /// What the new task lacks of it.
    pub note: Option<String>,
}

async fn git_in(folder: &Path, start: &Start, task: Option<&Made>) -> Result<Git, Failure> {
    let git = Git::new(folder).with_all(&start.environment);
    if task.is_some_and(|task| task.is_foreign) { git.guarded().await } else { Ok(git) }
}

impl Source {
    /// The checkout of the session that is forked. The start moves to that session's folder.
    pub async fn to_copy(
        shared: &Shared,
        start: &mut Start,
        row: &LiveRow,
    ) -> Result<Source, Failure> {
        let (name, folder) = (&row.name, &row.seen.folder);
        let layout = Layout::of(folder).ok_or_else(|| {
            Failure::failed(format!("{name} is in no git checkout, and a fork needs a worktree"))
        })?;
        let task = made_for(folder, shared.worktrees().await?);
        let git = git_in(folder, start, task.as_ref()).await?;
        let head = git.commit("HEAD").await.ok_or_else(|| {
            Failure::failed("the repository has no commits yet, and a worktree needs one")
        })?;
        let carried = Carried::read(&git, &layout).await?;
        let note = (!carried.left_out.is_empty()).then(|| {
            let names = listed(&carried.left_out);
            format!("submodules and other repositories within {name} were not copied: {names}")
        });
        start.folder.clone_from(folder);
        Ok(Source { task, copied: Some((head, carried)), note })
    }

    /// The task that `start.base` names, if it names one. That is then replaced by the task's branch.
    /// A ref of the repository in `start.folder` comes before a session of the same name.
    pub async fn to_build_on(
        shared: &Shared,
        start: &mut Start,
    ) -> Result<Option<Source>, Failure> {
        let Some(query) = start.base.clone() else { return Ok(None) };
        let (all, git) = (shared.worktrees().await?, git_in(&start.folder, start, None).await?);
        let common = Repository::open(git.clone(), &start.folder).await.ok().map(|it| it.common);
        let is_here = |task: &Made| Some(&task.common) == common.as_ref();
        let task = if git.commit(&query).await.is_some() {
            all.into_iter().find(|it| is_here(it) && it.branch == query && it.layout().is_some())
        } else {
            task_called(shared, &query, all).await?
        };
        let Some(task) = task else { return Ok(None) };
        let name = &task.name;
        let layout = task.layout().ok_or_else(|| {
            Failure::failed(format!("the worktree of {name} has been moved or removed"))
        })?;
        let git = git_in(&task.path, start, Some(&task)).await?;
        if !is_here(&task) {
            start.folder = main_checkout(&task).await?;
        }
        let branch = match query == task.branch {
            true => query,
            false => layout.branch(&git).await.unwrap_or_else(|| task.branch.clone()),
        };
        let is_committed = Carried::read(&git, &layout).await.is_ok_and(|work| work.is_empty());
        let note = (!is_committed).then(|| {
            format!("{name} has uncommitted work, which this task lacks until that is committed and this one is updated")
        });
        start.base = Some(branch);
        Ok(Some(Source { task: Some(task), copied: None, note }))
    }

    pub async fn wanted(&self, repository: &Repository, start: &Start) -> Result<Wanted, Failure> {
        let is_fork = self.task.as_ref().is_some_and(|task| task.is_foreign);
        let Some((head, _)) = self.copied.clone() else {
            let wanted = repository.branch_from(start.branch.clone(), start.base.clone()).await?;
            return Ok(Wanted { is_fork, ..wanted });
        };
        let Wanted { branch, base, .. } =
            repository.branch_from(start.branch.clone(), None).await?;
        if let Some(name) = &branch
            && Git::new(&start.folder).commit(&format!("refs/heads/{name}")).await.is_some()
        {
            return Err(usage(format!("the branch {name} exists, and a fork needs a new one")));
        }
        let base = self.task.as_ref().map_or(base, |task| task.base.clone());
        Ok(Wanted { branch, base, start: head, is_fork, ..Wanted::default() })
    }

    pub fn carried(&self) -> Option<Carried> {
        Some(self.copied.as_ref()?.1.clone())
    }

    /// A copy has the commits of the original's pull request too.
    pub fn pr_head(&self) -> Option<String> {
        self.task.as_ref().filter(|_| self.copied.is_some())?.pr_head.clone()
    }
}

async fn main_checkout(task: &Made) -> Result<PathBuf, Failure> {
    Ok(Repository::open(task.repository(), &task.common).await?.main)
}

async fn task_called(
    shared: &Shared,
    query: &str,
    all: Vec<Made>,
) -> Result<Option<Made>, Failure> {
    let rows = shared.actors.fresh_rows().await?;
    match rows.iter().find(|row| row.id.as_str() == query || row.name == query) {
        Some(row) => made_for(&row.seen.folder, all).map(Some).ok_or_else(|| {
            usage(format!("{} has no worktree of its own; give a branch as the base", row.name))
        }),
        None => match made_called(query, all) {
            Err(failure) if failure.kind == FailureKind::NotFound => Ok(None),
            found => found.map(Some),
        },
    }
}
