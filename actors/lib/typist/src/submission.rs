//! Pressing Enter on a text that has been pasted, and learning whether the agent took it.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::prompt::{is_command, may_be_command};
use holdfast_protocol::session::Status;
use holdfast_protocol::steering::Delivery;

use crate::evidence::has_gained_a_line;
use crate::snapshot::Snapshot;
use crate::step::{
    Action, CONFIRM_PATIENCE, PASTE_PATIENCE, Progress, REDRAW_PATIENCE, Timer, act,
};

/// A very busy agent takes Enter for a line break. Only that sign, that the key has been read,
/// allows another: one that is merely unread could be followed by a dialog.
const MAX_ENTERS: u64 = 4;
/// How long a paste may take to show. Some agents read no input for seconds after a turn.
const SHOW_PATIENCE: Duration = Duration::from_secs(14);
/// How long the screen is watched after a command, or in a program with no known input box. Neither
/// need show anything.
const ECHO_PATIENCE: Duration = Duration::from_secs(2);

pub struct Submission {
    text: String,
    /// The session before the paste, and when Enter was last pressed.
    before: Snapshot,
    entered: Snapshot,
    enters: u64,
    /// Whether an idle agent has been seen at work since Enter.
    has_worked: bool,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Pasted,
    Filled,
    Shown,
    Entered,
    LeftTheBox,
}

impl Submission {
    pub fn new(text: &str, before: &Snapshot) -> Submission {
        let (text, before, entered) = (text.to_owned(), before.clone(), Snapshot::default());
        Submission { text, before, entered, enters: 0, has_worked: false, stage: Stage::Pasted }
    }

    /// The same for a text that a link has put into the box. No agent takes an Enter for part of that.
    pub fn filled(text: &str, before: &Snapshot) -> Submission {
        Submission { stage: Stage::Filled, ..Submission::new(text, before) }
    }

    pub fn next(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Delivery> {
        match self.stage {
            Stage::Pasted | Stage::Filled | Stage::Shown => self.press_enter(seen, timer),
            Stage::Entered | Stage::LeftTheBox => self.watch(seen, timer),
        }
    }

    fn press_enter(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Delivery> {
        let (before, text) = (&self.before, &self.text);
        // An agent that is still starting needs more than a moment before the next Enter.
        let (pause, patience) = match (self.stage, self.enters) {
            (Stage::Shown, _) => (before.rules().typing.after_paste, PASTE_PATIENCE),
            (_, 0) => (Duration::ZERO, SHOW_PATIENCE),
            (_, enters) => (Duration::from_secs(enters), PASTE_PATIENCE),
        };
        timer.pause(pause)?;
        let is_safe = seen.allows_enter(before, text) || seen.shows_in_misread_box(before, text);
        // Anything but a dialog may pass, as when an agent runs a program in its foreground.
        timer.wait_for(is_safe || seen.session.status == Status::Waiting, pause + patience)?;
        match &before.bindings.submit {
            Ok(_) if is_safe && self.stage == Stage::Pasted => {
                timer.enter(&mut self.stage, Stage::Shown)
            }
            Ok(keys) if is_safe && !timer.is_over() => {
                (self.stage, self.entered) = (Stage::Entered, seen.clone());
                self.enters += 1;
                act(Action::Press(keys.clone()))
            }
            _ => Ok(self.unproved()),
        }
    }

    fn watch(&mut self, seen: &Snapshot, timer: &mut Timer) -> Progress<Delivery> {
        let (before, text) = (&self.before, &self.text);
        if before.agent.is_none() {
            return Ok(Delivery::Unchecked);
        }
        // A menu may follow the empty box, and the next prompt must not be pasted into that menu.
        let has_rested = self.stage == Stage::LeftTheBox && timer.has_passed(REDRAW_PATIENCE);
        // Some agents show a prompt seconds before its turn, and whoever waits for that turn's end
        // must not find them idle. Only a turn that passed between two snapshots is waited out.
        let may_yet_start = before.rules().starts_quietly
            && seen.session.status == Status::Idle
            && !(timer.has_passed(SHOW_PATIENCE) || timer.is_over());
        // Aider has no input box while it works, but neither has a screen that is half drawn.
        let is_working = seen.session.status == Status::Working && seen.agent == before.agent;
        self.has_worked |= is_working && before.session.status == Status::Idle;
        let has_left_for_good = is_working && has_rested && self.entered.has_draft(text);
        let is_taken = self.has_worked && (has_left_for_good || seen.input == Input::Empty)
            || !may_yet_start && seen.shows_taken(before, text);
        let has_ended = seen.shows_command_ended(before, text);
        let has_run = may_be_command(text) && seen.shows_command_ran(before, text, has_rested);
        // A conversation that was verified after the paste brings its earlier prompts with it.
        if seen.has_recorded(&self.entered, text)
            || seen.shows_menu_of(before, text)
            || has_ended.unwrap_or(has_run || !self.expects_record() && is_taken)
        {
            return Ok(Delivery::Delivered);
        }
        // Without a rule for its input box, nothing shows that the text is still in it.
        let is_in_box = before.input != Input::Unknown && seen.allows_enter(before, text);
        if is_in_box && has_gained_a_line(&self.entered.styled, &seen.styled) {
            if self.enters == MAX_ENTERS {
                return Ok(Delivery::LeftInDraft);
            }
            return timer.enter(&mut self.stage, Stage::Pasted);
        }
        if !is_in_box && self.stage == Stage::Entered {
            return timer.enter(&mut self.stage, Stage::LeftTheBox);
        }
        // A record follows soon once the text has left the box. On a loaded machine an agent takes
        // many seconds to read its first prompt, or to echo it.
        let patience = match self.stage {
            _ if has_ended.is_some() => Duration::MAX,
            Stage::LeftTheBox if self.expects_record() => CONFIRM_PATIENCE,
            _ if !is_in_box && (may_be_command(text) || before.input == Input::Unknown) => {
                ECHO_PATIENCE
            }
            _ => Duration::MAX,
        };
        timer.wait_for(false, patience)?;
        Ok(if is_in_box { Delivery::LeftInDraft } else { self.unproved() })
    }

    fn expects_record(&self) -> bool {
        self.before.transcript.is_some() && !is_command(&self.text)
    }

    fn unproved(&self) -> Delivery {
        match self.enters {
            0 => Delivery::LeftInDraft,
            _ if self.expects_record() => Delivery::Unconfirmed,
            _ => Delivery::Unchecked,
        }
    }
}
