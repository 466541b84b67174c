//! Reading the draft in an input box, and deleting it line by line.

use holdfast_agents::Input;
use holdfast_protocol::operations::Draft;
use holdfast_protocol::session::Status;
use holdfast_protocol::{Failure, Obstacle, text};
use holdfast_wire::key::Key;

use crate::snapshot::Snapshot;
use crate::step::{
    Action, KEY_PATIENCE, PASTE_PATIENCE, Progress, REDRAW_PATIENCE, Sequence, Timer, act, halfway,
};

const MAX_DRAFT_LINES: usize = 100;

/// Types nothing.
pub struct ReadDraft;

impl Sequence for ReadDraft {
    type Outcome = Draft;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Draft> {
        if seen.session.stale {
            return Err(Failure::failed(Obstacle::Stale.sentence()).into());
        }
        let has_no_box =
            seen.has_no_pane || seen.agent.is_none() || seen.session.status == Status::Waiting;
        timer.wait_for(has_no_box || seen.input != Input::Absent, REDRAW_PATIENCE)?;
        Ok(Draft { text: draft(seen) })
    }
}

/// A field of a dialog can look like the input box.
fn draft(seen: &Snapshot) -> Option<String> {
    match &seen.input {
        Input::Draft(draft) if seen.session.status != Status::Waiting => Some(text::plain(draft)),
        _ => None,
    }
}

#[derive(Default)]
pub struct ClearDraft {
    /// The text that the user has agreed to lose.
    expected: Option<String>,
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
            let draft = draft(seen).ok_or(Failure::not_typed("no draft is in its input box"))?;
            // The same text wraps in other places once the terminal has another width.
            let unwrapped = |text: &str| text.split_whitespace().collect::<String>();
            if self.expected.as_deref().is_some_and(|it| unwrapped(it) != unwrapped(&draft)) {
                let changed = Failure::not_typed("its input box now holds other text");
                return Err(Failure { obstacle: Some(Obstacle::Draft), ..changed }.into());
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
    pub fn new(expected: Option<String>) -> ClearDraft {
        ClearDraft { expected, ..ClearDraft::default() }
    }

    /// For a draft that is known to be in the box of `seen`.
    pub(crate) fn found_in(seen: &Snapshot) -> ClearDraft {
        ClearDraft { before: Some(seen.clone()), ..ClearDraft::default() }
    }
}
