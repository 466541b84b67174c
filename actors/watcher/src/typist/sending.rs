//! Typing a prompt, and learning whether it arrived.

use std::time::{Duration, Instant};

use holdfast_agents::Input;
use holdfast_agents::prompt;
use holdfast_protocol::Failure;
use holdfast_protocol::session::Status;
use holdfast_protocol::steering::Delivery;
use holdfast_wire::key::Key;
use tokio::time::sleep;

use super::guards::{self, Look};
use super::keyboard::{AFTER_PASTE, CONFIRM_PATIENCE, Keyboard, PASTE_PATIENCE, POLL_PERIOD};

/// A very busy agent takes Enter for a line break. Only that sign, that the key has been read,
/// allows another: one that is merely unread could be followed by a dialog.
const MAX_ENTERS: u64 = 4;
/// How long the screen is watched after a command, or in a program with no known input box. Neither
/// need show anything.
const ECHO_PATIENCE: Duration = Duration::from_secs(2);

/// How long after the paste an agent may take a prompt. On a loaded machine its first one takes it
/// many seconds. This leaves time to answer before a client, or a link to this machine, gives up.
const TAKE_PATIENCE: Duration = Duration::from_secs(22);
/// How much of that time may pass before the paste shows. Some agents read no input for seconds
/// after a turn.
const SHOW_PATIENCE: Duration = Duration::from_secs(14);

impl Keyboard {
    /// The look that allows Enter, once the paste has shown and the agent has had time to take it.
    async fn ready_for_enter(&self, text: &str, before: &Look, patience: Duration) -> Option<Look> {
        // Anything but a dialog may pass, as when an agent runs a program in its foreground.
        let is_safe = |look: &Look| {
            look.allows_enter(before, text) || look.shows_in_misread_box(before, text)
        };
        let has_landed = |look: &Look| is_safe(look) || look.session.status == Status::Waiting;
        let safe_look = async |patience| {
            let look = self.look_until(patience, has_landed).await.ok()?;
            is_safe(&look).then_some(look)
        };
        safe_look(patience).await?;
        sleep(AFTER_PASTE).await;
        safe_look(PASTE_PATIENCE).await
    }

    async fn press_together(&self, keys: &[Key]) -> Result<(), Failure> {
        for (place, &key) in keys.iter().enumerate() {
            if place > 0 {
                sleep(POLL_PERIOD).await;
            }
            self.pane.press(key).await?;
        }
        Ok(())
    }

    /// Presses Enter on `text`, which has been pasted since the look `before`.
    pub async fn submit(&self, text: &str, before: &Look) -> Delivery {
        let expects_record = before.transcript.is_some() && !prompt::may_be_command(text);
        let shows_no_echo = prompt::may_be_command(text) || before.input == Input::Unknown;
        let shows_no_echo = shows_no_echo && !expects_record;
        let unproved = if expects_record { Delivery::Unconfirmed } else { Delivery::Unchecked };
        let is_echoed = |look: &Look| !expects_record && look.shows_taken(before, text);
        // Without a rule for its input box, nothing shows that the text is still in it.
        let is_in_box =
            |look: &Look| before.input != Input::Unknown && look.allows_enter(before, text);
        let Ok(keys) = before.submit_keys() else { return Delivery::LeftInDraft };
        let pasted = Instant::now();
        for pressed in 0..MAX_ENTERS {
            // An agent that is still starting needs more than a moment.
            sleep(Duration::from_secs(pressed)).await;
            let patience = if pressed == 0 { SHOW_PATIENCE } else { PASTE_PATIENCE };
            let Some(ready) = self.ready_for_enter(text, before, patience).await else {
                return if pressed == 0 { Delivery::LeftInDraft } else { unproved };
            };
            if self.press_together(&keys).await.is_err() {
                return Delivery::Unconfirmed;
            }
            if before.agent.is_none() {
                return Delivery::Unchecked;
            }
            let entered = Instant::now();
            let broke_the_line = |look: &Look| {
                is_in_box(look) && guards::has_gained_a_line(&ready.styled, &look.styled)
            };
            // A conversation that was verified after the paste brings its earlier prompts with it.
            let is_recorded = |look: &Look| look.has_recorded(&ready, text);
            let is_over = |look: &Look| {
                is_recorded(look)
                    || is_echoed(look)
                    || shows_no_echo && !is_in_box(look) && entered.elapsed() > ECHO_PATIENCE
                    || broke_the_line(look)
            };
            let patience = TAKE_PATIENCE.saturating_sub(pasted.elapsed()).max(CONFIRM_PATIENCE);
            // A record follows soon once the text has left the box. An echo can take much longer.
            let is_record_due = |look: &Look| expects_record && !is_in_box(look);
            let mut last =
                self.look_until(patience, |look| is_over(look) || is_record_due(look)).await;
            if last.as_ref().is_ok_and(|look| is_record_due(look) && !is_over(look)) {
                last = self.look_until(CONFIRM_PATIENCE, is_over).await;
            }
            return match last {
                Ok(look) if is_recorded(&look) => Delivery::Delivered,
                Ok(look) if is_echoed(&look) => Delivery::Delivered,
                Ok(look) if broke_the_line(&look) => continue,
                Ok(look) if is_in_box(&look) => Delivery::LeftInDraft,
                _ => unproved,
            };
        }
        Delivery::LeftInDraft
    }
}
