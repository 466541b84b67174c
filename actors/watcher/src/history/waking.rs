//! Resuming the conversation of a row that sleeps or is stopped.

use std::time::{Duration, Instant};

use holdfast_board::observation::Observation;
use holdfast_board::{Conversations, Input};
use holdfast_history::Entry;
use holdfast_os::ProcessId;
use holdfast_panes::launch;
use holdfast_protocol::history::Placement;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, crash, text};
use holdfast_runtime::actor::Task;

use super::Finder;
use super::resuming::{WAKING_POLL_PERIOD, opener, process_of};
use crate::messages::{Actors, ToBoard, ToHistory, ask};
use crate::reading;

/// For how long the pane in which a row wakes is looked at for an early end.
const WAKING_WATCH_TIME: Duration = Duration::from_secs(60);
/// How long a wake waits for a store that is restarting.
const STORE_PATIENCE: Duration = Duration::from_secs(15);
/// How long an agent whose pane has closed has to write its last lines and exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Returns what `pane` last showed, if it stops resuming the conversation while its row still sleeps.
/// Only the pane's first `process` proves that, since a busy tmux may leave a pane unlisted.
async fn await_early_end(
    actors: &Actors,
    sleeper: &SessionId,
    conversation: &str,
    pane: SessionId,
    mut process: Option<ProcessId>,
) -> Option<String> {
    let (began, mut screen, mut had_stopped) = (Instant::now(), String::new(), false);
    while began.elapsed() < WAKING_WATCH_TIME {
        tokio::time::sleep(WAKING_POLL_PERIOD).await;
        let rows = actors.fresh_rows().await.ok()?;
        actors.row(sleeper).await.filter(|row| row.is_dormant())?;
        screen = reading::screen(actors, pane.clone(), Some(5)).await.unwrap_or(screen);
        process = process.or_else(|| process_of(&rows, &pane));
        let has_stopped = opener(&rows, conversation).is_none()
            && process.is_some_and(|it| it.is_gone() || !launch::resumes(it.pid, conversation));
        // A process has no arguments during an `exec`, so one look is not enough.
        if std::mem::replace(&mut had_stopped, has_stopped) && has_stopped {
            return Some(screen);
        }
    }
    None
}

impl Finder {
    /// It wakes in its old tmux server if that still runs. Asking again starts no second agent.
    pub(super) async fn wake(
        &mut self,
        sleeper: &SessionId,
        placement: Placement,
    ) -> Result<(), Failure> {
        crash::point("wake-queued");
        let is_gone = |socket| holdfast_runtime::link::dial(socket).is_err();
        let has_lost_tmux =
            matches!(&placement, Placement::Tmux { socket: Some(socket), .. } if is_gone(socket));
        let placement = if has_lost_tmux { Placement::Held { caller: None } } else { placement };
        let Some(seen) = self.observation(sleeper).await? else { return Ok(()) };
        let deadline = Instant::now() + STORE_PATIENCE;
        let (entry, board) = loop {
            match self.conversation_of(&seen).await {
                Err(failure)
                    if failure.kind != FailureKind::NotFound && Instant::now() < deadline =>
                {
                    tokio::time::sleep(WAKING_POLL_PERIOD).await
                }
                found => break found?,
            }
        };
        let opening = self.opening(&entry, &board).await?;
        if self.actors.pane_of(sleeper) != SessionId::default() {
            return Ok(());
        }
        let Some(pane) = opening else {
            self.await_exit(Some(sleeper)).await?;
            let launched = self.launch(&entry, placement, true, Some(&seen)).await;
            crash::point("wake-launched");
            self.watch_start(sleeper, entry.id(), &launched).await;
            return Ok(());
        };
        let process = process_of(&self.actors.fresh_rows().await?, &pane);
        let (actors, sleeper, conversation) =
            (self.actors.clone(), sleeper.clone(), entry.id().to_owned());
        // It may be the pane in which the row went to sleep, which has yet to close.
        let watching = async move {
            if await_early_end(&actors, &sleeper, &conversation, pane, process).await.is_some() {
                actors.history.send(ToHistory::Wake(sleeper, placement)).await
            }
        };
        Task::spawn(watching).detach();
        Ok(())
    }

    async fn observation(&self, id: &SessionId) -> Result<Option<Observation>, Failure> {
        let rows = ask(&self.actors.board, ToBoard::Observations).await?;
        Ok(rows.into_iter().find(|row| row.id == *id).map(|row| row.seen))
    }

    /// A stopped task whose conversation was not verified has the latest one in its worktree.
    async fn conversation_of(
        &mut self,
        seen: &Observation,
    ) -> Result<(Entry, Conversations), Failure> {
        let found = match seen.conversation() {
            Some(conversation) => self.find(conversation).await,
            None => {
                let (root, since) = (seen.root().unwrap_or(&seen.folder).clone(), seen.started);
                let kind = seen.state().map(|state| state.kind.clone());
                let (entry, board) = self
                    .with_catalog(true, move |it| it.latest_in(&root, kind.as_deref(), since))
                    .await?;
                entry
                    .map(|entry| (entry, board))
                    .ok_or_else(|| Failure::new(FailureKind::NotFound, ""))
            }
        };
        found.map_err(|failure| match failure.kind {
            FailureKind::NotFound if seen.is_stopped => Failure::new(
                failure.kind,
                "it has no conversation to resume; `holdfast handoff` starts an agent in its place",
            ),
            _ => failure,
        })
    }

    /// A row stops when its pane closes or its agent is suspended, and that agent may still run.
    pub(super) async fn await_exit(&self, row: Option<&SessionId>) -> Result<(), Failure> {
        let Some(row) = row else { return Ok(()) };
        let boot = holdfast_os::boot_id().map_err(Failure::failed)?;
        let seen = self
            .observation(row)
            .await?
            .filter(|it| it.is_stopped && it.pane.generation.starts_with(&boot));
        let Some(process) = seen.and_then(|seen| Some(seen.agent?.process)) else { return Ok(()) };
        tokio::time::timeout(EXIT_PATIENCE, process.exited()).await.map_err(|_| {
            Failure::new(
                FailureKind::Refused,
                format!("its last agent is still running, as pid {}", process.pid),
            )
        })
    }

    /// Tells a row that waits for an agent if that was not started, or exits as it starts.
    pub(super) async fn watch_start(
        &self,
        row: &SessionId,
        conversation: &str,
        launched: &Result<SessionId, Failure>,
    ) {
        let (actors, row, conversation) =
            (self.actors.clone(), row.clone(), conversation.to_owned());
        let pane = match launched {
            Ok(pane) => pane.clone(),
            Err(failure) => {
                return actors.tell_board(Input::WakeFailed(row, failure.message.clone())).await;
            }
        };
        let watching = async move {
            if let Some(screen) = await_early_end(&actors, &row, &conversation, pane, None).await {
                let why = format!("its agent exited as it started: {}", text::line(&screen, 500));
                actors.tell_board(Input::WakeFailed(row, why)).await;
            }
        };
        Task::spawn(watching).detach();
    }
}
