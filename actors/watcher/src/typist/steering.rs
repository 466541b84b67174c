//! Keys that are neither a prompt nor an answer: interrupting, clearing a draft, and named keys.

use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::prompt::letters;
use holdfast_agents::rules::Rules;
use holdfast_protocol::Failure;
use holdfast_protocol::session::{AskKind, Status};
use holdfast_wire::key::Key;
use tokio::time::sleep;

use super::guards::{Look, is_placeholder};
use super::keyboard::{
    CONFIRM_PATIENCE, KEY_PATIENCE, Keyboard, PASTE_PATIENCE, POLL_PERIOD, REDRAW_PATIENCE, halfway,
};

/// The most lines of a draft that are deleted.
const MAX_DRAFT_LINES: usize = 100;
/// Long enough for a busy agent to read a key, and short enough that it still waits for the next.
const BETWEEN_SLOW_KEYS: Duration = Duration::from_millis(700);
/// How much longer a busy agent may take to put an unanswered prompt back into its input box.
const RETURN_PATIENCE: Duration = Duration::from_millis(1500);
/// How often keys that did not interrupt are pressed again. A client waits for no more than that.
const MAX_REPEATS: usize = 2;

impl Look {
    fn is_in_insert_mode(&self) -> bool {
        self.session.status == Status::Working
            && self.rules().is_some_and(|rules| rules.shows_insert_mode(&self.styled))
    }

    fn needs_insert_mode(&self) -> bool {
        self.rules().is_some_and(|rules| rules.needs_insert_mode(&self.styled))
    }

    fn is_in_turn(&self) -> Result<(), &'static str> {
        self.reaches_pane()?;
        match (self.session.status, &self.session.ask) {
            _ if self.agent.is_none() => Err("no agent runs there"),
            // The same key at a start-up dialog would exit the agent.
            (Status::Waiting, Some(ask)) if ask.kind == AskKind::Dialog => {
                Err("a menu is open, and no turn; cancel it instead")
            }
            (Status::Working | Status::Waiting, _) => Ok(()),
            (Status::Idle, _) => Err("it is idle, so there is no turn to interrupt"),
            (Status::Unknown, _) => Err("its agent's status is unknown"),
        }
    }
}

impl Keyboard {
    pub async fn end_turn(&self) -> Result<bool, Failure> {
        let before = self.first_look(Duration::ZERO, |_| true).await?;
        before.is_in_turn().map_err(Failure::not_typed)?;
        let keys = before.controls.as_ref().map_or(&[][..], |all| &all.keys().interrupt);
        let Some((first, rest)) = keys.split_first() else {
            return Err(Failure::not_typed("no key is known that interrupts this agent"));
        };
        if let Some((rules, agent)) = before.rules().zip(before.agent) {
            rules.check_interrupt_key(agent).map_err(Failure::not_typed)?;
        }
        // In vim's insert mode, the first Escape only leaves that mode.
        let (first, following) =
            if before.is_in_insert_mode() { (Key::Escape, keys) } else { (*first, rest) };
        self.begin_with(&[first], Look::is_in_turn).await?;
        self.hold_queue().await;
        if before.is_in_insert_mode() {
            self.look_until(KEY_PATIENCE, |look| !look.is_in_insert_mode()).await?;
        }
        // The first key may be enough, as at a dialog.
        let _ = self.go_on_with(following, Look::is_in_turn).await;
        let has_ended = |look: &Look| look.session.status == Status::Idle;
        let mut after = self.look_until(CONFIRM_PATIENCE, has_ended).await?;
        for _ in 0..MAX_REPEATS {
            if has_ended(&after)
                || rest.is_empty() && !self.may_have_changed_mode(&before, &after).await?
            {
                break;
            }
            self.repeat_slowly(keys, &before).await;
            after = self.look_until(CONFIRM_PATIENCE, has_ended).await?;
        }
        let confirmed = has_ended(&after);
        if confirmed {
            self.clear_returned_prompt(&before).await?;
        }
        Ok(confirmed)
    }

    /// Whether the interrupt key may only have changed a vim mode that the screen does not name. An
    /// agent that still draws has read the key, so another will not be read together with it.
    async fn may_have_changed_mode(&self, before: &Look, after: &Look) -> Result<bool, Failure> {
        // Work that follows an interrupted turn, such as a prompt that was waiting, must go on.
        let timelines = before.transcript.as_ref().zip(after.transcript.as_ref());
        let is_same_turn =
            timelines.is_some_and(|(old, new)| new.in_turn && new.last_request == old.last_request);
        if !is_same_turn || !after.rules().is_some_and(Rules::has_vim_modes) {
            return Ok(false);
        }
        let has_drawn = |look: &Look| look.styled != after.styled;
        Ok(has_drawn(&self.look_until(RETURN_PATIENCE, has_drawn).await?))
    }

    /// An agent that has yet to say a word may put the prompt back into its input box, where it would
    /// keep the next one out. A draft that the user had `before` the interrupt is left alone.
    async fn clear_returned_prompt(&self, before: &Look) -> Result<(), Failure> {
        let request = letters(before.session.request.as_deref().unwrap_or_default());
        let has_returned = |look: &Look| match &look.input {
            Input::Draft(draft) if before.input == Input::Empty => {
                is_placeholder(draft) || request.contains(&letters(draft))
            }
            // The box was hidden or had text, so only the whole prompt is known not to be the user's.
            Input::Draft(draft) => !request.is_empty() && letters(draft) == request,
            _ => false,
        };
        let mut after = self.look_until(REDRAW_PATIENCE, has_returned).await?;
        let is_unanswered = |look: &Look| {
            look.transcript.as_ref().is_some_and(|all| all.last_content == all.last_request)
        };
        if is_unanswered(&after) {
            after = self.look_until(RETURN_PATIENCE, has_returned).await?;
        }
        if has_returned(&after) { self.delete_draft(&after).await } else { Ok(()) }
    }

    /// A busy agent reads keys that follow each other closely as one other key. This presses them
    /// again, each once the agent has asked for it, for as long as the turn of `before` lasts.
    async fn repeat_slowly(&self, keys: &[Key], before: &Look) {
        let is_same_turn = |look: &Look| {
            look.is_in_turn()?;
            let is_same =
                look.agent == before.agent && look.session.request == before.session.request;
            is_same.then_some(()).ok_or("another turn has begun")
        };
        // Such an agent shows a hint like "esc again to interrupt" when it has read the first key.
        let hints = |look: &Look| look.styled.matches("again").count();
        let has_read_key = |look: &Look| hints(look) > hints(before);
        for (place, &key) in keys.iter().enumerate() {
            let patience = if place == 0 { Duration::ZERO } else { BETWEEN_SLOW_KEYS };
            let look = self.look_until(patience, has_read_key).await;
            let is_allowed = look.is_ok_and(|look| is_same_turn(&look).is_ok());
            if !is_allowed || self.pane.press(key).await.is_err() {
                return;
            }
        }
    }

    pub async fn empty_box(&self) -> Result<(), Failure> {
        let before = self.first_look(REDRAW_PATIENCE, |look| look.input != Input::Absent).await?;
        before.reaches_pane().map_err(Failure::not_typed)?;
        if !matches!(before.input, Input::Draft(_)) || before.session.status == Status::Waiting {
            return Err(Failure::not_typed("no draft is in its input box"));
        }
        self.ticket.begin(self.pane.press(Key::Control('k'))).await?;
        self.delete_draft(&before).await
    }

    pub async fn delete_draft(&self, before: &Look) -> Result<(), Failure> {
        for _ in 0..MAX_DRAFT_LINES {
            let is_drawn = |look: &Look| look.is_same_place(before) && look.input != Input::Absent;
            let look = self.look_until(PASTE_PATIENCE, is_drawn).await?;
            match look.input {
                Input::Empty => return Ok(()),
                Input::Draft(_) if look.is_same_place(before) => {}
                _ => break,
            }
            if look.needs_insert_mode() {
                self.pane.press(Key::Char('i')).await?;
                self.look_until(KEY_PATIENCE, |look| !look.needs_insert_mode()).await?;
            }
            for key in [Key::Control('k'), Key::Control('u'), Key::Backspace] {
                self.pane.press(key).await?;
                sleep(POLL_PERIOD).await;
            }
        }
        Err(halfway("some of the draft may still be in the input box"))
    }

    pub async fn press_named(&self, keys: &[Key]) -> Result<(), Failure> {
        let before = self.first_look(Duration::ZERO, |_| true).await?;
        before.reaches_pane().map_err(Failure::not_typed)?;
        let is_same_program = |look: &Look| {
            look.reaches_pane()?;
            (look.agent == before.agent).then_some(()).ok_or("its agent has exited")
        };
        self.begin_with(keys, is_same_program).await
    }
}
