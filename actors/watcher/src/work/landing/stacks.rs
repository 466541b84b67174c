//! Tasks that build on another task's branch. Once that has landed, they build on its base.

use std::time::{Duration, Instant};

use holdfast_git::landing::Task;
use holdfast_git::made::Made;
use holdfast_git::refusing::refused;
use holdfast_git::removing::remove_kept_branch;
use holdfast_protocol::Failure;

use super::job::Job;
use crate::checkouts::scratch_folder;
use crate::work::shared::{POLL_PERIOD, Shared};
use crate::work::switching::record_of;

/// How long a land waits for a task that builds on it and is being worked on. After that, the
/// branch stays until that task's next update or land.
const CHILD_PATIENCE: Duration = Duration::from_secs(5);

/// A branch that was there before its task outlasts it, and so stays a base.
fn builds_on(child: &Made, parent: &Made) -> bool {
    parent.has_made_branch
        && (&child.common, &child.base) == (&parent.common, &parent.branch)
        && child.id != parent.id
        && child.is_open()
        && !child.is_gone()
}

/// The commit of its base that a task stands on, while that base can still show it.
async fn fork_of(task: &Task, made: &Made, base: &str) -> Option<String> {
    let head = task.tip_of(&made.branch).await?;
    let stacked = Made { base: base.to_owned(), is_stacked: true, ..made.clone() };
    Some(task.standing(&stacked, &head).await.ok()?.fork)
}

async fn change_base(
    shared: &Shared,
    made: &mut Made,
    base: &str,
    fork: Option<String>,
) -> Result<(), Failure> {
    (made.base, made.stood_on) = (base.to_owned(), fork.or(made.stood_on.take()));
    made.is_stacked = true;
    if let Some(layout) = made.layout() {
        made.write_mark(&layout).map_err(Failure::failed)?;
    }
    shared.record(made).await
}

/// Gives each task that builds on the one that has just landed the base of that one.
pub async fn pass_children_on(job: &Job<'_>) -> Result<(), Failure> {
    let (shared, parent) = (job.shared, job.made());
    for child in shared.worktrees().await?.iter().filter(|child| builds_on(child, parent)) {
        let deadline = Instant::now() + CHILD_PATIENCE;
        let mut busy = shared.work_on(child.id);
        while busy.is_none() && Instant::now() < deadline {
            tokio::time::sleep(POLL_PERIOD).await;
            busy = shared.work_on(child.id);
        }
        let mut child = record_of(shared, child.id).await?;
        if busy.is_some()
            && let Ok(task) = Task::open(&child, &[], &scratch_folder(&shared.context)).await
        {
            let fork = fork_of(&task, &child, &parent.branch).await;
            change_base(shared, &mut child, &parent.base, fork).await?;
        }
    }
    Ok(())
}

/// Refuses to land on the branch of a task that was finished without landing, and that stayed only
/// for this one. Nothing would take the work any further from there.
pub async fn check_base_is_wanted(job: &Job<'_>) -> Result<(), Failure> {
    let (all, made) = (job.shared.worktrees().await?, job.made());
    let began = made.made_at.last().map_or(0, |at| at.as_second());
    let owners = || all.iter().filter(|it| (&it.common, &it.branch) == (&made.common, &made.base));
    let is_given_up =
        |it: &Made| builds_on(made, it) && it.finished.as_ref().is_some_and(|(_, at)| *at >= began);
    match owners().find(|it| is_given_up(it)).filter(|_| !owners().any(Made::is_open)) {
        Some(Made { name, branch, base, .. }) if job.task.tip_of(branch).await.is_some() => {
            Err(refused(format!(
                "it builds on {name}, which was finished without reaching {base}; `holdfast start --worktree --branch {branch} --base {base}` makes a task of that again, to be landed first"
            )))
        }
        _ => Ok(()),
    }
}

/// Does the same for a task whose parent has been finished, and merged in another way, such as by
/// a pull request. The branch that was kept for it then goes.
pub async fn follow_parent(job: &mut Job<'_>) -> Result<(), Failure> {
    let all = job.shared.worktrees().await?;
    // Each round goes one task down the stack.
    for _ in &all {
        let parents = all.iter().filter(|parent| builds_on(job.made(), parent));
        let Some(parent) = parents.max_by_key(|parent| parent.made_at.last()) else { break };
        job.found.made.is_stacked = true;
        let Some((last, _)) = parent.finished.as_ref().filter(|_| !parent.is_open()) else { break };
        let tip = job.task.tip_of(&parent.branch).await;
        // A branch that has moved since is no longer only that task's.
        if tip.as_ref().is_some_and(|tip| tip != last) {
            break;
        }
        let mut merged_in = None;
        for base in [parent.base.clone(), format!("origin/{}", parent.base)] {
            if merged_in.is_none() && job.task.is_merged_into(last, &base).await {
                merged_in = Some(base);
            }
        }
        let Some(base) = merged_in else { break };
        let fork = fork_of(&job.task, job.made(), tip.map_or(last, |_| &parent.branch)).await;
        change_base(job.shared, &mut job.found.made, &base, fork).await?;
        if !all.iter().any(|other| other.id != job.made().id && builds_on(other, parent)) {
            remove_kept_branch(parent).await;
        }
    }
    Ok(())
}
