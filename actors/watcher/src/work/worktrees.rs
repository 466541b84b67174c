//! Making a worktree ready for an agent, and keeping its record.

use std::path::Path;

use holdfast_git::adding::carrying::Carried;
use holdfast_git::adding::{Repository, Wanted, slug};
use holdfast_git::command::Git;
use holdfast_git::made::{Made, Operation};
use holdfast_git::pull_request::Branches;
use holdfast_git::removing::Removal;
use holdfast_protocol::operations::Finish;
use holdfast_protocol::prs::{Reference, Repo};
use holdfast_protocol::work::{KEPT_DAYS, Start};
use holdfast_protocol::{Failure, crash};
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::choosing::usage;
use super::set_up::{Requester, UserCommand};
use super::shared::Shared;
use super::starting::source::Source;
use super::{clearing, set_up};
use crate::task_port;

const BRANCHES_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { baseRefName headRefName } } }";

/// A name such as `fix-x-web`, for a session whose first choice is taken in another project.
pub fn with_project(name: &str, project: &str) -> String {
    let longer = slug(project).map(|project| format!("{name}-{project}"));
    longer.filter(|it| holdfast_board::names::check(it).is_ok()).unwrap_or_else(|| name.to_owned())
}

pub struct Worktree {
    pub repository: Repository,
    pub made: Made,
    /// Whether its name is yet to be compared with those of other repositories' tasks.
    pub may_rename: bool,
    /// The uncommitted work of another checkout, which it is yet to get.
    pub carried: Option<Carried>,
}

impl Worktree {
    pub async fn make(
        shared: &Shared,
        start: &Start,
        source: Option<&Source>,
        requester: Requester<'_>,
        id: u64,
        name: &str,
    ) -> Result<Worktree, Failure> {
        let git = Git::new(&start.folder).with_all(&start.environment).with_umask(start.umask);
        let repository = Repository::open(git, &start.folder).await?;
        let turn = shared.turn(&repository.common).await;
        let wanted = match &start.pr {
            Some(pr) => {
                let reference = pr.parse::<Reference>().map_err(|why| usage(why.to_string()))?;
                let (remote, repo) = repository.remote_for(&reference).await?;
                let named = ask_for_branches(shared, repo, &reference).await;
                repository.branch_of(&remote, &reference, named).await?
            }
            None => match source {
                Some(source) => source.wanted(&repository, start).await?,
                None => repository.branch_from(start.branch.clone(), start.base.clone()).await?,
            },
        };
        let parent = shared.config().start.worktrees;
        let planned = repository.plan(name, parent.as_ref().map(|path| &*path.0), &wanted).await?;
        let folder_name = planned.path.file_name().unwrap_or_default().to_string_lossy();
        // A branch that stayed only for the tasks that build on it is still Holdfast's own.
        let all = if planned.has_made_branch { Vec::new() } else { shared.worktrees().await? };
        let beside = || all.iter().filter(|it| it.common == planned.common);
        let is_kept = beside()
            .any(|it| it.branch == planned.branch && it.has_made_branch && !it.is_open())
            && beside().any(|it| it.base == planned.branch && it.is_open());
        let made = Made {
            id,
            has_made_branch: planned.has_made_branch || is_kept,
            name: start.name.clone().unwrap_or_else(|| folder_name.into_owned()),
            pr_head: planned.pr_head.clone().or(source.and_then(Source::pr_head)),
            is_foreign: wanted.is_fork && !start.trust,
            umask: start.umask,
            ..planned
        };
        Worktree {
            repository,
            made,
            may_rename: start.name.is_none(),
            carried: source.and_then(Source::carried),
        }
        .add(shared, &wanted, turn, requester)
        .await
    }

    /// Adds the worktree during the repository's `turn`, and then prepares it. The record comes
    /// first, so that a crash cannot leave a worktree that `finish` disowns.
    pub async fn add(
        mut self,
        shared: &Shared,
        wanted: &Wanted,
        turn: OwnedMutexGuard<()>,
        requester: Requester<'_>,
    ) -> Result<Worktree, Failure> {
        self.made.under_way = Some(Operation::Start);
        self.made.made_at.push(Timestamp::now());
        self.record_among_others(shared).await?;
        crash::point("start-recorded");
        let added = self.repository.add(&mut self.made, wanted).await;
        drop(turn);
        let prepared = match added {
            Ok(()) => self.prepare(shared, requester).await,
            failed => failed,
        };
        match prepared {
            Ok(()) => Ok(self),
            Err(failure) => Err(self.take_back(shared, failure).await),
        }
    }

    /// Starts in different repositories take turns here, so that no two choose one port or name.
    async fn record_among_others(&mut self, shared: &Shared) -> Result<(), Failure> {
        let (_turn, made) = (shared.turn(Path::new("tasks")).await, &mut self.made);
        let all = shared.worktrees().await?;
        made.port = task_port::choose(made, &all, holdfast_os::port::is_free);
        let is_namesake = |other: &Made| {
            other.name == made.name
                && other.common != made.common
                && other.is_open()
                && !other.is_gone()
        };
        if self.may_rename && all.iter().any(is_namesake) {
            made.name = with_project(&made.name, &made.project());
        }
        shared.record(made).await
    }

    async fn prepare(&mut self, shared: &Shared, requester: Requester<'_>) -> Result<(), Failure> {
        if let Some(carried) = self.carried.take() {
            carried.put_in(&self.repository, &self.made).await?;
        }
        if self.made.is_foreign {
            return Ok(());
        }
        self.repository.copy_included(&mut self.made).await?;
        crash::point("start-copied");
        // From here on a copy may be edited, and only the record can show that.
        shared.record(&self.made).await?;
        let setup = shared.config().start.setup;
        if let Some(command) = setup {
            let command = UserCommand::set_up(&command, &self.made, &self.repository.main);
            UserCommand { requester, ..command }.run_as("set-up").await?;
        }
        crash::point("start-set-up");
        Ok(())
    }

    pub async fn record_as_started(&mut self, shared: &Shared) -> Result<(), Failure> {
        (self.made.under_way, self.made.finished) = (None, None);
        shared.record(&self.made).await
    }

    /// After a start that failed, removes the worktree under the checks of `finish`. Adds to the
    /// failure what has stayed, and where.
    pub async fn take_back(mut self, shared: &Shared, failure: Failure) -> Failure {
        // What the set-up command has started goes too, unless the worktree has to stay.
        let options = clearing::options(shared, &self.made, false);
        let stop = Removal::check(&self.made, &options).await.is_ok();
        if let Some(command) = clearing::teardown_command(shared, &self.made).filter(|_| stop)
            && set_up::tear_down(&command, &self.made).await.is_err()
        {
            tracing::warn!("the teardown command of a start that failed has failed too");
        }
        let how = Finish { stop, ..Finish::default() };
        let removed = clearing::remove(shared, &mut self.made, &how).await;
        let Made { name, path, branch, .. } = &self.made;
        let note = match removed.map(|finished| finished.kept) {
            Ok(None) => return failure,
            Ok(Some(kept)) => format!("its ignored files are kept for {KEPT_DAYS} days in {kept}"),
            Err(why) => format!(
                "its work stays in {}, on the branch {branch}, until `holdfast finish {name:?}`: {why}",
                path.display()
            ),
        };
        // A client would repeat a start that fails as unavailable, and make a second worktree.
        Failure::failed(format!("{}\n{note}", failure.message.trim_end()))
    }
}

/// What GitHub calls the pull request's branches, if it may be asked and there is a token for it.
async fn ask_for_branches(
    shared: &Shared,
    repo: Option<Repo>,
    reference: &Reference,
) -> Option<Branches> {
    let settings = shared.context.settings.borrow().config.github.clone();
    let repo = repo.filter(|repo| settings.enabled && !repo.is_nested())?;
    let host = repo.host().map_or_else(|| settings.host(), str::to_owned);
    let github = holdfast_forge::api_of(&host, &settings).ok()?;
    let token = holdfast_forge::token::find(&host, host == settings.host(), &[]).await?;
    let (owner, name) = repo.parts();
    let variables = json!({ "owner": owner, "name": name, "number": reference.number });
    let answer = github.query(BRANCHES_QUERY, &variables, &token).await;
    let data =
        answer.inspect_err(|why| tracing::warn!("no base was named: {}", why.message)).ok()?.data;
    let field = |name: &str| Some(data["repository"]["pullRequest"][name].as_str()?.to_owned());
    Some(Branches { base: field("baseRefName")?, head: field("headRefName")? })
}
