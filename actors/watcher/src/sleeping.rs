//! The last look at an agent before it is put to sleep.

use std::time::Instant;

use holdfast_agents::schedules;
use holdfast_board::sleeping::cannot_sleep;
use holdfast_panes::account::Account;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, crash};
use holdfast_runtime::task;

use crate::messages::{Actors, ToObserver, interrupted, session_ended};

/// Has the board told of the agent's present mode, which a fresh screen shows, and refuses an agent
/// that has scheduled work for itself. Gives the account that it uses.
pub async fn check(actors: &Actors, id: &SessionId, kind: String) -> Result<Account, Failure> {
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
    let (process, controls) = seen.agent.zip(seen.controls).ok_or_else(session_ended)?;
    let account = task::blocking(move || Account::of_agent(controls.rules().account(), process));
    let account = account.await.map_err(cannot_sleep)?;
    crash::point("sleep-checked");
    Ok(account)
}
