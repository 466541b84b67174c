//! Taking turns back, and taking that back.

use holdfast_agents::prompt::NOTICE_START;
use holdfast_board::Input;
use holdfast_board::turns::Activity;
use holdfast_checkpoints::ledger::{Pending, UndoRecord};
use holdfast_checkpoints::refusal;
use holdfast_git::refusing::listed;
use holdfast_protocol::operations::Undo;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::turns::{Undone, numbered};
use holdfast_protocol::{Failure, FailureKind, crash};
use jiff::Timestamp;

use super::choosing::{Choice, choose};
use super::keeper::{Keeper, Who};
use super::keepers::Keepers;
use crate::messages::{ToBoard, ToCheckouts, ask, call};

/// Refuses while any agent may be changing the checkout's files.
async fn check_at_rest(keeper: &Keeper, who: &Who) -> Result<(), Failure> {
    let actors = &keeper.shared.actors;
    for row in ask(&actors.board, ToBoard::Observations).await? {
        let tracker = keeper.trackers.get(&row.id);
        let activity = Activity::of(&row.name, &row.seen, tracker.map(|it| &it.activity));
        let Some(activity) = activity.filter(|it| it.root == keeper.root) else { continue };
        let subject = match row.id == who.id {
            true => row.name.clone(),
            false => format!("{}, in the same checkout,", row.name),
        };
        if row.seen.is_unreachable || row.seen.state().is_some_and(|state| state.stale.is_some()) {
            return Err(refusal(format!("it is not known whether {subject} is working")));
        }
        let is_prompted = tracker
            .and_then(|it| it.prepared.as_ref())
            .is_some_and(|prepared| prepared.expires > Timestamp::now())
            && actors.row(&row.id).await.is_none_or(|row| row.prompt_pending);
        if activity.is_busy && row.seen.state().is_some_and(|state| state.ask.is_some()) {
            return Err(refusal(format!(
                "{subject} waits at a dialog in its turn; answer or cancel that first"
            )));
        }
        if activity.is_busy || is_prompted || tracker.is_some_and(|it| it.is_running()) {
            return Err(refusal(format!("{subject} is working; wait for it, or interrupt it")));
        }
    }
    Ok(())
}

fn notice(is_redo: bool, undone: &Undone) -> String {
    let turns = numbered(&undone.turns);
    let event = match is_redo {
        true => format!(
            "The user has taken back the undo of your {turns}, so those changes are in place again."
        ),
        false => format!(
            "The user has undone your {turns}, with undo. Do not make those changes again unless you are asked to."
        ),
    };
    let files = match undone.files.is_empty() {
        true => String::new(),
        false => {
            format!(" These files have changed, so read them again: {}.", listed(&undone.files))
        }
    };
    let notes: String = undone.notes.iter().map(|note| format!(" In git, {note}.")).collect();
    format!("{NOTICE_START} {event}{files}{notes}]")
}

pub async fn undo(keepers: &Keepers, id: &SessionId, asked: Undo) -> Result<Undone, Failure> {
    keepers.shared.check_enabled()?;
    if asked.redo && asked.turn.is_some() {
        let message = "a redo takes back the last undo, and takes no turn's number";
        return Err(Failure::new(FailureKind::Usage, message));
    }
    let (who, mut keeper) = keepers.of_session(id).await?;
    check_at_rest(&keeper, &who).await?;
    let Choice { turns, spans, notes } = choose(keeper.series(&who), &asked)?;
    if asked.expected.as_ref().is_some_and(|expected| *expected != turns) {
        return Err(refusal("its turns have changed since you looked"));
    }
    let (before, access) = (keeper.take(None).await?, keeper.checkpoints.access().await?);
    let plan = keeper.checkpoints.plan(&access, &spans).await?;
    let (files, staged, skipped) = (plan.files(), plan.staged(), plan.skipped.clone());
    let mut undone =
        Undone { turns: turns.clone(), files, staged, skipped, notes: plan.notes.clone() };
    let notice = (!plan.is_empty()).then(|| notice(asked.redo, &undone));
    undone.notes.extend(plan.hints.iter().cloned().chain(notes));
    let jobs = keepers.shared.actors.row(id).await.map(|row| row.jobs).unwrap_or_default();
    undone.notes.extend(jobs.first().map(|job| {
        format!("a command of the agent's is still running, and may change files: {}", job.label)
    }));
    if asked.dry_run {
        return Ok(undone);
    }

    // Planning may have taken long enough for a turn to begin.
    check_at_rest(&keeper, &who).await?;
    let actors = &keepers.shared.actors;
    actors.tell_board(Input::Undoing(who.id.clone())).await;
    let is_empty = plan.is_empty();
    let after = if is_empty { before } else { keeper.checkpoints.record(&access, plan).await? };
    crash::point("undo-planned");
    let (series, record) = (keeper.claim(&who), UndoRecord { turns, before, after });
    keeper.ledger.pending = Some(Pending { series, record, is_redo: asked.redo, notice });
    keeper.commit().await?;
    crash::point("undo-recorded");
    let outcome = keeper.finish_pending().await;
    // Telling the agent can take seconds, and a crash in that time must not have the undo run again.
    let saved = keeper.save().await;
    let is_told = keeper.tell_agent(&who.id).await;
    keeper.tell_row(&who).await;
    // The row's counts are read again.
    let _ = call(&actors.checkouts, |to| ToCheckouts::Read(keeper.root.clone(), Some(to))).await;
    let left = outcome?;
    saved.and(keeper.save().await)?;
    if !left.is_empty() {
        undone.notes.push(format!("{} changed meanwhile, and stayed so", listed(&left)));
    }
    if !is_empty && !is_told {
        let how = "the agent is told with the next prompt that Holdfast gives it; if you type in its own terminal, tell it yourself";
        undone.notes.push(how.to_owned());
    }
    Ok(undone)
}
