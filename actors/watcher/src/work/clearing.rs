//! Removing a worktree once nothing uses it, and recording each step. `finish` and a start that
//! has failed both come here.

pub mod leftovers;

use std::path::PathBuf;
use std::time::Duration;

use holdfast_board::observation::{LiveRow, Observation};
use holdfast_git::made::{Made, Operation};
use holdfast_git::refusing::{listed, refusal};
use holdfast_git::removing::{Options, Removal};
use holdfast_protocol::Failure;
use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Finished;
use jiff::Timestamp;

use self::leftovers::Search;
use super::shared::{Busy, Shared};
use crate::checkouts::scratch_folder;

/// How long the programs that an agent started have to follow it out.
pub const LINGER_PATIENCE: Duration = Duration::from_secs(5);

pub fn work_on<'a>(shared: &'a Shared, made: &Made) -> Result<Busy<'a>, Failure> {
    let why = || refusal(format!("{} is being started or finished now", made.path.display()));
    shared.work_on(made.id).ok_or_else(why)
}

pub fn options(shared: &Shared, made: &Made, keep_branch: bool) -> Options {
    // The worktree's own name may have the words of a prompt, which `forget` could not take back.
    let name = made.project();
    let place = |count| shared.kept_folder().join(format!("{name}-{:04x}-{count}", made.id as u16));
    let free = || (1..).map(place).find(|place| !place.exists()).unwrap_or_default();
    let kept = made.kept.clone().unwrap_or_else(free);
    Options { keep_branch, kept, scratch: scratch_folder(&shared.context) }
}

/// The names of the sessions in the worktree, live or asleep, apart from `own`. The shell that has
/// asked for its removal does not count, nor does the one that its agent was run from.
pub fn users(
    shared: &Shared,
    made: &Made,
    rows: &[LiveRow],
    own: Option<&SessionId>,
) -> Vec<String> {
    let is_live = |row: &LiveRow| {
        let is_dormant = shared.actors.pane_of(&row.id) == SessionId::default();
        !row.seen.is_stopped && (is_dormant || !row.seen.pane.process.is_gone())
    };
    let is_inside = |seen: &Observation| {
        let shell = holdfast_os::working_folder(seen.pane.process.pid);
        let real = |folder: &PathBuf| folder.canonicalize().unwrap_or_else(|_| folder.clone());
        let (pane, is_shell) = (seen.pane.process, seen.agent.is_none());
        // A row's folder follows a shell's only at the next look.
        let mut folders =
            shell.iter().chain((!is_shell || shell.is_none()).then_some(&seen.folder));
        folders.any(|folder| real(folder).starts_with(&made.path))
            && !(is_shell && (made.pane == Some(pane) || crate::processes::runs_holdfast(pane.pid)))
    };
    let is_user = |row: &&LiveRow| Some(&row.id) != own && is_live(row) && is_inside(&row.seen);
    rows.iter().filter(is_user).map(|row| row.name.clone()).collect()
}

pub fn check_unused(made: &Made, users: &[String]) -> Result<(), Failure> {
    match users {
        [] => Ok(()),
        _ => Err(refusal(format!(
            "{} is in use by {}; end that, or leave the folder there",
            made.path.display(),
            listed(users)
        ))),
    }
}

/// The command that is to run before this worktree is removed. A stranger's code gets none, and a
/// removal that was cut off has had its own.
pub fn teardown_command(shared: &Shared, made: &Made) -> Option<String> {
    let command = shared.config().start.teardown?;
    let is_due = !made.is_foreign && made.under_way != Some(Operation::Finish);
    (is_due && made.layout().is_some()).then_some(command)
}

/// Checks everything afresh, and removes the worktree and its branch, or refuses.
pub async fn remove(shared: &Shared, made: &mut Made, how: &Finish) -> Result<Finished, Failure> {
    let removed = try_to_remove(shared, made, how).await;
    if removed.is_ok() {
        (made.under_way, made.copied) = Default::default();
    } else if !made.is_gone() {
        (made.under_way, made.finished) = (None, None);
    }
    if let Err(failure) = shared.record(made).await {
        tracing::warn!("the end of a removal was not stored: {failure}");
    }
    removed
}

async fn try_to_remove(
    shared: &Shared,
    made: &mut Made,
    &Finish { keep_branch, stop, .. }: &Finish,
) -> Result<Finished, Failure> {
    let (search, mut stopped) = (Search::new(shared, made, None), Vec::new());
    match stop {
        // What has taken the place of the worktree, or another session in it, is not ours to stop.
        _ if made.layout().is_none() => {}
        true if !search.left_after(LINGER_PATIENCE).await.is_empty() => {
            check_unused(made, &users(shared, made, &shared.actors.fresh_rows().await?, None))?;
            stopped = search.stop(Duration::ZERO).await?;
        }
        true => {}
        false => search.check(LINGER_PATIENCE).await?,
    }
    let _turn = shared.turn(&made.common).await;
    check_unused(made, &users(shared, made, &shared.actors.fresh_rows().await?, None))?;
    let options = options(shared, made, keep_branch);
    let removal = Removal::check(made, &options).await?;
    let last = removal.head.clone().or(made.finished.take().map(|(commit, _)| commit));
    if removal.head.is_some() {
        made.ended_on = removal.branch.clone().filter(|branch| *branch != made.branch);
    }
    made.finished = Some((last.unwrap_or_default(), Timestamp::now().as_second()));
    (made.under_way, made.kept) = (Some(Operation::Finish), Some(options.kept));
    shared.record(made).await?;
    Ok(Finished { stopped, ..removal.carry_out().await? })
}
