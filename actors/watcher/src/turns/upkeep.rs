//! Deleting checkpoints: those that nothing has claimed for a week, those over the cap on disk, and
//! those that the user has asked to forget.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use holdfast_board::Input;
use holdfast_board::observation::LiveRow;
use holdfast_checkpoints::ledger::Series;
use holdfast_checkpoints::retention::oldest_tenth;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{SessionId, Warning};
use holdfast_runtime::task::blocking;
use jiff::Timestamp;
use tokio::time::{Instant, sleep, sleep_until};

use super::keeper::Keeper;
use super::keepers::{Keepers, Locked};
use crate::messages::{ToBoard, ask};

const PERIOD: Duration = Duration::from_secs(3600);
/// The least time between two rounds.
const PAUSE: Duration = Duration::from_secs(1);
/// How long the board says that turns were dropped.
const WARNED_FOR: Duration = Duration::from_secs(24 * 3600);

pub async fn run(keepers: Arc<Keepers>) {
    let (shared, mut dropped) = (&keepers.shared, None::<(Instant, u32)>);
    let mut next_expiry = Instant::now();
    loop {
        if Instant::now() >= next_expiry {
            next_expiry = Instant::now() + PERIOD;
            if let Err(failure) = expire(&keepers).await {
                tracing::warn!("cannot look for old checkpoints: {failure}");
            }
        }
        let count = keep_within_cap(&keepers).await;
        let earlier = dropped.filter(|(at, _)| at.elapsed() < WARNED_FOR);
        let now =
            (count > 0).then(|| (Instant::now(), count + earlier.map_or(0, |it| it.1))).or(earlier);
        if std::mem::replace(&mut dropped, now) != now {
            let warning =
                now.map(|(_, count)| dropped_warning(count, shared.settings().cap_bytes()));
            shared.actors.tell_board(Input::CheckpointWarning(warning)).await;
        }
        keepers.release_unused();
        tokio::select! {
            () = sleep_until(next_expiry) => {}
            () = shared.claims_changed.notified() => next_expiry = Instant::now(),
            () = shared.has_grown.notified() => {}
        }
        sleep(PAUSE).await;
    }
}

fn dropped_warning(count: u32, cap: u64) -> Warning {
    let turns =
        if count == 1 { "the oldest turn".into() } else { format!("the {count} oldest turns") };
    let message = format!(
        "the checkpoints of {turns} were dropped to stay under {} MiB; `cap_mib` under [checkpoints] sets that",
        cap >> 20
    );
    Warning::new("checkpoints_dropped", message)
}

async fn roots(keepers: &Keepers) -> Vec<PathBuf> {
    let state = keepers.shared.context.home.state().to_owned();
    blocking(move || holdfast_checkpoints::checkouts(&state)).await
}

/// A keeper that cannot be opened, as after a newer release, is left alone.
async fn lock(keepers: &Keepers, root: &std::path::Path) -> Option<Locked> {
    keepers.lock(root).await.inspect_err(|failure| tracing::info!("{failure}")).ok()
}

fn log(outcome: Result<(), Failure>) {
    if let Err(failure) = outcome {
        tracing::warn!("cannot delete checkpoints: {failure}");
    }
}

/// Deletes what the ledger has let go of.
async fn tidy(keeper: &mut Keeper) -> Result<(), Failure> {
    let is_wanted = keeper.is_in_use() && keeper.shared.settings().enabled;
    if keeper.ledger.series.is_empty() && (keeper.ledger.needs_pruning || !is_wanted) {
        return keeper.delete().await;
    }
    if keeper.ledger.needs_pruning {
        keeper.save().await?;
        // The last checkpoint is always kept, and may have files that have since been deleted.
        let _ = keeper.take(None).await;
        keeper.prune().await?;
        keeper.tell_board().await;
    }
    keeper.save().await
}

async fn expire(keepers: &Keepers) -> Result<(), Failure> {
    let (board, roots) = (&keepers.shared.actors.board, roots(keepers).await);
    for root in &roots {
        // An undo that a crash has cut off is finished here, before anything is waited for.
        drop(lock(keepers, root).await);
    }
    if roots.is_empty() {
        return Ok(());
    }
    // Until the board is ready it may lack rows that are live.
    ask(board, ToBoard::Refreshed).await?;
    let rows = ask(board, ToBoard::Observations).await?;
    for root in roots {
        let Some(mut keeper) = lock(keepers, &root).await else { continue };
        let (task, agents) = (keeper.task, Vec::from_iter(keeper.trackers.keys().cloned()));
        let is_claimed = |series: &Series| {
            let names_it = |row: &LiveRow| {
                row.id == series.session
                    || row.seen.conversation().is_some_and(|id| series.conversations.contains(id))
            };
            task.is_some() && task == series.task
                || agents.contains(&series.session)
                || rows.iter().any(names_it)
        };
        keeper.ledger.expire(is_claimed, Timestamp::now());
        log(tidy(&mut keeper).await);
    }
    Ok(())
}

/// Gives how many turns were dropped.
async fn keep_within_cap(keepers: &Keepers) -> u32 {
    let size = async || {
        let state = keepers.shared.context.home.state().to_owned();
        blocking(move || holdfast_checkpoints::size_of(&state)).await
    };
    let (cap, roots) = (keepers.shared.settings().cap_bytes(), roots(keepers).await);
    let is_over = size().await > cap;
    for root in &roots {
        let state = keepers.shared.context.home.state();
        if (is_over || holdfast_checkpoints::is_scattered(root, state))
            && let Some(mut keeper) = lock(keepers, root).await
        {
            log(keeper.prune().await);
        }
    }
    let mut dropped = 0;
    // It goes a tenth below the cap, so that not every turn has another one dropped.
    while is_over && size().await > cap - cap / 10 {
        let mut times = Vec::new();
        for root in &roots {
            times.extend(lock(keepers, root).await.iter().flat_map(|it| it.ledger.turn_times()));
        }
        let Some(last) = oldest_tenth(times) else { break };
        for root in &roots {
            if let Some(mut keeper) = lock(keepers, root).await {
                dropped += keeper.ledger.drop_through(last);
                log(tidy(&mut keeper).await);
            }
        }
    }
    // With no turn left, what remains is the copy of each checkout's present changes.
    for root in roots.iter().filter(|_| is_over) {
        if size().await > cap
            && let Some(mut keeper) = lock(keepers, root).await
            && keeper.ledger.series.iter().all(|series| series.turns.is_empty())
        {
            let (_, blobs) = keeper.ledger.claims();
            log(keeper.checkpoints.clear(blobs).await);
        }
    }
    dropped
}

pub async fn forget(
    keepers: &Keepers,
    conversations: &BTreeSet<String>,
    sessions: &BTreeSet<SessionId>,
) -> Result<(), Failure> {
    for root in roots(keepers).await {
        if let Some(mut keeper) = lock(keepers, &root).await {
            keeper.ledger.forget(conversations, sessions);
            tidy(&mut keeper).await?;
        }
    }
    Ok(())
}
