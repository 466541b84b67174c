//! Putting a task's branch and its files on top of its base.

use holdfast_git::landing::{Conflicts, Standing, Work};
use holdfast_git::made::Landing;
use holdfast_git::refusing::{listed, refused};
use holdfast_protocol::operations::ShowDiff;
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::work::{DiffScope, UpdateMethod, Updated};
use holdfast_protocol::{Failure, Obstacle};

use super::job::Job;
use super::{stacks, wording};
use crate::messages::TurnRequest;

pub async fn update(job: &mut Job<'_>, ask_agent: bool) -> Result<Updated, Failure> {
    job.begin(Landing::Update).await?;
    stacks::follow_parent(job).await?;
    let _turn = job.shared.turn(&job.made().path).await;
    let (work, standing) = look(job).await?;
    let mut updated = Updated { base: standing.base.clone(), ..Updated::default() };
    if standing.fork == standing.tip {
        return Ok(updated);
    }
    match job.task.plan_update(&work, &standing).await? {
        Ok((switch, method)) => {
            updated.commits = job.task.count(&work.head, &standing.tip).await?;
            let was_reviewed = is_reviewed(job).await;
            job.task.check_switch(&switch, Some(&work)).await?;
            job.switch(&switch, Some(&work)).await?;
            stand_on(job, &standing)?;
            if was_reviewed {
                // What the base has brought is not the agent's work, and needs no review here.
                let _ = job.ask_turns(|to| TurnRequest::MarkReviewed(Default::default(), to)).await;
            }
            updated.method = Some(method);
        }
        Err(conflicts) => {
            updated.prompt = Some(report(job, (&work, &standing), &conflicts, ask_agent).await?);
            updated.conflicts = wording::file_names(&conflicts);
        }
    }
    Ok(updated)
}

/// The checkout as it is now, and where it stands.
pub async fn look(job: &Job<'_>) -> Result<(Work, Standing), Failure> {
    let work = job.task.work().await?;
    let standing = job.task.standing(job.made(), &work.head).await?;
    Ok((work, standing))
}

/// Notes that the task is on top of its base now. The caller saves the record.
pub fn stand_on(job: &mut Job<'_>, standing: &Standing) -> Result<(), Failure> {
    (job.found.made.stood_on, job.found.made.is_stacked) = (Some(standing.tip.clone()), false);
    job.is_changed = true;
    job.made().write_mark(&job.task.layout).map_err(Failure::failed)
}

/// Whether the user has reviewed the checkout as it is now.
async fn is_reviewed(job: &Job<'_>) -> bool {
    let show = ShowDiff { scope: DiffScope::Unreviewed };
    let diff = job.ask_turns(|to| TurnRequest::Diff(show, to)).await;
    diff.is_ok_and(|diff| diff.scope == Some(DiffScope::Unreviewed) && diff.files.is_empty())
}

/// Fails with the conflicts, or else passes them to the agent.
pub async fn report(
    job: &Job<'_>,
    (work, standing): (&Work, &Standing),
    conflicts: &Conflicts,
    ask_agent: bool,
) -> Result<QueuedPrompt, Failure> {
    if !ask_agent {
        let (name, base, files) = (job.found.name(), &standing.base, listed(&conflicts.0));
        let failure = refused(format!("{name} conflicts with {base} in {files}"));
        return Err(Failure { obstacle: Some(Obstacle::Conflict), ..failure });
    }
    let is_merged = job.task.method(&work.head, standing).await? == UpdateMethod::Merge;
    job.ask_agent(wording::conflict_prompt(standing, conflicts, is_merged, work.is_clean())).await
}
