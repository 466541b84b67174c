//! The last look at an agent before it is put to sleep.

use std::time::Instant;

use holdfast_agents::schedules;
use holdfast_board::sleeping::cannot_sleep;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, crash};
use holdfast_runtime::task;

use crate::messages::{Actors, ToObserver, interrupted, session_ended};

/// Has the board told of the agent's present mode, which a fresh screen shows, and refuses an agent
/// that has scheduled work for itself.
pub async fn check(actors: &Actors, id: &SessionId, kind: String) -> Result<(), Failure> {
    let opened = actors.observer.ask(|reply| ToObserver::Open(id.clone(), reply)).await;
    let pane = opened.ok_or_else(interrupted)??.ok_or_else(session_ended)?;
    let (taken, capture) = (Instant::now(), pane.capture().await.map_err(cannot_sleep)?);
    let seen = actors.observer.ask(|reply| ToObserver::Inspect(id.clone(), capture, taken, reply));
    let seen = seen.await.ok_or_else(interrupted)?.ok_or_else(session_ended)?;
    if let Some((process, (path, _))) = seen.agent.zip(seen.transcript.and_then(|it| it.file())) {
        match task::blocking(move || schedules::has_any(&kind, process, &path)).await {
            Ok(false) => {}
            Ok(true) => return Err(cannot_sleep("it has a scheduled task, which would never run")),
            Err(error) => {
                return Err(cannot_sleep(format!("its transcript cannot be read: {error}")));
            }
        }
    }
    crash::point("sleep-checked");
    Ok(())
}
