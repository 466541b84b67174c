//! Bringing a task up to its base, and landing it.

mod checking;
mod job;
mod on_base;
mod pull_request;
mod stacks;
mod updating;
mod wording;

use holdfast_git::made::{Landing, Made};
use holdfast_git::refusing::refused;
use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::{SessionId, Warning};
use holdfast_protocol::work::{Land, Landed, Update, Updated};
use holdfast_protocol::{Failure, FailureKind, crash, text};

pub use self::checking::FailedCheck;
use self::job::{Found, Job};
use super::finishing;
use super::shared::Shared;
use crate::messages::Subject;

pub async fn update(shared: &Shared, id: &SessionId, asked: Update) -> Result<Updated, Failure> {
    let found = Found::look_up(shared, &Subject::Session(id.clone())).await?;
    let mut job = Job::open(shared, found, &asked.environment).await?;
    let outcome = updating::update(&mut job, asked.ask_agent).await;
    job.close().await;
    outcome
}

fn check_usage(asked: &Land) -> Result<(), Failure> {
    let why = match asked {
        Land { pr: false, draft: true, .. } => "only a pull request can be a draft",
        Land { pr: true, squash: true, .. } => {
            "a pull request is squashed when it is merged, and not before"
        }
        Land { message: Some(message), .. } if message.trim().is_empty() => "the message is empty",
        _ => return Ok(()),
    };
    Err(Failure::new(FailureKind::Usage, why))
}

pub async fn land(shared: &Shared, subject: Subject, asked: Land) -> Result<Landed, Failure> {
    check_usage(&asked)?;
    let found = Found::look_up(shared, &subject).await?;
    if found.made.has_landed && (found.row.is_none() || found.made.layout().is_none()) && !asked.pr
    {
        let Made { base, .. } = &found.made;
        let commit = found.made.repository().commit(base).await.unwrap_or_default();
        let landed = Landed { base: base.clone(), commit, ..Landed::default() };
        return finish(shared, &subject, &found, &asked, landed).await;
    }
    if asked.pr {
        let mut job = Job::open(shared, found, &asked.environment).await?;
        let outcome = pull_request::open(&mut job, &asked).await;
        job.close().await;
        return outcome;
    }
    let turn = found.wait_for_turn(shared).await?;
    let opened = Job::open(shared, found.clone(), &asked.environment).await;
    if opened.is_err() {
        found.show(shared, None).await;
    }
    let mut job = opened?;
    let outcome = on_base::land(&mut job, &asked).await;
    drop(turn);
    match outcome {
        Ok(landed) if landed.prompt.is_none() => {
            // The record goes on saying that a land is under way, until the finish has ended.
            drop(job);
            crash::point("land-landed");
            finish(shared, &subject, &found, &asked, landed).await
        }
        other => {
            job.close().await;
            other
        }
    }
}

async fn finish(
    shared: &Shared,
    subject: &Subject,
    found: &Found,
    asked: &Land,
    landed: Landed,
) -> Result<Landed, Failure> {
    // A row whose worktree is there comes here only from a land that has just checked its files.
    let is_checked = found.row.is_some() && found.made.layout().is_some();
    found.show(shared, Some("finishing")).await;
    let finish = Finish { stop: asked.stop, ..Finish::default() };
    let finished = finishing::finish(shared, subject, finish, is_checked).await;
    found.show(shared, None).await;
    if let Some(_busy) = shared.work_on(found.made.id) {
        let made = job::record_of(shared, found.made.id).await?;
        shared.record(&Made { landing: None, ..made }).await?;
    }
    shared.upkeep_due.notify_one();
    let finished = finished.map_err(|failure| {
        let (name, base) = (found.name(), &landed.base);
        let message =
            format!("{name} has landed on {base}, but was not finished: {}", failure.message);
        Failure { message, ..failure }
    })?;
    Ok(Landed { finished: Some(finished), ..landed })
}

/// Completes what a crash has left half changed, and gives the warning that stands until the
/// command is run again.
pub async fn review_cut_off(shared: &Shared, made: &mut Made) -> Option<Warning> {
    let _busy = shared.work_on(made.id)?;
    *made = job::record_of(shared, made.id).await.ok()?;
    let completed = job::complete_switch(shared, made).await;
    if made.is_gone() && made.under_way.is_none() {
        return None;
    }
    let (name, command) = (&made.name, made.landing.map(Landing::command)?);
    let why = completed.err().map(|why| format!(": {why}")).unwrap_or_default();
    let message = format!("`holdfast {command} {name:?}` was cut off, and can be run again{why}");
    Some(Warning::new("work_cut_off", text::plain(&message)))
}

/// One of `finish`'s refusals, as the reason not to land.
fn not_finishable(failure: Failure) -> Failure {
    let message = failure.message.replace("nothing was removed", "it has not landed");
    Failure { message, ..failure }
}

fn check_trusted(made: &Made) -> Result<(), Failure> {
    match made.is_foreign {
        true => Err(refused(format!(
            "{} is a fork's pull request, whose code your hooks and your check would run; merge it \
             on GitHub, or start it again with --trust",
            made.name
        ))),
        false => Ok(()),
    }
}
