//! Reporting the starts, updates, lands and finishes that a crash has cut off, and deleting what has expired.
//!
//! Nothing is made or removed here on a request's behalf. Its caller was told that it failed, and
//! the environment that it needs is never stored. Only a checkout that is half changed is completed.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use holdfast_board::Input;
use holdfast_git::made::{Made, Operation};
use holdfast_os::ProcessId;
use holdfast_panes::account;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{SessionId, Warning};
use holdfast_protocol::{Failure, text};
use holdfast_runtime::task;
use jiff::Timestamp;

use super::journal::Journal;
use super::shared::Shared;
use super::{clearing, launching, switching};

/// The pauses between looks: while a start is undecided, while a warning stands, and otherwise.
const SOON: Duration = Duration::from_secs(1);
const WHILE_WARNING: Duration = Duration::from_secs(15);
const SELDOM: Duration = Duration::from_secs(3600);
/// How long a pane that a crashed start may have opened has to take its ticket.
const TICKET_PATIENCE: Duration = Duration::from_secs(10);
/// How long the ticket of a start that succeeded waits, as while a profile asks for a passphrase.
const TICKET_LIFETIME: Duration = Duration::from_secs(3600);

pub async fn run(shared: Arc<Shared>) {
    loop {
        let starts = review_starts(&shared).await.unwrap_or(WHILE_WARNING);
        let worktrees = review_worktrees(&shared).await.unwrap_or(WHILE_WARNING);
        let kept = shared.kept_folder();
        if let Err(error) = task::blocking(move || holdfast_git::keeping::expire(&kept)).await {
            tracing::warn!("ignored files that have expired were not deleted: {error}");
        }
        let run = shared.context.home.run_folder();
        let has_young = task::blocking(move || account::delete_left_over(&run)).await;
        let pause = starts.min(worktrees).min(if has_young { WHILE_WARNING } else { SELDOM });
        let _ = tokio::time::timeout(pause, shared.upkeep_due.notified()).await;
    }
}

/// Hands the prompt of each start that was cut off to the queue. Says when to look again.
async fn review_starts(shared: &Shared) -> Result<Duration, Failure> {
    let (mut pause, busy) = (SELDOM, shared.busy_ids().clone());
    for journal in Journal::all(&shared.context.home) {
        if busy.contains(&journal.id) {
            continue;
        }
        let (patience, period) = match journal.is_closed() {
            true => (TICKET_LIFETIME, WHILE_WARNING),
            false => (TICKET_PATIENCE, SOON),
        };
        if journal.ticket_age().is_some_and(|age| age < patience) {
            pause = pause.min(period);
            continue;
        }
        let taker = journal.revoke();
        if !journal.is_closed() {
            take_over(shared, &journal, taker).await?;
        }
        journal.close();
    }
    Ok(pause)
}

async fn take_over(shared: &Shared, journal: &Journal, taker: Option<u32>) -> Result<(), Failure> {
    let process = taker.filter(|pid| launching::is_wrapper(*pid)).and_then(ProcessId::of);
    if let Some(process) = process.and_then(|id| id.inspect().ok()?) {
        let lineage: Vec<_> = holdfast_os::lineage(process).map(|process| process.id).collect();
        let rows = shared.actors.fresh_rows().await?;
        let row_of = |id| rows.iter().find(|row| row.seen.pane.process == id);
        let row = lineage.into_iter().find_map(row_of);
        let row = row.ok_or_else(|| Failure::failed("its pane has no row yet"))?;
        return launching::announce(shared, journal, &row.id).await;
    }
    let (state, reason) = match taker.filter(|_| journal.note.is_argument) {
        Some(_) => (PromptState::Uncertain, "its start was cut off, and its agent has gone"),
        None => (PromptState::Held, "its start was cut off before an agent could take it"),
    };
    launching::queue_prompt(shared, journal, &SessionId::default(), state, Some(reason)).await
}

/// Warns of each worktree whose start, update, land or finish was cut off. Says when to look again.
pub async fn review_worktrees(shared: &Shared) -> Result<Duration, Failure> {
    let _turn = shared.turn(Path::new("upkeep")).await;
    let mut busy = shared.busy_ids().clone();
    let mut all = shared.worktrees().await?;
    busy.extend(shared.busy_ids().iter());
    all.retain(|made| !busy.contains(&made.id));

    let kept_for = shared.context.settings.borrow().config.history.kept_for().as_secs();
    let is_old = |(_, at): &(String, i64)| Timestamp::now().as_second().abs_diff(*at) > kept_for;
    for made in all.iter().filter(|made| !made.is_open()) {
        if made.finished.as_ref().is_some_and(is_old) {
            shared.delete_record(made).await?;
        }
    }

    all.retain(|made| made.is_open() && made.common.exists());
    let mut warnings = Vec::new();
    for made in all.iter_mut().filter(|made| made.landing.is_some()) {
        warnings.extend(switching::review_cut_off(shared, made).await);
    }

    all.retain(|made| made.under_way.is_some());
    let rows = if all.is_empty() { Vec::new() } else { shared.actors.fresh_rows().await? };
    for mut made in all {
        if clearing::users(shared, &made, &rows, None).is_empty() {
            warnings.extend(made.landing.is_none().then(|| warning(&made)));
        } else if let Some(_busy) = shared.work_on(made.id) {
            // The start got as far as its pane, the finish did not, or the user has taken over.
            (made.under_way, made.finished) = (None, None);
            shared.record(&made).await?;
        }
    }
    let pause = if warnings.is_empty() { SELDOM } else { WHILE_WARNING };
    shared.actors.tell_board(Input::WorkWarnings(warnings)).await;
    Ok(pause)
}

fn warning(made: &Made) -> Warning {
    let (name, path) = (&made.name, made.path.display());
    let message = match made.under_way {
        Some(Operation::Start) => format!(
            "the start of {name} was cut off, and {path} may not be set up; `holdfast finish {name:?}` removes it"
        ),
        _ => format!("finishing {path} was cut off; run `holdfast finish {name:?}` again"),
    };
    Warning::new("work_cut_off", text::plain(&message))
}
