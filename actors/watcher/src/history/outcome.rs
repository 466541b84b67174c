//! How a conversation has ended.

use std::path::Path;

use holdfast_board::conversation::Kept;
use holdfast_git::made::Made;
use holdfast_protocol::history::{Conversation, Outcome};
use jiff::Timestamp;

use crate::work::worktree_at;

/// An agent may write to its transcript for this many seconds after `finish` has closed its pane.
const LAST_WRITE_SECONDS: i64 = 60;

/// The task of a conversation that was last active in this folder at this time, if that has been
/// finished, and when it was.
pub fn finished_task<'a>(
    worktrees: &'a [Made],
    folder: &Path,
    last_active: Timestamp,
) -> Option<(&'a Made, Timestamp)> {
    let made = worktree_at(worktrees, folder, last_active).filter(|made| !made.is_open())?;
    let (_, at) = made
        .finished
        .as_ref()
        .filter(|(_, at)| last_active.as_second() <= at + LAST_WRITE_SECONDS)?;
    // The record has only whole seconds.
    Some((made, Timestamp::from_second(at + 1).ok()?))
}

/// `has_agent` says whether an agent has it open.
pub fn outcome(
    one: &Conversation,
    kept: Option<&Kept>,
    worktrees: &[Made],
    has_agent: bool,
) -> Option<Outcome> {
    let is_limited = kept.is_some_and(|kept| kept.is_limited);
    let is_handed_off = kept.is_some_and(|kept| kept.was_handed_off);
    let is_cut_off = one.cut_off || !has_agent && kept.is_some_and(|kept| kept.open_turn.is_some());
    let task = finished_task(worktrees, one.cwd.as_ref(), one.last_active).filter(|_| !has_agent);
    match task.map(|(made, _)| made) {
        _ if is_limited && is_handed_off => Some(Outcome::Limit),
        Some(made) if made.has_landed => Some(Outcome::Landed),
        Some(_) => Some(Outcome::Finished),
        None if is_cut_off => Some(Outcome::CutOff),
        None => is_limited.then_some(Outcome::Limit),
    }
}
