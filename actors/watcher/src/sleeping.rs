//! The last look at an agent before it is put to sleep, and the account that it is to come back with.

use std::time::Instant;

use holdfast_agents::{schedules, starting};
use holdfast_board::sleeping::cannot_sleep;
use holdfast_panes::account::Account;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, crash};
use holdfast_runtime::task;

use crate::messages::{Actors, Inspection, ToObserver, ask, call, session_ended};
use crate::sharing;

/// Has the board told of the agent's present mode, which a fresh screen shows, and refuses an agent
/// that has scheduled work for itself. Gives the account that it uses.
pub async fn check(actors: &Actors, id: &SessionId, kind: String) -> Result<Account, Failure> {
    let pane = call(&actors.observer, |reply| ToObserver::Open(id.clone(), reply)).await?;
    let pane = pane.ok_or_else(session_ended)?;
    let (taken, capture) = (Instant::now(), pane.capture().await.map_err(cannot_sleep)?);
    let seen =
        ask(&actors.observer, |reply| ToObserver::Inspect(id.clone(), Some(capture), taken, reply));
    let seen = seen.await?.ok_or_else(session_ended)?;
    if let Some((process, (path, _))) =
        seen.agent.zip(seen.transcript.as_ref().and_then(|it| it.file()))
    {
        let has_any = task::blocking(move || schedules::has_any(&kind, process, &path)).await;
        let unreadable = |error| cannot_sleep(format!("its transcript cannot be read: {error}"));
        if has_any.map_err(unreadable)? {
            return Err(cannot_sleep("it has a scheduled task, which would never run"));
        }
    }
    let account = account_of(seen).await.map_err(|why| cannot_sleep(why.message))?;
    crash::point("sleep-checked");
    Ok(account)
}

pub async fn read_account(actors: &Actors, id: &SessionId) -> Result<Account, Failure> {
    let inspect = |reply| ToObserver::Inspect(id.clone(), None, Instant::now(), reply);
    account_of(ask(&actors.observer, inspect).await?.ok_or_else(session_ended)?).await
}

async fn account_of(seen: Inspection) -> Result<Account, Failure> {
    let (process, controls) = seen.agent.zip(seen.controls).ok_or_else(session_ended)?;
    let account = task::blocking(move || {
        let rules = controls.rules();
        let names: Vec<_> = rules.variables.iter().map(String::as_str).chain(["HOME"]).collect();
        let folders = holdfast_os::variables(process.pid, &names).unwrap_or_default();
        let mut account =
            Account::of_agent(&starting::account_variables(rules, &folders), process)?;
        account.of_daemon = sharing::daemon_account(rules, &folders);
        std::io::Result::Ok(account)
    });
    account.await.map_err(Failure::failed)
}
