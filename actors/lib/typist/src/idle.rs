//! Checking that an agent can be ended without losing a turn, a dialog or a draft.

use holdfast_agents::Input;

use crate::snapshot::Snapshot;
use crate::step::{KEY_PATIENCE, Progress, REDRAW_PATIENCE, Sequence, Timer};

/// It types nothing. Its outcome is the snapshot that showed the agent idle.
pub struct CheckIdle;

impl Sequence for CheckIdle {
    type Outcome = Snapshot;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Snapshot> {
        timer.wait_for(seen.input == Input::Empty, REDRAW_PATIENCE)?;
        timer.wait_for(!seen.disagrees_about_turn(), KEY_PATIENCE)?;
        Ok(seen.is_unoccupied(false, false).map(|()| seen.clone())?)
    }
}
