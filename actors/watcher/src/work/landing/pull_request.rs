//! Committing a task, pushing it, and opening its pull request.

use holdfast_forge::github::QueryError;
use holdfast_forge::opening::Proposal;
use holdfast_forge::token;
use holdfast_git::landing::Destination;
use holdfast_git::made::Landing;
use holdfast_git::refusing::refused;
use holdfast_protocol::operations::SetPr;
use holdfast_protocol::prs::PrStatus;
use holdfast_protocol::work::{Land, Landed};
use holdfast_protocol::{Failure, crash, text};

use super::job::{Job, check_trusted};
use super::updating::look;
use super::{stacks, wording};
use crate::messages::session_ended;

/// GitHub takes 256, and a pull request's context on the board takes 240.
const MAX_TITLE_CHARS: usize = 240;

fn failed(error: QueryError) -> Failure {
    Failure::failed(error.message)
}

pub async fn open(job: &mut Job<'_>, asked: &Land) -> Result<Landed, Failure> {
    check_trusted(job.made())?;
    job.begin(if asked.draft { Landing::Draft } else { Landing::PullRequest }).await?;
    stacks::follow_parent(job).await?;
    let (job, (work, standing)) = (&*job, look(job).await?);
    let to = job.task.destination(job.made(), standing.is_local).await?;
    let proposal = connect(job, asked, &to).await?;
    job.show("asking GitHub").await;
    let situation = proposal.look().await.map_err(failed)?;
    if situation.open.is_none() {
        if !situation.has_base {
            let (repo, base) = (&to.base_repo, &to.base);
            return Err(refused(format!(
                "{repo} has no branch {base} for a pull request to go to; push that first"
            )));
        }
        if job.task.landed_tree(&work, &standing).await?.is_ok_and(|tree| tree == standing.tree) {
            return Err(refused(format!(
                "{} has nothing that {} lacks",
                job.found.name(),
                standing.base
            )));
        }
    }

    let mut committed = None;
    if !work.is_clean() {
        job.show("committing").await;
        committed =
            Some(job.task.commit_all(&work, &wording::commit_message(job, asked).await).await?);
    }
    let commit = committed.as_ref().unwrap_or(&work).head.clone();
    job.show(&format!("pushing to {}", to.remote)).await;
    if let Err(failure) = job.task.push(&to, &commit).await {
        if let Some(after) = &committed {
            job.task.take_commit_back(&work, after).await?;
        }
        return Err(failure);
    }
    crash::point("land-pushed");

    let subjects = job.task.subjects(&standing, &commit).await?;
    let message = match (&asked.message, &subjects[..]) {
        (None, [only]) => only.clone(),
        _ => wording::squash_message(job, asked, &subjects).await,
    };
    let (title, body) = message.trim().split_once('\n').unwrap_or((&message, ""));
    let title = text::line(title, MAX_TITLE_CHARS);
    let number = match situation.open {
        Some(number) => number,
        None => {
            job.show("opening the pull request").await;
            proposal.open(&situation, (&title, body.trim()), asked.draft).await.map_err(|why| {
                Failure::failed(format!(
                    "{} was pushed, but no pull request was opened: {}",
                    to.head, why.message
                ))
            })?
        }
    };
    crash::point("land-opened");
    let address = format!("{}/{}/pull/{number}", proposal.github.site, to.base_repo);
    let note = record(job, &address, &title).await.err();
    let note = note.map(|why| format!("it is not recorded as this session's: {why}"));
    Ok(Landed { base: to.base.clone(), commit, pr: Some(address), note, ..Landed::default() })
}

async fn connect<'a>(
    job: &Job<'_>,
    asked: &Land,
    to: &'a Destination,
) -> Result<Proposal<'a>, Failure> {
    let settings = job.shared.context.settings.borrow().config.github.clone();
    if !settings.enabled {
        return Err(refused(
            "a pull request needs GitHub, which the setting github.enabled turns off",
        ));
    }
    let host = to.base_repo.host().map_or_else(|| settings.host(), str::to_owned);
    let github = holdfast_forge::api_of(&host, &settings).map_err(Failure::failed)?;
    let token = token::find_for(&asked.environment, &host, host == settings.host(), &[]).await;
    let token = token.ok_or_else(|| {
        let has_variable = host == settings.host() || host == "github.com";
        let or = if has_variable {
            format!(", or set {}", token::variables(&host)[0])
        } else {
            String::new()
        };
        refused(format!("there is no GitHub token for {host}; run `gh auth login`{or}"))
    })?;
    Ok(Proposal { github, token, head: (&to.head_repo, &to.head), base: (&to.base_repo, &to.base) })
}

/// A pull request that the session has as active keeps its context.
async fn record(job: &Job<'_>, address: &str, title: &str) -> Result<(), Failure> {
    let (actors, row) = (&job.shared.actors, job.found.row.as_ref().ok_or_else(session_ended)?);
    let reference: holdfast_protocol::prs::Reference = address.parse().map_err(Failure::failed)?;
    let prs = actors.row(&row.id).await.map(|row| row.prs).unwrap_or_default();
    if prs.iter().any(|pr| pr.status == PrStatus::Active && reference.matches(&pr.key())) {
        return Ok(());
    }
    let set =
        SetPr { reference: address.into(), status: PrStatus::Active, context: title.parse().ok() };
    actors.change(&row.id, |it| it.set_pr(set)).await.map(drop)
}
