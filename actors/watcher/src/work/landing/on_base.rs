//! Committing a task, checking it on top of its base, and moving the base there.

use std::sync::Arc;

use holdfast_board::observation::LiveRow;
use holdfast_git::landing::{Conflicts, Standing, Switch, Work};
use holdfast_git::made::Landing;
use holdfast_git::refusing::refused;
use holdfast_git::removing::Removal;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Land, Landed, UpdateMethod};
use holdfast_protocol::{Failure, Obstacle, crash};

use super::checking::Check;
use super::job::{Job, check_trusted};
use super::updating::{self, look};
use super::{stacks, wording};
use crate::checkouts::scratch_folder;
use crate::messages::{Act, ToTypist, call};
use crate::tickets::Ticket;
use crate::work::finishing;

/// How often a task is put on top of its base and checked, if the base goes on moving meanwhile.
const MAX_ROUNDS: usize = 3;

/// Does all but the finish. Nothing has landed if the result has a prompt.
pub async fn land(job: &mut Job<'_>, asked: &Land) -> Result<Landed, Failure> {
    check_trusted(job.made())?;
    job.begin(if asked.squash { Landing::Squash } else { Landing::Land }).await?;
    stacks::follow_parent(job).await?;
    stacks::check_base_is_wanted(job).await?;
    for _ in 0..MAX_ROUNDS {
        if let Some(landed) = try_once(job, asked).await? {
            return Ok(landed);
        }
    }
    let base = &job.made().base;
    Err(refused(format!("{base} has moved during each of {MAX_ROUNDS} checks; nothing has landed")))
}

/// Gives none if the base has moved meanwhile.
async fn try_once(job: &mut Job<'_>, asked: &Land) -> Result<Option<Landed>, Failure> {
    let (seen, finishable, draft) =
        tokio::join!(look(job), check_finishable(job, asked), check_no_draft(job));
    let (mut work, standing) = seen?;
    let mut landed = Landed { base: standing.base.clone(), ..Landed::default() };
    if !standing.is_local {
        return Err(refused(format!(
            "its base {} is not a local branch, so it can land only as a pull request",
            standing.base
        )));
    }
    let tree = match job.task.landed_tree(&work, &standing).await? {
        Ok(tree) => tree,
        Err(conflicts) => return conflict(job, asked, (&work, &standing), conflicts).await,
    };
    finishable?;
    let check = Check::of(job)?.filter(|_| tree != standing.tree);
    // A draft is no reason not to tell the agent of a check that fails.
    if !(asked.ask_agent && check.is_some()) {
        draft?;
    }
    if tree == standing.tree {
        check_merged_already(job, &work, &standing).await?;
        commit_rest(job, asked, work).await?;
        return mark_landed(job, Landed { commit: standing.tip, ..landed }).await;
    }
    // What would stop it in the end stops it before anything is changed.
    if check.is_some() || !work.is_clean() || standing.fork != standing.tip {
        check_movable(job, asked, &job.task.plan_landing(&standing, &tree).await?).await?;
    }

    let is_committed = work.files == work.committed;
    work = commit_rest(job, asked, work).await?;
    if is_committed && asked.message.is_some() && !asked.squash {
        landed.note = Some("all was committed already, so the message was not used".into());
    }
    let subjects = match asked.squash {
        true => job.task.subjects(&standing, &work.head).await?,
        false => Vec::new(),
    };
    let (mut head, mut tree) = (work.head.clone(), work.committed.clone());
    if standing.fork != standing.tip {
        let (switch, method) = match job.task.plan_update(&work, &standing).await? {
            Ok(plan) => plan,
            Err(conflicts) => return conflict(job, asked, (&work, &standing), conflicts).await,
        };
        if method == UpdateMethod::Merge && standing.is_rewritten && !asked.squash {
            return Err(refused(format!(
                "{} has dropped commits that the task stands on, and a merge would bring them back; land it as a squash",
                standing.base
            )));
        }
        job.task.check_switch(&switch, Some(&work)).await?;
        job.switch(&switch, Some(&work)).await?;
        updating::stand_on(job, &standing)?;
        ([_, head], [_, tree]) = (switch.commits, switch.files);
    }
    landed.commit = head.clone();
    if asked.squash {
        let message = wording::squash_message(job, asked, &subjects).await;
        landed.commit = job.task.new_commit(&tree, &[&standing.tip], &message).await?;
    }

    if let Some(check) = check {
        landed.check = Some(check.shown());
        let failed = check.run(job, asked, &tree).await;
        if let Some(failed) = failed {
            // The next land commits that work with what mends it, and with its own message.
            if !is_committed {
                job.task.uncommit(&work.head, &head).await?;
                job.is_changed = true;
            }
            let prompt = Some(check.report(job, asked, failed, &standing.base).await?);
            return Ok(Some(Landed { commit: String::new(), prompt, note: None, ..landed }));
        }
        crash::point("land-checked");
        job.check_others_at_rest(&job.made().path, None).await?;
        tokio::try_join!(check_finishable(job, asked), check_no_draft(job))?;
    }
    if landed.check.is_some() || head != work.head {
        check_unchanged(job, &head, &tree).await?;
    }
    let switch = job.task.plan_landing(&standing, &landed.commit).await?;
    let _turn = job.shared.turn(switch.checkout.as_ref().unwrap_or(&job.made().path)).await;
    let (tip, commits, movable) = tokio::join!(
        job.task.tip_of(&standing.base),
        job.task.count(&standing.tip, &landed.commit),
        check_movable(job, asked, &switch)
    );
    if tip.as_ref() != Some(&standing.tip) {
        return Ok(None);
    }
    let commits = movable.and(commits)?;
    job.show(&format!("moving {}", standing.base)).await;
    job.switch(&switch, None).await?;
    let landed = mark_landed(job, Landed { commits, ..landed }).await;
    job.task.announce_landing(&switch).await;
    landed
}

async fn conflict(
    job: &Job<'_>,
    asked: &Land,
    seen: (&Work, &Standing),
    conflicts: Conflicts,
) -> Result<Option<Landed>, Failure> {
    let prompt = Some(updating::report(job, seen, &conflicts, asked.ask_agent).await?);
    let (base, conflicts) = (seen.1.base.clone(), wording::file_names(&conflicts));
    Ok(Some(Landed { base, conflicts, prompt, ..Landed::default() }))
}

/// Whatever would make the finish refuse stops the land before the base moves.
async fn check_finishable(job: &Job<'_>, asked: &Land) -> Result<(), Failure> {
    let scratch = scratch_folder(&job.shared.context);
    let ready = async {
        match &job.found.row {
            Some(row) => finishing::check_ready(job.shared, &row.id, asked.stop).await,
            None => Ok(()),
        }
    };
    let removable = Removal::foresee(job.made(), &job.task.layout, &scratch);
    tokio::try_join!(ready, removable).map(drop).map_err(not_finishable)
}

/// A land ends the agent, and what the user has begun to type into it would go too.
async fn check_no_draft(job: &Job<'_>) -> Result<(), Failure> {
    let actors = &job.shared.actors;
    let has_pane = |row: &&Arc<LiveRow>| actors.pane_of(&row.id) != SessionId::default();
    let Some(row) = job.found.row.as_ref().filter(has_pane) else { return Ok(()) };
    let look = |to| ToTypist::Act(row.id.clone(), Ticket::unnumbered(), Act::CheckIdle(to));
    match call(&actors.typist, look).await {
        Err(Failure { obstacle: Some(Obstacle::Draft), .. }) => Err(refused(format!(
            "{} has a draft in its input box, which would be lost; send or clear that first",
            row.name
        ))),
        _ => Ok(()),
    }
}

/// The base would gain nothing. That is a land only if the task has done something.
async fn check_merged_already(
    job: &Job<'_>,
    work: &Work,
    standing: &Standing,
) -> Result<(), Failure> {
    let has_changes = work.files != work.committed && work.head == standing.fork;
    if job.made().has_landed || has_changes || job.task.was_merged(standing).await {
        return Ok(());
    }
    let (name, base) = (job.found.name(), &standing.base);
    Err(refused(format!("{name} has nothing to land on {base}; finish it, if it is done")))
}

async fn commit_rest(job: &Job<'_>, asked: &Land, work: Work) -> Result<Work, Failure> {
    if work.is_clean() {
        return Ok(work);
    }
    job.show("committing").await;
    job.task.commit_all(&work, &wording::commit_message(job, asked).await).await
}

/// Refuses if the base cannot be moved where it is checked out.
async fn check_movable(job: &Job<'_>, asked: &Land, switch: &Switch) -> Result<(), Failure> {
    if let Some(root) = &switch.checkout {
        job.check_others_at_rest(root, asked.caller).await?;
    }
    job.task.check_switch(switch, None).await
}

/// What lands is the commit that was checked, and nothing may be left beside it.
async fn check_unchanged(job: &Job<'_>, head: &str, tree: &str) -> Result<(), Failure> {
    let now = job.task.work().await?;
    if now.head == head && now.is_clean() {
        return Ok(());
    }
    let (name, changed) = (job.found.name(), job.task.changed_since(tree, &now).await?);
    Err(refused(format!(
        "{name} has not landed, because {changed} changed on the way, or is no longer ignored. \
         Another land would commit that, so have git ignore what the check writes"
    )))
}

async fn mark_landed(job: &mut Job<'_>, landed: Landed) -> Result<Option<Landed>, Failure> {
    job.found.made.has_landed = true;
    job.save().await?;
    crash::point("land-recorded");
    stacks::pass_children_on(job).await?;
    Ok(Some(Landed { landed: true, ..landed }))
}

/// One of `finish`'s refusals, as the reason not to land.
fn not_finishable(failure: Failure) -> Failure {
    let message = failure.message.replace("nothing was removed", "it has not landed");
    Failure { message, ..failure }
}
