//! Ending a session with its worktree.

use std::path::Path;
use std::time::{Duration, Instant};

use holdfast_board::observation::LiveRow;
use holdfast_git::layout::Layout;
use holdfast_git::made::{Made, Operation};
use holdfast_git::refusing::{listed, refusal};
use holdfast_git::removing::Removal;
use holdfast_protocol::operations::{DismissCutOff, Finish, RemoveSleeper};
use holdfast_protocol::session::{PaneKind, Session, SessionId, Status};
use holdfast_protocol::work::Finished;
use holdfast_protocol::{Failure, FailureKind, crash};

use super::clearing::leftovers::{self, Search};
use super::shared::{POLL_PERIOD, Shared};
use super::{clearing, launching, set_up, upkeep};
use crate::messages::{Subject, ToObserver, call, session_ended};
use crate::{processes, typist};

/// How long an agent has to exit once its pane is closed.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
/// How long a process that is on its way out, such as a hook of the last turn, is waited for.
const EXIT_LAG: Duration = Duration::from_secs(1);
/// How long a row may take to settle, or to stop being stale.
const SETTLE_PATIENCE: Duration = Duration::from_secs(4);

fn own<'a>(rows: &'a [LiveRow], id: &SessionId) -> Result<&'a LiveRow, Failure> {
    rows.iter().find(|row| row.id == *id).ok_or_else(session_ended)
}

/// The record of the worktree that `folder` is in, or was in before that was moved or replaced.
pub fn made_for(folder: &Path, mut all: Vec<Made>) -> Option<Made> {
    // Linux adds this to the folder of a process once that has been deleted.
    let folder =
        folder.to_str().and_then(|it| it.strip_suffix(" (deleted)")).map_or(folder, Path::new);
    let layout = Layout::of(folder);
    let mark = layout.as_ref().and_then(Made::marked_in);
    all.retain(Made::is_open);
    // A real checkout at the same path, with no mark, is the user's own.
    let was_here = |made: &&Made| {
        folder.starts_with(&made.path)
            && layout.as_ref().is_none_or(|layout| !layout.root.starts_with(&made.path))
    };
    let marked = all.iter().find(|made| mark.as_ref().is_some_and(|mark| mark.id == made.id));
    marked.or_else(|| all.iter().find(was_here)).cloned()
}

pub fn made_called(query: &str, mut all: Vec<Made>) -> Result<Made, Failure> {
    all.retain(|made| {
        let is_named = made.name == query || made.path.file_name().is_some_and(|it| it == query);
        made.is_open() && (is_named || made.path == Path::new(query))
    });
    // Tasks of different repositories may have folders of one name.
    if all.iter().any(|made| made.name == query && !made.is_gone()) {
        all.retain(|made| made.name == query);
    }
    // A record outlives a worktree that the user has removed with git.
    if all.iter().any(|made| !made.is_gone()) {
        all.retain(|made| !made.is_gone());
    }
    all.sort_by_key(|made| (made.layout().is_none(), made.under_way.is_none()));
    let Some(first) = all.first() else {
        return Err(Failure::new(FailureKind::NotFound, format!("no worktree is called {query}")));
    };
    if all.iter().all(|made| made.path == first.path) {
        return Ok(first.clone());
    }
    let paths: Vec<_> = all.iter().map(|made| made.path.display().to_string()).collect();
    let message = format!("several worktrees are called {query}; give a path: {}", listed(&paths));
    Err(Failure::new(FailureKind::Ambiguous, message))
}

/// Why ending this session now would cut work off, if it would.
fn why_busy(row: &Session) -> Option<&'static str> {
    match row.status {
        Status::Working => Some("is working; wait for it, or `holdfast interrupt` it"),
        Status::Waiting => Some("waits at a dialog; answer or cancel that first"),
        _ if row.queued > 0 || row.prompt_pending => Some(match row.stalled_prompt {
            Some(_) => {
                "has prompts queued that cannot go on; see `holdfast queue ls`, and `queue retry` or `queue cancel` them"
            }
            None => {
                "has prompts queued; let them go, or cancel those that `holdfast queue ls` lists"
            }
        }),
        _ if row.has_agents_running() => Some("has background agents running; wait for them"),
        _ => None,
    }
}

/// Refuses unless a fresh look shows that the session has nothing in hand.
pub async fn check_at_rest(shared: &Shared, row: &LiveRow) -> Result<(), Failure> {
    why_not_at_rest(shared, row).await?.map_or(Ok(()), |why| Err(refusal(why)))
}

pub async fn why_not_at_rest(
    shared: &Shared,
    LiveRow { id, name, .. }: &LiveRow,
) -> Result<Option<String>, Failure> {
    let (actors, deadline) = (&shared.actors, Instant::now() + SETTLE_PATIENCE);
    let row = loop {
        let taken = Instant::now();
        if let Ok(Some(pane)) = call(&actors.observer, |to| ToObserver::Open(id.clone(), to)).await
            && let Ok(capture) = pane.capture().await
        {
            actors
                .observer
                .ask(|done| ToObserver::Inspect(id.clone(), Some(capture), taken, done))
                .await;
        }
        match actors.row(id).await.ok_or_else(session_ended)? {
            // A row says for a moment longer that a prompt which has just ended is on its way.
            row if row.prompt_pending && row.queued == 0 && taken < deadline => {
                tokio::time::sleep(POLL_PERIOD).await
            }
            row if !row.stale => break row,
            _ if taken < deadline => tokio::time::sleep(POLL_PERIOD).await,
            _ => return Ok(Some(format!("it is not known whether {name} is working"))),
        }
    };
    // An agent that `start` has run as a plain command has no status, and exits when it is done.
    // Where a login shell started it, its wrapper is a child of the pane's first process.
    let mut first = holdfast_os::children(row.pane.pid).into_iter().chain([row.pane.pid]);
    let is_headless = row.agent.is_none() && !row.stopped && first.any(launching::is_wrapper);
    let why = why_busy(&row).or(is_headless.then_some("is working; wait for it to exit"));
    Ok(why.map(|why| format!("{name} {why}")))
}

/// Refuses while another session is in the worktree, or a process would be left there.
async fn check_alone(
    shared: &Shared,
    made: &Made,
    rows: &[LiveRow],
    session: Option<&LiveRow>,
    stop: bool,
) -> Result<(), Failure> {
    clearing::check_unused(made, &clearing::users(shared, made, rows, session.map(|row| &row.id)))?;
    // The teardown command may be what stops them.
    if stop || made.layout().is_none() || clearing::teardown_command(shared, made).is_some() {
        return Ok(());
    }
    Search::new(shared, made, session.map(|row| &row.seen)).check(EXIT_LAG).await
}

/// All the checks of [`finish`] but those of files and commits. It changes nothing.
pub async fn check_ready(shared: &Shared, id: &SessionId, stop: bool) -> Result<(), Failure> {
    let rows = shared.actors.fresh_rows().await?;
    let session = own(&rows, id)?;
    check_at_rest(shared, session).await?;
    if session.seen.pane.kind == PaneKind::Process && !session.seen.pane.process.is_gone() {
        let (name, pid) = (&session.name, session.seen.pane.process.pid);
        let why = format!("{name} runs in a terminal that is not ours, as pid {pid}; end it there");
        return Err(refusal(why));
    }
    match made_for(&session.seen.folder, shared.worktrees().await?) {
        Some(made) => check_alone(shared, &made, &rows, Some(session), stop).await,
        None => Ok(()),
    }
}

/// `is_checked` says that a land has just left no work in the worktree, and taken a checkpoint of it.
/// All is still checked before anything is removed.
pub async fn finish(
    shared: &Shared,
    subject: &Subject,
    mut how: Finish,
    is_checked: bool,
) -> Result<Finished, Failure> {
    let (rows, all) = (shared.actors.fresh_rows().await?, shared.worktrees().await?);
    let (session, made) = match subject {
        Subject::Session(id) => {
            let row = own(&rows, id)?;
            (Some(row), made_for(&row.seen.folder, all.clone()))
        }
        Subject::Worktree(query) => (None, Some(made_called(query, all.clone())?)),
    };
    if let Some(session) = session {
        check_at_rest(shared, session).await?;
    }
    let Some(mut made) = made else {
        if let Some(session) = session.filter(|_| !how.dry_run) {
            end(shared, session, false).await?;
        }
        return Ok(Finished::default());
    };
    let busy = clearing::work_on(shared, &made)?;
    // If the user removed the worktree, a branch of its name may since be one of their own.
    made.has_made_branch &= made.under_way.is_some() || !made.is_gone();
    let is_built_on = |other: &Made| {
        other.id != made.id && other.common == made.common && other.base == made.branch
    };
    let children = all.iter().filter(|it| is_built_on(it) && it.is_open() && !it.is_gone());
    let kept_for: Vec<_> = children.map(|child| child.name.clone()).collect();
    how.keep_branch |= !kept_for.is_empty();
    let search = Search::new(shared, &made, session.map(|row| &row.seen));
    let stops = how.stop && made.layout().is_some();
    if !is_checked {
        check_alone(shared, &made, &rows, session, how.stop).await?;
        let removal =
            Removal::check(&made, &clearing::options(shared, &made, how.keep_branch)).await?;
        if how.dry_run {
            let left = if stops { search.left_after(Duration::ZERO).await } else { Vec::new() };
            return Ok(Finished {
                stopped: leftovers::names(&left).await,
                branch_kept_for: kept_for,
                ..removal.plan()
            });
        }
        shared.actors.checkpoint(made.path.clone()).await;
    }

    let teardown_failure = tear_down(shared, &made, &search, &how).await?;
    let mut stopped = if stops { search.stop(Duration::ZERO).await? } else { Vec::new() };
    crash::point("finish-checked");
    let removed = match session {
        Some(session) => end_and_remove(shared, session, &mut made, &how).await,
        None => clearing::remove(shared, &mut made, &how).await,
    };
    drop(busy);
    // The warning about this worktree goes before the reply does.
    let _ = upkeep::review_worktrees(shared).await;
    shared.upkeep_due.notify_one();
    let mut finished = removed?;
    stopped.append(&mut finished.stopped);
    Ok(Finished { stopped, teardown_failure, branch_kept_for: kept_for, ..finished })
}

/// Runs the teardown command while the session still lives, so that a refusal costs no session.
/// With `stop` its failure is only reported, since it could otherwise hold the task up for ever.
async fn tear_down(
    shared: &Shared,
    made: &Made,
    search: &Search,
    how: &Finish,
) -> Result<Option<String>, Failure> {
    let Some(command) = clearing::teardown_command(shared, made) else { return Ok(None) };
    let failure = set_up::tear_down(&command, made).await.err();
    if !how.stop {
        if let Some(Failure { message, .. }) = failure {
            let next = "nothing was removed; `holdfast finish --stop` goes on if it fails again";
            return Err(Failure::failed(format!("{}\n{next}", message.trim_end())));
        }
        search.check(clearing::LINGER_PATIENCE).await?;
    }
    Removal::check(made, &clearing::options(shared, made, how.keep_branch)).await?;
    Ok(failure.map(|failure| failure.message))
}

async fn end_and_remove(
    shared: &Shared,
    session: &LiveRow,
    made: &mut Made,
    how: &Finish,
) -> Result<Finished, Failure> {
    let before = made.clone();
    (made.under_way, made.pane) = (Some(Operation::Finish), Some(session.seen.pane.process));
    made.name.clone_from(&session.name);
    shared.record(made).await?;
    crash::point("finish-recorded");
    // git's checks may have taken long enough for a turn to begin.
    if let Err(failure) = check_at_rest(shared, session).await {
        return shared.record(&before).await.and(Err(failure));
    }
    end(shared, session, processes::is_run_by_hand(&session.seen)).await?;
    crash::point("finish-ended");
    // The agent could write until it had gone, so all is checked again.
    clearing::remove(shared, made, how).await.map_err(|failure| {
        let name = &session.name;
        let (why, details) =
            failure.message.split_at(failure.message.find('\n').unwrap_or(failure.message.len()));
        let message = format!(
            "the session was ended, but {why}. `holdfast finish {name:?}` can be run again{details}"
        );
        Failure { message, ..failure }
    })
}

/// With `keeps_shell`, only the agent is ended, and its pane stays.
async fn end(
    shared: &Shared,
    LiveRow { id, seen, .. }: &LiveRow,
    keeps_shell: bool,
) -> Result<(), Failure> {
    if shared.actors.pane_of(id) == SessionId::default() {
        return shared.actors.change(id, |it| it.remove_sleeper(RemoveSleeper)).await.map(drop);
    }
    match seen.agent.as_ref().filter(|_| keeps_shell) {
        Some(agent) => typist::end_agent(agent.process, &agent.state.kind).await?,
        None => holdfast_panes::close(&seen.pane, &shared.terminal).await?,
    }
    let process = seen.agent.as_ref().map_or(seen.pane.process, |agent| agent.process);
    tokio::time::timeout(EXIT_PATIENCE, process.exited())
        .await
        .map_err(|_| refusal("its pane was closed, but its agent has not exited"))?;
    // A row stays while its tmux server is exiting, and another `finish` must not find it.
    let deadline = Instant::now() + SETTLE_PATIENCE;
    let is_listed = |rows: Vec<_>| {
        own(&rows, id)
            .is_ok_and(|row| !row.seen.is_stopped && (!keeps_shell || row.seen.agent.is_some()))
    };
    while is_listed(shared.actors.fresh_rows().await?) && Instant::now() < deadline {
        tokio::time::sleep(POLL_PERIOD).await;
    }
    // tmux exits with its last pane, which is no death of a server.
    let dismiss = DismissCutOff { session: Some(id.to_string()) };
    shared.actors.change(id, |it| it.dismiss_cut_off(dismiss)).await.map(drop)
}
