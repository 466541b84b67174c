//! Giving a conversation that is being resumed its own worktree back.

use std::path::Path;

use holdfast_git::adding::{Repository, Wanted};
use holdfast_git::made::Made;
use holdfast_protocol::{Failure, Obstacle};
use jiff::Timestamp;

use super::clearing;
use super::set_up::Requester;
use super::shared::Shared;
use super::worktrees::Worktree;
use crate::messages::Remake;

/// Of the worktrees that have held `folder`, the one that was there at that time.
pub fn worktree_at<'a>(all: &'a [Made], folder: &Path, time: Timestamp) -> Option<&'a Made> {
    all.iter().filter(|made| folder.starts_with(&made.path)).max_by_key(|made| {
        let last_made = made.made_at.iter().rfind(|at| **at <= time);
        (last_made, made.made_at.is_empty(), made.finished.as_ref().map_or(i64::MAX, |(_, at)| *at))
    })
}

/// Makes the finished worktree in which a conversation was last active again, or says how to ask
/// for that. A folder of any other kind is left alone.
pub async fn make_again(shared: &Shared, remake: Remake) -> Result<(), Failure> {
    let all = shared.worktrees().await?;
    let own = worktree_at(&all, &remake.folder, remake.last_active);
    let Some(mut made) = own.filter(|made| made.finished.is_some()).cloned() else { return Ok(()) };
    let others = || all.iter().filter(|other| other.id != made.id && other.common == made.common);
    let path = made.path.display();
    if let Some(other) = others().find(|other| other.path == made.path && other.layout().is_some())
    {
        let name = &other.name;
        return Err(Failure::failed(format!(
            "its worktree {path} was finished, and the task {name} has that folder now; finish that first"
        )));
    }
    if made.path.exists() {
        return Ok(());
    }
    if !remake.is_asked {
        let failure = Failure::failed(format!(
            "its worktree {path} was finished; `resume --worktree` makes it again"
        ));
        return Err(Failure { obstacle: Some(Obstacle::FinishedWorktree), ..failure });
    }
    let branch = made.ended_on.clone().unwrap_or_else(|| made.branch.clone());
    let is_anothers = others().any(|other| {
        other.branch == branch
            && other.has_made_branch
            && other.made_at.last() > made.made_at.last()
    });

    let _busy = clearing::work_on(shared, &made)?;
    let git = made.repository();
    let (repository, turn) =
        (Repository::open(git.clone(), &made.common).await?, shared.turn(&made.common).await);
    let (last, _) = made.finished.clone().unwrap_or_default();
    let start = git.commit(&last).await.unwrap_or_else(|| made.base.clone());
    let branch = repository.usable_branch(&branch, is_anothers).await?;
    let is_new = git.commit(&format!("refs/heads/{branch}")).await.is_none();
    made.has_made_branch = is_new || made.has_made_branch && branch == made.branch;
    (made.branch, made.ended_on, made.kept, made.pane) = (branch, None, None, None);
    made.has_landed = false;
    let worktree = Worktree { repository, made, may_rename: false, carried: None };
    let wanted = Wanted { start, ..Wanted::default() };
    let mut worktree = worktree.add(shared, &wanted, turn, Requester::default()).await?;
    worktree.record_as_started(shared).await
}
