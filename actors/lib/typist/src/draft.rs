//! Deleting the draft in an input box, line by line.

use holdfast_agents::Input;
use holdfast_protocol::Failure;
use holdfast_protocol::session::Status;
use holdfast_wire::key::Key;

use crate::snapshot::Snapshot;
use crate::step::{
    Action, KEY_PATIENCE, PASTE_PATIENCE, Progress, REDRAW_PATIENCE, Sequence, Timer, act, halfway,
};

const MAX_DRAFT_LINES: usize = 100;

#[derive(Default)]
pub struct ClearDraft {
    /// The session when the draft was found.
    before: Option<Snapshot>,
    lines: usize,
    /// Whether the last key was the one that changes to vim's insert mode.
    is_changing_mode: bool,
}

impl Sequence for ClearDraft {
    type Outcome = ();

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<()> {
        if self.before.is_none() {
            timer.wait_for(seen.input != Input::Absent, REDRAW_PATIENCE)?;
            seen.reaches_pane().map_err(Failure::not_typed)?;
            if !matches!(seen.input, Input::Draft(_)) || seen.session.status == Status::Waiting {
                return Err(Failure::not_typed("no draft is in its input box").into());
            }
        }
        let is_same_place = seen.is_same_place(self.before.get_or_insert_with(|| seen.clone()));
        let needs_insert_mode = seen.rules().needs_insert_mode(&seen.styled);
        timer.wait_for(!self.is_changing_mode || !needs_insert_mode, KEY_PATIENCE)?;
        timer.wait_for(is_same_place && seen.input != Input::Absent, PASTE_PATIENCE)?;
        self.is_changing_mode = needs_insert_mode && !self.is_changing_mode;
        match seen.input {
            // A menu can cover the draft with a field that looks like an empty box.
            Input::Empty if seen.session.status != Status::Waiting => Ok(()),
            Input::Draft(_) if is_same_place && self.is_changing_mode => {
                act(Action::Press(vec![Key::Char('i')]))
            }
            Input::Draft(_) if is_same_place && self.lines < MAX_DRAFT_LINES => {
                self.lines += 1;
                act(Action::Press(vec![Key::Control('k'), Key::Control('u'), Key::Backspace]))
            }
            _ => Err(halfway("some of the draft may still be in the input box").into()),
        }
    }
}

impl ClearDraft {
    /// For a draft that is known to be in the box of `seen`.
    pub(crate) fn found_in(seen: &Snapshot) -> ClearDraft {
        ClearDraft { before: Some(seen.clone()), ..ClearDraft::default() }
    }
}
