//! Answering in the user's own words: in a question's field, or as the instruction after a refusal.

use holdfast_agents::Input;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{Ask, Status};
use holdfast_protocol::steering::Delivery;

use crate::dialog_keys::{DialogKeys, LastKey};
use crate::pick::Pick;
use crate::snapshot::Snapshot;
use crate::step::{
    Action, CONFIRM_PATIENCE, PASTE_PATIENCE, Progress, Sequence, Timer, act, halfway,
};
use crate::submission::Submission;

pub struct Field {
    before: Snapshot,
    ask: Ask,
    words: String,
    /// The places of the boxes that are to be ticked, if the agent's boxes can be read.
    boxes: Option<Vec<usize>>,
    /// The keys that set the boxes and open the field and the paste that fills it, and then the keys that submit it.
    filling: DialogKeys,
    submitting: DialogKeys,
    stage: FieldStage,
}

enum FieldStage {
    Filling,
    Filled,
    Submitting,
}

impl Field {
    /// The answer is `words` and the boxes at `places`. Any other box that is ticked is cleared.
    pub fn new(
        seen: &Snapshot,
        ask: &Ask,
        places: Vec<usize>,
        words: String,
    ) -> Result<Field, Failure> {
        let ticking = seen.controls.as_ref().and_then(|it| it.tick(&seen.styled, ask, &places));
        if ticking.is_none() && !places.is_empty() {
            let why = "this agent cannot be given boxes and words together; send one or the other";
            return Err(Failure::not_typed(why));
        }
        let boxes = ticking.is_some().then_some(places);
        let keys = seen.controls.as_ref().and_then(|it| it.own_words(&seen.styled, ask));
        let keys = keys.ok_or(Failure::not_typed("this question has no empty field for words"))?;
        let opening = [ticking.unwrap_or_default(), keys.0].concat();
        let (mut filling, mut submitting) = (DialogKeys::new(&opening), DialogKeys::new(&keys.1));
        filling.rest.push_back(Action::Paste(words.clone()));
        submitting.last = LastKey::Unseen(seen.styled.clone());
        let (before, ask) = (seen.clone(), ask.clone());
        Ok(Field { before, ask, words, boxes, filling, submitting, stage: FieldStage::Filling })
    }

    fn are_boxes_as_chosen(&self, seen: &Snapshot) -> bool {
        let asked = self.before.session.ask.as_ref().unwrap_or(&self.ask);
        self.boxes.as_ref().is_none_or(|places| {
            let left = seen.controls.as_ref().and_then(|it| it.tick(&seen.styled, asked, places));
            left.is_some_and(|keys| keys.is_empty())
        })
    }
}

impl Sequence for Field {
    type Outcome = bool;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<bool> {
        // The words may look like options, and so change how the ask is read.
        let is_filled = seen.agent == self.before.agent
            && seen.session.status == Status::Waiting
            && seen.reaches_pane().is_ok()
            && seen.shows_pasted(&self.before, &self.words);
        match self.stage {
            FieldStage::Filling => {
                // With its field open, the same question may be read as another ask.
                let same = seen.session.ask.as_ref().filter(|ask| ask.text == self.ask.text);
                let is_asked = seen.reaches_pane().and(same.map(drop).ok_or("that ask has gone"));
                self.filling.next(seen, timer, is_asked)?;
                timer.wait_for(is_filled, PASTE_PATIENCE)?;
                self.ask = seen.session.ask.as_ref().unwrap_or(&self.ask).clone();
                timer.enter(&mut self.stage, FieldStage::Filled)
            }
            FieldStage::Filled => {
                timer.pause(seen.rules().typing.after_paste)?;
                if is_filled && !self.are_boxes_as_chosen(seen) {
                    return Err(halfway("its boxes are not ticked as chosen").into());
                }
                timer.enter(&mut self.stage, FieldStage::Submitting)
            }
            FieldStage::Submitting => {
                let why = "the words do not show in the question's field";
                self.submitting.next(seen, timer, is_filled.then_some(()).ok_or(why))?;
                timer.wait_for(!seen.has_ask(&self.ask.id), CONFIRM_PATIENCE)?;
                Ok(!seen.has_ask(&self.ask.id))
            }
        }
    }
}

/// Refuses a permission or a plan, and sends the words as a prompt once the input box is back.
pub struct Instruction {
    refusal: Pick,
    words: String,
    stage: InstructionStage,
}

enum InstructionStage {
    Refusing,
    AwaitingBox,
    Submitting(Box<Submission>),
}

impl Instruction {
    pub fn new(seen: &Snapshot, ask: &Ask, words: String) -> Result<Instruction, Failure> {
        seen.bindings.submit.as_ref().map_err(Failure::not_typed)?;
        Ok(Instruction {
            refusal: Pick::cancel(seen, ask)?,
            words,
            stage: InstructionStage::Refusing,
        })
    }
}

impl Sequence for Instruction {
    type Outcome = bool;

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<bool> {
        match &mut self.stage {
            InstructionStage::Refusing => {
                self.refusal.next(seen, timer)?;
                timer.enter(&mut self.stage, InstructionStage::AwaitingBox)
            }
            InstructionStage::AwaitingBox => {
                let is_same_place = seen.is_same_place(&self.refusal.before);
                let is_free = seen.session.status == Status::Idle && seen.input == Input::Empty;
                timer.wait_for(is_free && is_same_place, CONFIRM_PATIENCE)?;
                seen.allows_paste(true, false).map_err(|why| unsent(&why.message))?;
                is_same_place.then_some(()).ok_or(unsent("its conversation has changed"))?;
                self.stage =
                    InstructionStage::Submitting(Submission::new(&self.words, seen).into());
                act(Action::Paste(self.words.clone()))
            }
            InstructionStage::Submitting(submission) => match submission.next(seen, timer)? {
                Delivery::Delivered | Delivery::Unchecked => Ok(true),
                Delivery::LeftInDraft => Err(unsent("it is in the input box").into()),
                Delivery::Unconfirmed => Err(Failure::failed(UNRECORDED_INSTRUCTION).into()),
            },
        }
    }
}

pub(crate) const UNRECORDED_INSTRUCTION: &str =
    "the ask was refused, but the agent has not recorded the instruction";

pub(crate) fn unsent(why: &str) -> Failure {
    Failure::failed(format!("the ask was refused, but the instruction was not sent: {why}"))
}
