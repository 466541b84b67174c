//! A prompt by whichever route is as good as typing it.

use std::time::Duration;

use holdfast_agents::builtin;
use holdfast_agents::native::{Command, EmptyBox, Outcome, Picture, Pictures};
use holdfast_agents::prompt::{is_command, naming_pictures};
use holdfast_board::queue::{Attempt, Mode, Report, Route};
use holdfast_protocol::image::id_of_copy;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, Obstacle};

use crate::prompt::Prompt;
use crate::snapshot::{LinkView, Snapshot};
use crate::step::{
    Action, CONFIRM_PATIENCE, KEY_PATIENCE, Progress, REDRAW_PATIENCE, RowsWanted, Sequence, Timer,
    act,
};

/// A longer text is pasted, which an agent folds into a placeholder that fits its box.
const MAX_FILLED_BYTES: usize = 1000;

/// How the messages of a link say that a prompt was refused because a turn is running.
const WORKING: &str = "it is working";

/// A link's refusal of a prompt, with its obstacle if it has one.
fn refusal(reason: &str) -> Failure {
    match reason {
        WORKING => Failure::refused(Obstacle::Working),
        _ => Failure::not_typed(reason),
    }
}

pub struct LinkedPrompt {
    attempt: Attempt,
    pictures: Vec<Picture>,
    order: String,
    stage: Stage,
}

enum Stage {
    Choosing,
    Keys(Box<Prompt>),
    /// It is on record that the order goes to this instance of the link.
    Permitted(String),
    /// These two have the session as it was before the order.
    Ordered(Box<Snapshot>),
    Taken(Box<Snapshot>),
    /// The link takes no prompt for now, and has refused this one, each for this reason.
    Unavailable(String),
    Refused(String),
    /// Looking for a prompt whose order was cut off.
    Searching,
    Withdrawing,
}

impl LinkedPrompt {
    /// `order` is an id that no other order has had.
    pub fn new(attempt: &Attempt, pictures: Vec<Picture>, order: String) -> LinkedPrompt {
        LinkedPrompt { attempt: attempt.clone(), pictures, order, stage: Stage::Choosing }
    }

    fn keys(&self, seen: &Snapshot) -> Prompt {
        let interface =
            seen.session.agent.as_ref().and_then(|agent| builtin::interface(&agent.kind));
        let how = interface.map_or(Pictures::Named, |interface| interface.pictures);
        let text = naming_pictures(&self.attempt.text, &self.pictures, how);
        let is_pasted = how == Pictures::Pasted && !is_command(&text);
        let keys = Prompt::new(&Attempt { text, ..self.attempt.clone() });
        if is_pasted { keys.after_pasting(&self.pictures) } else { keys }
    }

    fn hand_over(&mut self, keys: Prompt, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        seen.has_pane()?;
        self.stage = Stage::Keys(Box::new(keys));
        self.next(seen, timer)
    }

    /// What keeps a prompt from the agent by any route.
    fn check(&self, seen: &Snapshot) -> Result<(), Failure> {
        if !seen.is_of(&self.attempt.target) {
            return Err(Failure::not_typed("its conversation is not the one on the screen"));
        }
        let of_agent = Obstacle::of_agent(seen.session.status, &seen.session.jobs);
        let obstacle = match seen.agent {
            _ if seen.session.stale => Some(Obstacle::Stale),
            None => Some(Obstacle::NoAgent),
            Some(_) => of_agent.filter(|it| !(self.attempt.mid_turn && it.is_only_busy())),
        };
        obstacle.map_or(Ok(()), |obstacle| Err(Failure::refused(obstacle)))
    }

    fn choose(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        let (keys, text) = (self.keys(seen), &self.attempt.text);
        // No link runs a shell command, and a text that is in the box must not be sent beside it.
        let needs_keys = text.trim_start().starts_with('!') || keys.is_in_box(seen);
        let Some(link) = seen.link.as_ref().filter(|_| !needs_keys) else {
            return self.hand_over(keys, seen, timer);
        };
        self.check(seen)?;
        let is_box_empty = !seen.has_no_pane && keys.check(seen).is_ok();
        match (link.interface.empty_box, &link.refusal) {
            _ if is_box_empty && is_command(text) => self.hand_over(keys, seen, timer),
            (EmptyBox::Fill, _) if is_box_empty && text.len() <= MAX_FILLED_BYTES => {
                self.hand_over(keys.filled_by(self.order.clone()), seen, timer)
            }
            (EmptyBox::Fill | EmptyBox::Keys, _) if is_box_empty => {
                self.hand_over(keys, seen, timer)
            }
            (_, Some(why)) => timer.enter(&mut self.stage, Stage::Unavailable(why.clone())),
            (_, None) => {
                let (instance, order) = (link.instance.clone(), self.order.clone());
                self.stage = Stage::Permitted(instance.clone());
                let position = seen.transcript.as_ref().map_or(0, |it| it.end.offset);
                act(Action::AskPermit(position, Route::Native { instance, order }))
            }
        }
    }

    fn command(&self, link: &LinkView, seen: &Snapshot) -> Command {
        let takes_none = link.interface.pictures == Pictures::Named;
        // The service's own copies are always named, so that the conversation can show them later.
        let mut named = self.pictures.clone();
        named.retain(|picture| takes_none || id_of_copy(&picture.path).is_some());
        let text = naming_pictures(&self.attempt.text, &named, Pictures::Named);
        let images = if takes_none { Vec::new() } else { self.pictures.clone() };
        let conversation = seen.session.identity.conversation.clone();
        Command::Prompt { conversation, text, images, mid_turn: self.attempt.mid_turn }
    }

    /// The transcript is the receipt. Failing that, the link that had the order knows what became of it.
    fn search(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        if seen.is_of(&self.attempt.target) && seen.has_receipt(&self.attempt.text) {
            return Ok(Report::Typed(Delivery::Delivered));
        }
        match (&self.stage, &self.attempt.route, &seen.outcome) {
            (Stage::Searching, Route::Native { instance, order }, _)
                if seen.link.as_ref().is_some_and(|link| link.instance == *instance) =>
            {
                self.stage = Stage::Withdrawing;
                return act(Action::Order(order.clone(), Command::Withdraw));
            }
            (Stage::Withdrawing, _, Outcome::Done { .. }) => {
                return Ok(Report::Typed(Delivery::Delivered));
            }
            (Stage::Withdrawing, _, Outcome::Refused { .. }) => return Ok(Report::Withdrawn),
            (Stage::Withdrawing, _, Outcome::Pending) => {
                timer.wait_for(false, CONFIRM_PATIENCE)?;
                return Err(Failure::not_typed("its agent has yet to take it").into());
            }
            _ => timer.wait_for(false, CONFIRM_PATIENCE)?,
        }
        Ok(Report::Uncertain("sending was cut off, and no transcript has recorded it".to_owned()))
    }
}

impl Sequence for LinkedPrompt {
    type Outcome = Report;

    fn has_caller(&self) -> bool {
        self.attempt.mode != Mode::Durable
    }

    fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Report> {
        let text = &self.attempt.text;
        let has_exited =
            |before: &Snapshot| before.rules().is_exit_command(text).then(|| seen.agent.is_none());
        match &mut self.stage {
            Stage::Choosing => match (self.attempt.look_from, &self.attempt.route) {
                (None, _) => self.choose(seen, timer),
                (Some(_), Route::Keys) => self.hand_over(self.keys(seen), seen, timer),
                (Some(position), Route::Native { .. }) => {
                    self.stage = Stage::Searching;
                    act(Action::ReadRows(RowsWanted::RequestsAfter(position)))
                }
            },
            Stage::Keys(keys) => keys.next(seen, timer),
            Stage::Permitted(instance) => {
                let link = seen.link.as_ref().filter(|link| link.instance == *instance);
                self.check(seen)?;
                let link = link.ok_or_else(|| Failure::refused(Obstacle::Stale))?;
                self.stage = Stage::Ordered(Box::new(seen.clone()));
                act(Action::Order(self.order.clone(), self.command(link, seen)))
            }
            Stage::Ordered(before) => match &seen.outcome {
                _ if has_exited(before) == Some(true) || seen.has_recorded(before, text) => {
                    Ok(Report::Typed(Delivery::Delivered))
                }
                Outcome::Done { .. } => {
                    let taken = Stage::Taken(before.clone());
                    timer.enter(&mut self.stage, taken)
                }
                Outcome::Refused { reason } => {
                    timer.enter(&mut self.stage, Stage::Refused(reason.clone()))
                }
                outcome => {
                    let is_pending = *outcome == Outcome::Pending;
                    timer.wait_for(
                        false,
                        if is_pending { Duration::MAX } else { CONFIRM_PATIENCE },
                    )?;
                    Ok(Report::Typed(Delivery::Unconfirmed))
                }
            },
            // Whoever waits for this turn's end must not find the row as it was before.
            Stage::Taken(before) => {
                let is_shown = seen.has_recorded(before, text) || self.attempt.mid_turn;
                let (is_over, patience) = match has_exited(before) {
                    Some(has_exited) => (has_exited, CONFIRM_PATIENCE),
                    None if is_command(text) => {
                        (!seen.is_same_conversation(before), REDRAW_PATIENCE)
                    }
                    None => (is_shown, KEY_PATIENCE),
                };
                timer.wait_for(is_over, patience)?;
                Ok(Report::Typed(Delivery::Delivered))
            }
            Stage::Unavailable(_) if seen.link.as_ref().is_some_and(|it| it.refusal.is_none()) => {
                self.choose(seen, timer)
            }
            Stage::Unavailable(why) | Stage::Refused(why) => {
                // The link may know of a turn that the row has yet to show.
                timer.pause(REDRAW_PATIENCE)?;
                let refusal = refusal(why);
                self.check(seen)?;
                let keys = self.keys(seen);
                seen.has_pane().map_err(|_| refusal)?;
                self.hand_over(keys, seen, timer)
            }
            Stage::Searching | Stage::Withdrawing => self.search(seen, timer),
        }
    }
}
