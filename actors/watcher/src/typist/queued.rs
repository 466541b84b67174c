//! One attempt at a queued prompt: typing it, or finding out what became of it after a crash.

use std::time::{Duration, Instant};

use holdfast_agents::Input;
use holdfast_agents::prompt::{is_recorded_as, letters};
use holdfast_board::queue::{Attempt, Report, Target};
use holdfast_protocol::session::Status;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, Progress};
use holdfast_runtime::task;
use holdfast_transcript::{Entry, Row, Transcript};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::guards::Look;
use super::keyboard::{CONFIRM_PATIENCE, Keyboard, POLL_PERIOD, REDRAW_PATIENCE};
use crate::messages::AskPermit;

/// How long the store has to record that typing begins.
const PERMIT_PATIENCE: Duration = Duration::from_secs(3);
/// An Enter that was pressed just before a crash has been read by then.
const ENTER_READ_BY: Duration = Duration::from_secs(1);

impl Look {
    fn is_of(&self, target: &Option<Target>) -> bool {
        target
            .as_ref()
            .is_none_or(|it| self.agent == Some(it.process) && self.is_still_in(&it.conversation))
    }

    fn allows(&self, attempt: &Attempt) -> Result<(), Failure> {
        if !self.is_of(&attempt.target) {
            return Err(Failure::not_typed("its conversation is not the one on the screen"));
        }
        self.allows_paste(attempt.mid_turn, attempt.raw)
    }

    /// Whether the transcript has `text` as a request after `position`.
    async fn has_receipt(&self, text: &str, position: u64) -> bool {
        let Some((path, parse)) = self.transcript.as_ref().and_then(|all| all.file()) else {
            return false;
        };
        let text = text.to_owned();
        let is_ours = move |row: &Row| {
            row.entries.iter().any(|entry| match entry {
                Entry::Request(said) | Entry::Interjection(said) => is_recorded_as(&text, said),
                _ => false,
            })
        };
        let search = move || {
            let mut found = false;
            Transcript::open(&path, parse)?.forwards(position..path.metadata()?.len(), |row| {
                found = is_ours(&row);
                !found
            })?;
            std::io::Result::Ok(found)
        };
        task::blocking(search).await.unwrap_or(false)
    }
}

impl Keyboard {
    pub async fn attempt(&self, attempt: &Attempt, ask: AskPermit) -> Report {
        let outcome = match attempt.look_from {
            Some(position) => self.recover(attempt, position).await,
            None => self.deliver(attempt, ask).await,
        };
        outcome.unwrap_or_else(Report::NotTyped)
    }

    /// An error means that no key was pressed.
    async fn deliver(&self, attempt: &Attempt, ask: AskPermit) -> Result<Report, Failure> {
        // A prompt that was just submitted stays in the box until the next redraw, and a screen
        // that is half drawn has no box.
        let is_clear = |look: &Look| match look.input {
            Input::Draft(_) => false,
            Input::Absent => look.agent.is_none() || look.session.status == Status::Waiting,
            Input::Empty | Input::Unknown => true,
        };
        let first = self.first_look(REDRAW_PATIENCE, is_clear).await?;
        first.allows(attempt)?;
        let (reply, permit) = oneshot::channel();
        let _ = ask.send((first.transcript.map_or(0, |all| all.end.offset), reply));
        if timeout(PERMIT_PATIENCE, permit).await != Ok(Ok(true)) {
            return Err(Failure::failed("the store has not recorded that typing begins"));
        }
        holdfast_protocol::crash::point("queue-permitted");
        let before = self.look().await?;
        before.allows(attempt)?;
        match self.ticket.begin(self.pane.paste(&attempt.text)).await {
            Ok(()) => {}
            Err(failure) if failure.progress == Some(Progress::NotTyped) => return Err(failure),
            Err(_) => return Ok(Report::CutOff),
        }
        holdfast_protocol::crash::point("queue-pasted");
        Ok(Report::Typed(self.submit(&attempt.text, &before).await))
    }

    /// An error means that the session could not be seen, so the next attempt looks again.
    async fn recover(&self, attempt: &Attempt, position: u64) -> Result<Report, Failure> {
        let (text, began) = (&attempt.text, Instant::now());
        let mut has_pressed = false;
        loop {
            let look = self.look().await?;
            if look.is_of(&attempt.target) && look.has_receipt(text, position).await {
                return Ok(Report::Typed(Delivery::Delivered));
            }
            look.reaches_pane().map_err(Failure::failed)?;
            let is_in_box = look.is_of(&attempt.target)
                && matches!(&look.input, Input::Draft(draft) if letters(draft) == letters(text));
            if is_in_box && !has_pressed && began.elapsed() > ENTER_READ_BY {
                has_pressed = true;
                let before = Look { input: Input::Empty, ..look };
                match self.submit(text, &before).await {
                    Delivery::Unconfirmed | Delivery::LeftInDraft => continue,
                    taken => return Ok(Report::Typed(taken)),
                }
            }
            if began.elapsed() > CONFIRM_PATIENCE {
                let reason = match look.input {
                    Input::Draft(_) => "typing was cut off, and a draft is in the input box",
                    _ => "typing was cut off, and no transcript has recorded it",
                };
                return Ok(Report::Uncertain(reason.to_owned()));
            }
            sleep(POLL_PERIOD * 3).await;
        }
    }
}
