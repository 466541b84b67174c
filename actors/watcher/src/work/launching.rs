//! Running an agent in a new pane, and seeing that it has started.

use std::path::Path;
use std::time::{Duration, Instant};

use holdfast_board::{FirstPrompt, Input};
use holdfast_os::ProcessId;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{SessionId, Status, short_hash};
use holdfast_protocol::{Failure, FailureKind, crash, text};

use super::journal::Journal;
use super::shared::{POLL_PERIOD, Shared, with_store};
use crate::messages::ToObserver;
use crate::{images, reading};

/// An agent that has shown nothing for this long is left to go on starting.
const START_PATIENCE: Duration = Duration::from_secs(20);
/// How long a new pane may take to get its row.
const ROW_PATIENCE: Duration = Duration::from_secs(2);
/// Takes the start's ticket, and runs the agent. If that fails at once, the pane stays for long
/// enough to read why. Status 143 is that of an agent that was put to sleep.
const WRAPPER: &str = concat!(
    r#"holdfast_last=$(cat "$1") && mv "$1" "$1.$$" || exit; shift; "#,
    r#"[ -z "$holdfast_last" ] || set -- "$@" "$holdfast_last"; "#,
    r#"holdfast_began=$(date +%s); "$@" && exit; s=$?; "#,
    r#"[ $(($(date +%s) - holdfast_began)) -gt 20 ] || [ $s = 143 ] || { echo "[exited with $s]"; sleep 3; }; exit $s"#,
);

/// The words that go before the agent's own command.
pub fn wrapper(ticket: &Path) -> [String; 5] {
    ["/bin/sh", "-c", WRAPPER, "sh", &ticket.to_string_lossy()].map(str::to_owned)
}

/// Whether this is the shell in which `start` runs an agent. It ends when the agent does.
pub fn is_wrapper(pid: u32) -> bool {
    holdfast_os::arguments(pid).get(2).is_some_and(|script| script == WRAPPER)
}

/// Has the queue store the start's prompt in this state. It may be called again for the same start.
pub async fn queue_prompt(
    shared: &Shared,
    journal: &Journal,
    session: &SessionId,
    state: PromptState,
    reason: Option<&'static str>,
) -> Result<(), Failure> {
    let Some(text) = &journal.note.prompt else { return Ok(()) };
    let (actors, row) = (&shared.actors, shared.actors.row_in(session));
    let copy = async {
        let pictures = images::read(actors, &journal.note.pictures).await?;
        images::store(actors, Some(&row), pictures).await
    };
    // The words alone are not what the user meant to send, but they must not be lost either.
    let (images, state, reason) = match copy.await {
        Err(failure) if state == PromptState::Queued => {
            tracing::warn!("cannot keep the pictures of a first prompt: {failure}");
            (Vec::new(), PromptState::Held, Some("its pictures could not be kept"))
        }
        copied => (copied.unwrap_or_default(), state, reason),
    };
    with_store(|| async {
        let prompt = FirstPrompt {
            id: short_hash(&format!("first/{}", journal.id)),
            session_name: journal.note.name.clone(),
            text: text.clone(),
            images: images.clone(),
            state,
            reason,
        };
        let stored = shared.actors.change(session, |it| it.queue_first_prompt(prompt)).await?;
        let unrecorded = || Failure::failed("the store has not recorded the prompt");
        stored.durable.then_some(()).ok_or_else(unrecorded)
    })
    .await
}

/// Tells the board the name and the prompt of a pane that has been opened.
pub async fn announce(
    shared: &Shared,
    journal: &Journal,
    session: &SessionId,
) -> Result<(), Failure> {
    shared.actors.tell_board(Input::Launched(session.clone(), journal.note.name.clone())).await;
    let state = if journal.note.is_argument { PromptState::Typing } else { PromptState::Queued };
    queue_prompt(shared, journal, session, state, None).await?;
    crash::point("start-queued");
    Ok(())
}

/// Waits until the pane shows an agent's input box or dialog. If the agent exits first, this gives
/// what it printed.
pub async fn await_agent(
    shared: &Shared,
    journal: &Journal,
    session: &SessionId,
) -> Option<String> {
    let (began, actors) = (Instant::now(), &shared.actors);
    let (mut was_seen, mut screen) = (false, String::new());
    let _ = shared.actors.fresh_rows().await;
    while began.elapsed() < START_PATIENCE {
        actors.observer.ask(|done| ToObserver::Place(session.clone(), done)).await;
        if actors
            .row(&actors.row_in(session))
            .await
            .is_some_and(|row| row.status != Status::Unknown)
        {
            break;
        }
        let has_no_pane = match reading::screen(actors, session.clone(), Some(20)).await {
            Ok(text) => {
                (was_seen, screen) = (true, text);
                false
            }
            Err(failure) => failure.kind == FailureKind::NotFound,
        };
        let has_gone = match journal.taker() {
            Some(pid) => ProcessId::of(pid).is_none(),
            None => has_no_pane && (was_seen || began.elapsed() > ROW_PATIENCE),
        };
        if has_gone || screen.lines().last().is_some_and(|line| line.starts_with("[exited with ")) {
            return Some(text::block(&screen, 1000));
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
    None
}

/// Clears away the pane and the prompt of an agent that has exited as it started.
pub async fn abandon(shared: &Shared, journal: &Journal, session: &SessionId) {
    let _ = queue_prompt(shared, journal, session, PromptState::Cancelled, None).await;
    let rows = shared.actors.fresh_rows().await.unwrap_or_default();
    if let Some(seen) = rows.iter().find(|row| row.id == *session).map(|row| &row.seen) {
        let _ = holdfast_panes::close(&seen.pane, &shared.terminal).await;
        let _ = tokio::time::timeout(START_PATIENCE, seen.pane.process.exited()).await;
    }
    let _ = shared.actors.fresh_rows().await;
}
