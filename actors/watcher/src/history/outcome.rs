//! How a conversation has ended.

use holdfast_board::conversation::Kept;
use holdfast_git::made::Made;
use holdfast_protocol::history::{Conversation, Outcome};

use crate::work::worktree_at;

/// An agent may write to its transcript for this many seconds after `finish` has closed its pane.
const LAST_WRITE_SECONDS: i64 = 60;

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
    let was_finished = |made: &&Made| {
        let finished = made.finished.as_ref().filter(|_| !has_agent && !made.is_open());
        finished.is_some_and(|(_, at)| one.last_active.as_second() <= at + LAST_WRITE_SECONDS)
    };
    match worktree_at(worktrees, one.cwd.as_ref(), one.last_active).filter(was_finished) {
        _ if is_limited && is_handed_off => Some(Outcome::Limit),
        Some(made) if made.has_landed => Some(Outcome::Landed),
        Some(_) => Some(Outcome::Finished),
        None if is_cut_off => Some(Outcome::CutOff),
        None => is_limited.then_some(Outcome::Limit),
    }
}
