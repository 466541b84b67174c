//! Typing a prompt, and finding out what became of one whose typing was cut off.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::native::{Command, Outcome, Picture};
use holdfast_board::queue::{Attempt, Mode, Report, Route};
use holdfast_protocol::Failure;
use holdfast_protocol::image::pasted_mark;
use holdfast_protocol::session::Status;
use holdfast_protocol::steering::Delivery;

use crate::snapshot::Snapshot;
use crate::step::{
    Action, CONFIRM_PATIENCE, KEY_PATIENCE, Progress, REDRAW_PATIENCE, RowsWanted, Sequence, Timer,
    act,
};
use crate::submission::Submission;

/// An Enter that was pressed just before a crash has been read by then.
const ENTER_READ_BY: Duration = Duration::from_secs(1);

/// One attempt at a prompt. A failure that is not marked `NotTyped` means that it was cut off.
pub struct Prompt {
    attempt: Attempt,
    /// The id of the order with which a link is to put the text into the box, in place of a paste.
    fill: Option<String>,
    /// The paths of the pictures that are pasted before the text, each alone.
    paths: Vec<String>,
    stage: Stage,
}

enum Stage {
    Checking,
    Permitted,
    /// This many pictures have been pasted.
    Attaching(Box<Snapshot>, usize),
    Filling(Box<Snapshot>),
    Submitting(Box<Submission>),
    /// Looking for a prompt that was cut off, in the transcript and in the input box.
    Searching,
    /// The same, after Enter was tried on the text in the box.
    SearchingAgain,
}

impl Prompt {
    pub fn new(attempt: &Attempt) -> Prompt {
        Prompt { attempt: attempt.clone(), fill: None, paths: Vec::new(), stage: Stage::Checking }
    }

    /// The box and the transcript then have a mark for each picture before the text.
    pub(crate) fn after_pasting(mut self, pictures: &[Picture]) -> Prompt {
        self.attempt.text.insert_str(0, &marks(pictures.len()));
        self.paths = pictures.iter().map(|it| format!("\"{}\"", it.path.display())).collect();
        self
    }

    pub(crate) fn filled_by(self, order: String) -> Prompt {
        Prompt { fill: Some(order), ..self }
    }

    /// Whether the box holds the text from an earlier try, so that only Enter is missing.
    pub(crate) fn is_in_box(&self, seen: &Snapshot) -> bool {
        let Attempt { was_retried, was_pasted, text, .. } = &self.attempt;
        *was_retried && seen.has_draft(text) || *was_pasted && seen.has_folded_draft(text)
    }

    pub(crate) fn check(&self, seen: &Snapshot) -> Result<(), Failure> {
        let Attempt { target, mid_turn, raw, .. } = &self.attempt;
        if !seen.is_of(target) {
            return Err(Failure::not_typed("its conversation is not the one on the screen"));
        }
        let input = if self.is_in_box(seen) { Input::Empty } else { seen.input.clone() };
        Snapshot { input, ..seen.clone() }.allows_paste(*mid_turn, *raw)
    }

    fn submitting(&self, before: &Snapshot) -> Stage {
        Stage::Submitting(Box::new(Submission::new(&self.attempt.text, before)))
    }

    fn search(&mut self, may_submit: bool, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        let Attempt { target, text, .. } = &self.attempt;
        if seen.is_of(target) && seen.has_receipt(text) {
            return Ok(Report::Typed(Delivery::Delivered));
        }
        seen.reaches_pane().map_err(Failure::not_typed)?;
        let is_in_box = seen.is_of(target) && seen.has_draft(text);
        if may_submit && is_in_box && timer.has_passed(ENTER_READ_BY) {
            let submitting = self.submitting(seen);
            return timer.enter(&mut self.stage, submitting);
        }
        timer.wait_for(!may_submit, CONFIRM_PATIENCE)?;
        Ok(Report::Uncertain(String::from(match seen.input {
            Input::Draft(_) => "typing was cut off, and a draft is in the input box",
            _ => "typing was cut off, and no transcript has recorded it",
        })))
    }
}

/// What the input box shows once this many pictures have been pasted.
fn marks(count: usize) -> String {
    (1..=count).map(pasted_mark).collect()
}

impl Sequence for Prompt {
    type Outcome = Report;

    fn has_caller(&self) -> bool {
        self.attempt.mode != Mode::Durable
    }

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        match &mut self.stage {
            Stage::Checking if let Some(position) = self.attempt.look_from => {
                self.stage = Stage::Searching;
                act(Action::ReadRows(RowsWanted::RequestsAfter(position)))
            }
            Stage::Checking => {
                // A prompt that was just submitted stays in the box until the next redraw, and a
                // screen that is half drawn has no box.
                let is_drawn = match seen.input {
                    Input::Draft(_) => false,
                    Input::Absent => seen.agent.is_none() || seen.session.status == Status::Waiting,
                    Input::Empty | Input::Unknown => true,
                };
                timer.wait_for(is_drawn, REDRAW_PATIENCE)?;
                let is_clear = self.attempt.mid_turn || !seen.disagrees_about_turn();
                timer.wait_for(is_clear, KEY_PATIENCE)?;
                self.check(seen)?;
                self.stage = Stage::Permitted;
                let position = seen.transcript.as_ref().map_or(0, |it| it.end.offset);
                act(Action::AskPermit(position, Route::Keys))
            }
            Stage::Permitted => {
                self.check(seen)?;
                self.stage = self.submitting(seen);
                if self.is_in_box(seen) {
                    return self.next(seen, timer);
                }
                if let Some(first) = self.paths.first() {
                    self.stage = Stage::Attaching(Box::new(seen.clone()), 1);
                    return act(Action::Paste(first.clone()));
                }
                let text = self.attempt.text.clone();
                let Some(order) = self.fill.take() else { return act(Action::Paste(text)) };
                self.stage = Stage::Filling(Box::new(seen.clone()));
                act(Action::Order(order, Command::Fill { text }))
            }
            Stage::Attaching(before, count) => {
                let marks = marks(*count);
                let is_attached = seen.has_draft(&marks) && seen.allows_enter(before, &marks);
                timer.wait_for(is_attached, CONFIRM_PATIENCE)?;
                if !is_attached {
                    return Ok(Report::Typed(Delivery::LeftInDraft));
                }
                if let Some(next) = self.paths.get(*count) {
                    *count += 1;
                    return act(Action::Paste(next.clone()));
                }
                let (before, text) = (before.clone(), self.attempt.text[marks.len()..].to_owned());
                self.stage = self.submitting(&before);
                act(Action::Paste(text))
            }
            Stage::Filling(before) => {
                timer.wait_for(seen.outcome != Outcome::Pending, CONFIRM_PATIENCE)?;
                // A plugin that is loaded anew forgets the order, and then only the screen can tell.
                let is_lost =
                    matches!(seen.outcome, Outcome::Unknown { .. }) && seen.input == Input::Empty;
                timer.wait_for(!is_lost, KEY_PATIENCE)?;
                self.stage = match seen.outcome {
                    Outcome::Refused { .. } => Stage::Permitted,
                    _ if is_lost => Stage::Permitted,
                    _ => {
                        Stage::Submitting(Box::new(Submission::filled(&self.attempt.text, before)))
                    }
                };
                self.next(seen, timer)
            }
            Stage::Submitting(submission) => match submission.next(seen, timer)? {
                Delivery::Unconfirmed | Delivery::LeftInDraft
                    if self.attempt.look_from.is_some() =>
                {
                    timer.enter(&mut self.stage, Stage::SearchingAgain)
                }
                delivery => Ok(Report::Typed(delivery)),
            },
            Stage::Searching => self.search(true, seen, timer),
            Stage::SearchingAgain => self.search(false, seen, timer),
        }
    }
}
