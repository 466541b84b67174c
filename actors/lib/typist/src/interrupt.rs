//! Ending an agent's turn with its own keys.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::prompt::letters;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{AskKind, Status};
use holdfast_wire::key::Key;

use crate::draft::ClearDraft;
use crate::snapshot::Snapshot;
use crate::step::{
    Action, CONFIRM_PATIENCE, KEY_PATIENCE, Progress, REDRAW_PATIENCE, Sequence, Timer, act,
};

/// Long enough for a busy agent to read a key, and short enough that it still waits for the next.
const BETWEEN_SLOW_KEYS: Duration = Duration::from_millis(700);
/// How much longer a busy agent may take to draw, or to put an unanswered prompt back into its box.
const RETURN_PATIENCE: Duration = Duration::from_millis(1500);
/// How often keys that did not interrupt are pressed again.
const MAX_REPEATS: usize = 2;

/// Its outcome is whether the turn was seen to end.
#[derive(Default)]
pub struct Interrupt {
    before: Snapshot,
    keys: Vec<Key>,
    repeats: usize,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Checking,
    LeavingInsertMode,
    /// This many of the keys have been pressed.
    Pressing(usize),
    AwaitingEnd,
    /// The key may only have changed a vim mode that the screen does not name. An agent that draws
    /// over this screen has read the key, so another will not be read together with it.
    AwaitingRedraw(String),
    AwaitingReturnedPrompt,
    Clearing(Box<ClearDraft>),
}

impl Sequence for Interrupt {
    type Outcome = bool;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<bool> {
        let next = match &mut self.stage {
            Stage::Checking => return self.begin(seen),
            Stage::LeavingInsertMode => {
                timer.wait_for(!is_in_insert_mode(seen), KEY_PATIENCE)?;
                Stage::Pressing(0)
            }
            &mut Stage::Pressing(pressed) => {
                self.press_next(pressed, seen, timer)?;
                Stage::AwaitingEnd
            }
            Stage::AwaitingEnd => {
                timer.wait_for(seen.session.status == Status::Idle, CONFIRM_PATIENCE)?;
                self.repeats += 1;
                match seen.session.status {
                    Status::Idle => Stage::AwaitingReturnedPrompt,
                    _ if self.repeats > MAX_REPEATS => return Ok(false),
                    _ if self.keys.len() > 1 => Stage::Pressing(0),
                    _ if self.may_have_changed_mode(seen) => {
                        Stage::AwaitingRedraw(seen.styled.clone())
                    }
                    _ => return Ok(false),
                }
            }
            Stage::AwaitingRedraw(screen) => {
                timer.wait_for(seen.styled != *screen, RETURN_PATIENCE)?;
                if seen.styled == *screen {
                    return Ok(false);
                }
                Stage::Pressing(0)
            }
            Stage::AwaitingReturnedPrompt => {
                let timeline = seen.transcript.as_ref();
                let is_unanswered = timeline.is_some_and(|it| it.last_content == it.last_request);
                let may_return = is_unanswered || self.has_draft_appeared(seen);
                let longer = if may_return { RETURN_PATIENCE } else { Duration::ZERO };
                let has_returned = self.has_prompt_returned(seen);
                timer.wait_for(has_returned, REDRAW_PATIENCE + longer)?;
                if !has_returned {
                    return Ok(true);
                }
                Stage::Clearing(Box::new(ClearDraft::found_in(seen)))
            }
            Stage::Clearing(draft) => return draft.next(seen, timer).map(|()| true),
        };
        timer.enter(&mut self.stage, next)
    }
}

impl Interrupt {
    fn begin(&mut self, seen: &Snapshot) -> Progress<bool> {
        is_in_turn(seen).map_err(Failure::not_typed)?;
        self.keys = seen.rules().keys.interrupt.clone();
        let Some(&first) = self.keys.first() else {
            return Err(Failure::not_typed("no key is known that interrupts this agent").into());
        };
        seen.bindings.interrupt.clone().map_err(Failure::not_typed)?;
        self.before = seen.clone();
        // In vim's insert mode, the first Escape only leaves that mode.
        let (key, stage) = match is_in_insert_mode(seen) {
            true => (Key::Escape, Stage::LeavingInsertMode),
            false => (first, Stage::Pressing(1)),
        };
        self.stage = stage;
        act(Action::PressAndHoldQueue(key))
    }

    /// Is ready once all the keys have been pressed, or the turn has ended without the rest.
    fn press_next(&mut self, pressed: usize, seen: &Snapshot, timer: &Timer) -> Progress<()> {
        let Some(&key) = self.keys.get(pressed) else { return Ok(()) };
        let (before, typing) = (&self.before, &seen.rules().typing);
        if self.repeats == 0 {
            timer.pause(typing.between_keys)?;
        } else if pressed > 0 {
            // A busy agent reads keys that follow each other closely as one other key. So each key of
            // a repeat waits until the agent asks for it.
            let hints = |snapshot: &Snapshot| snapshot.styled.matches(&typing.again_hint).count();
            timer.wait_for(hints(seen) > hints(before), BETWEEN_SLOW_KEYS)?;
        }
        let is_same_turn = self.repeats == 0 || seen.session.request == before.session.request;
        if is_in_turn(seen).is_err() || seen.agent != before.agent || !is_same_turn {
            return Ok(());
        }
        self.stage = Stage::Pressing(pressed + 1);
        act(Action::TryPress(key))
    }

    fn may_have_changed_mode(&self, seen: &Snapshot) -> bool {
        // Work that follows an interrupted turn, such as a prompt that was waiting, must go on.
        let timelines = self.before.transcript.as_ref().zip(seen.transcript.as_ref());
        timelines.is_some_and(|(old, new)| new.in_turn && new.last_request == old.last_request)
            && seen.rules().has_vim_modes()
    }

    fn has_draft_appeared(&self, seen: &Snapshot) -> bool {
        self.before.input == Input::Empty && matches!(seen.input, Input::Draft(_))
    }

    /// An agent that has yet to say a word may put the prompt back into its input box, where it would
    /// keep the next one out. A draft that the user had before the interrupt is left alone.
    fn has_prompt_returned(&self, seen: &Snapshot) -> bool {
        let request = letters(self.before.session.request.as_deref().unwrap_or_default());
        match &seen.input {
            Input::Draft(draft) if self.before.input == Input::Empty => {
                // The transcript may have recorded the prompt only after the interrupt began.
                let late = seen.session.request.as_deref().map(letters);
                seen.rules().typing.is_placeholder(draft)
                    || request.contains(&letters(draft))
                    || late == Some(letters(draft))
            }
            // The box was hidden or had text, so only the whole prompt is known not to be the user's.
            Input::Draft(draft) => !request.is_empty() && letters(draft) == request,
            Input::Absent | Input::Empty | Input::Unknown => false,
        }
    }
}

fn is_in_insert_mode(seen: &Snapshot) -> bool {
    seen.session.status == Status::Working && seen.rules().shows_insert_mode(&seen.styled)
}

fn is_in_turn(seen: &Snapshot) -> Result<(), &'static str> {
    seen.reaches_pane()?;
    has_turn(seen)
}

pub(crate) fn has_turn(seen: &Snapshot) -> Result<(), &'static str> {
    match (seen.session.status, &seen.session.ask) {
        _ if seen.agent.is_none() => Err("no agent runs there"),
        // The same key at a start-up dialog would exit the agent.
        (Status::Waiting, Some(ask)) if ask.kind == AskKind::Dialog => {
            Err("a menu is open, and no turn; cancel it instead")
        }
        (Status::Working | Status::Waiting, _) => Ok(()),
        (Status::Idle, _) => Err("it is idle, so there is no turn to interrupt"),
        (Status::Unknown, _) => Err("its agent's status is unknown"),
    }
}
