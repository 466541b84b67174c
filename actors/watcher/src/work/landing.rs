//! Bringing a task up to its base, and landing it.

mod checking;
mod job;
mod on_base;
mod pull_request;
mod stacks;
mod updating;
mod wording;

use holdfast_git::made::Made;
use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Land, Landed, Update, Updated};
use holdfast_protocol::{Failure, FailureKind, crash};

use self::job::{Found, Job};
use super::shared::Shared;
use super::{finishing, switching};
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
        let landed = Landed { landed: true, base: base.clone(), commit, ..Landed::default() };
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
        let made = switching::record_of(shared, found.made.id).await?;
        shared.record(&Made { landing: None, ..made }).await?;
    }
    shared.upkeep_due.notify_one();
    // The base has moved, so this is no failure of the land.
    Ok(match finished {
        Ok(finished) => Landed { finished: Some(finished), ..landed },
        Err(why) => {
            let note = format!(
                "it is not finished, which `holdfast finish {:?}` can do: {}",
                found.name(),
                why.message
            );
            Landed { note: Some(note), ..landed }
        }
    })
}
