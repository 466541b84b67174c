//! Pressing the keys that choose a dialog's options or close it, and checking that they counted.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{Ask, AskKind};
use holdfast_wire::key::Key;

use crate::dialog_keys::DialogKeys;
use crate::race::{self, Doubt};
use crate::snapshot::Snapshot;
use crate::step::{
    Action, CONFIRM_PATIENCE, KEY_PATIENCE, Progress, RowsWanted, Sequence, Timer, act,
};

/// How long a key that came too late may take to show in the input box.
const STRAY_KEY_PATIENCE: Duration = Duration::from_millis(500);
const UNPROVED: &str = "the dialog has gone, but the agent shows no refusal, so it is not known \
                        whether it was answered elsewhere first";

/// Its outcome is whether the dialog went.
pub struct Pick {
    pub before: Snapshot,
    ask: Ask,
    /// The options that `keys` choose. There are none if they close the dialog.
    places: Vec<usize>,
    keys: Vec<Key>,
    stage: Stage,
}

enum Stage {
    Pressing(DialogKeys),
    CheckingRace,
    /// Backspace has been pressed in a box that showed this, to take back a key that came too late.
    TakingBack(Input, Result<bool, Failure>),
}

impl Pick {
    pub fn options(seen: &Snapshot, ask: &Ask, places: Vec<usize>) -> Result<Pick, Failure> {
        let keys = seen.controls.as_ref().and_then(|it| it.choose(&seen.styled, ask, &places));
        let keys = keys.ok_or(Failure::not_typed("its dialog is not on the screen as expected"))?;
        let stage = Stage::Pressing(DialogKeys::new(&keys));
        Ok(Pick { before: seen.clone(), ask: ask.clone(), places, keys, stage })
    }

    pub fn cancel(seen: &Snapshot, ask: &Ask) -> Result<Pick, Failure> {
        let keys = seen.rules().keys.cancel.clone();
        let mut pressing = DialogKeys::new(&keys);
        let Some((&key, last)) = keys.last().zip(pressing.rest.back_mut()) else {
            return Err(Failure::not_typed("no key is known that closes this agent's dialogs"));
        };
        if ask.kind != AskKind::Dialog {
            *last = Action::PressAndHoldQueue(key);
        }
        let (before, ask) = (seen.clone(), ask.clone());
        Ok(Pick { before, ask, places: Vec::new(), keys, stage: Stage::Pressing(pressing) })
    }

    /// Whether the keys so far have done what they should, so that the `rest` may follow.
    fn is_on_course(&self, seen: &Snapshot, rest: &[Key]) -> Result<(), &'static str> {
        seen.asking(&self.ask.id)?;
        if self.places.is_empty() {
            return Ok(());
        }
        let needed =
            seen.controls.as_ref().and_then(|it| it.choose(&seen.styled, &self.ask, &self.places));
        let needs = |keys: &[Key]| needed.as_deref() == Some(keys);
        // Enter takes whichever option the cursor is on. Keys that a rule fixes stay the same
        // wherever that is.
        let has_moved = needs(rest) || needs(&self.keys) && seen.styled != self.before.styled;
        if matches!(self.keys.first(), Some(Key::Up | Key::Down)) && !has_moved {
            return Err("its cursor is not where it was moved to");
        }
        // The last Enter of a list of boxes is pressed on a button, away from the boxes.
        let is_ticked = !self.ask.multiple || rest == [Key::Enter] || needs(rest);
        is_ticked.then_some(()).ok_or("its boxes are not ticked as chosen")
    }

    /// Fails if the dialog went because somebody else answered it first.
    fn check_race(&mut self, seen: &Snapshot, timer: &Timer) -> Progress<bool> {
        // An answer may end the agent, or start another conversation.
        if !seen.is_same_conversation(&self.before) {
            return Ok(true);
        }
        let typed = if let Some(&Key::Char(typed)) = self.keys.last() { Some(typed) } else { None };
        let draft = if let Input::Draft(draft) = &seen.input { draft.trim() } else { "" };
        let ends_with_our_key = typed.is_some_and(|key| draft.ends_with(key));
        let is_stray = ends_with_our_key && draft.chars().count() == 1;
        let doubt = race::doubt(seen, &self.before, &self.ask, &self.places, is_stray);
        let is_unproved = matches!(doubt, Some(Doubt::Unproved));
        timer.wait_for(false, if is_unproved { CONFIRM_PATIENCE } else { STRAY_KEY_PATIENCE })?;
        let outcome = match doubt {
            None => Ok(true),
            Some(Doubt::Lost(how)) => Err(format!("that ask was answered elsewhere first, {how}")),
            Some(Doubt::Unproved) => Err(UNPROVED.to_owned()),
        };
        let outcome = outcome.map_err(Failure::failed);
        // In an empty box, Backspace deletes nothing unless our key is hidden there.
        let may_hide_key =
            typed.is_some() && seen.input == Input::Empty && seen.rules().hides_late_key();
        // A box that shows our key takes keys, even if the status is behind or another dialog waits.
        let shows_key = ends_with_our_key && outcome.is_err() && seen.reaches_pane().is_ok();
        if !(shows_key || may_hide_key && seen.is_same_place(&self.before)) {
            return Ok(outcome?);
        }
        self.stage = Stage::TakingBack(seen.input.clone(), outcome);
        act(Action::TryPress(Key::Backspace))
    }
}

impl Sequence for Pick {
    type Outcome = bool;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<bool> {
        let left = if let Stage::Pressing(keys) = &self.stage { keys.rest.len() } else { 0 };
        let allowed =
            (left > 0).then(|| self.is_on_course(seen, &self.keys[self.keys.len() - left..]));
        match &mut self.stage {
            Stage::Pressing(keys) => {
                keys.next(seen, timer, allowed.unwrap_or(Ok(())))?;
                timer.wait_for(!seen.has_ask(&self.ask.id), CONFIRM_PATIENCE)?;
                if seen.has_ask(&self.ask.id) {
                    return Ok(false);
                }
                self.stage = Stage::CheckingRace;
                act(Action::ReadRows(RowsWanted::Around(
                    self.before.transcript.clone().unwrap_or_default(),
                )))
            }
            Stage::CheckingRace => self.check_race(seen, timer),
            Stage::TakingBack(shown, outcome) => {
                timer.wait_for(*shown == Input::Empty || seen.input != *shown, KEY_PATIENCE)?;
                Ok(outcome.clone()?)
            }
        }
    }
}
