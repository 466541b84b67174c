//! Prompts whose callers wait for them. Such a prompt is never typed once its caller has gone.

use std::time::Duration;

use holdfast_protocol::operations::SendPrompt;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind, Obstacle, Progress};

use super::{Owner, Queueing};
use crate::interface::{Effect, Now, ReplyTo};
use crate::queue::{Attempt, Mode, Prompt, QueueReadiness, Report};
use crate::row::Rows;

/// How long a prompt keeps its place after a restart, for its caller to ask again.
const RETURN_PATIENCE: Duration = Duration::from_secs(3);
/// How long a prompt that is to be typed at once waits for other typing to end.
const NOW_PATIENCE: Duration = Duration::from_secs(12);

impl Queueing {
    /// Takes up a stored prompt.
    pub(super) fn restore(&mut self, prompt: Prompt, now: Now) {
        let (number, state, mode) = (prompt.number, prompt.state, prompt.mode);
        self.queue.restore(prompt);
        match state {
            _ if mode == Mode::Durable || state.is_finished() => {}
            PromptState::Queued => {
                let deadline = Some(now.instant + RETURN_PATIENCE);
                self.owners.insert(number, Owner { deadline, ..Owner::default() });
            }
            _ => self.queue.set(number, PromptState::Unconfirmed, None),
        }
    }

    pub fn set_owner(
        &mut self,
        number: u64,
        prompt: &SendPrompt,
        ticket: u64,
        reply: ReplyTo<Delivery>,
        now: Now,
    ) {
        let is_at_once = self.queue.get(number).is_some_and(|it| it.mode == Mode::Now);
        let patience = if is_at_once {
            Some(NOW_PATIENCE)
        } else {
            prompt.timeout_ms.map(Duration::from_millis)
        };
        let deadline = patience.and_then(|patience| now.instant.checked_add(patience));
        let SendPrompt { mid_turn, raw, .. } = *prompt;
        self.owners.insert(number, Owner { reply: Some(reply), ticket, mid_turn, raw, deadline });
    }

    pub(super) fn deliver(&self, attempt: Attempt) -> Effect {
        match self.owners.get(&attempt.number) {
            Some(&Owner { ticket, mid_turn, raw, .. }) => {
                Effect::Deliver(Attempt { mid_turn, raw, ..attempt }, Some(ticket))
            }
            None => Effect::Deliver(attempt, None),
        }
    }

    /// Answers a prompt's owner. A prompt that has not been typed by then never is.
    fn answer(&mut self, number: u64, outcome: Result<Delivery, Failure>) {
        if self.queue.get(number).is_some_and(|prompt| !prompt.state.is_finished()) {
            self.queue.set(number, PromptState::Cancelled, None);
        }
        let reply = self.owners.remove(&number).and_then(|owner| owner.reply);
        self.replies.extend(reply.map(|reply| Effect::reply(reply, outcome)));
    }

    /// Passes on how an attempt ended, unless the prompt goes on waiting. Says whether it did.
    pub(super) fn tell_owner(&mut self, number: u64, report: Report) -> bool {
        let Some(prompt) = self.queue.get(number).filter(|_| self.owners.contains_key(&number))
        else {
            return false;
        };
        let outcome = match report {
            Report::NotTyped(why) if prompt.mode == Mode::WhenReady && passes_by_itself(&why) => {
                return false;
            }
            Report::NotTyped(why) => Err(why.at(Progress::NotTyped)),
            Report::Typed(delivery) => Ok(delivery),
            Report::CutOff | Report::Uncertain(_) | Report::Withdrawn => {
                Err(Failure::failed("typing was cut off").at(Progress::NotKnown))
            }
        };
        self.answer(number, outcome);
        true
    }

    /// The prompts whose callers wait, and that no attempt is at.
    fn awaited(&self, is_wanted: impl Fn(&Owner, Option<&Prompt>) -> bool) -> Vec<u64> {
        let resting = self.owners.iter().filter(|(number, _)| !self.queue.is_under_way(**number));
        resting
            .filter(|(number, owner)| is_wanted(owner, self.queue.get(**number)))
            .map(|(number, _)| *number)
            .collect()
    }

    pub(super) fn give_up_waiting(&mut self, session: &SessionId, why: &Failure) {
        let is_waiting =
            |prompt: &Prompt| prompt.session == *session && prompt.mode == Mode::WhenReady;
        for number in self.awaited(|_, prompt| prompt.is_some_and(is_waiting)) {
            self.answer(number, Err(why.clone().at(Progress::NotTyped)));
        }
    }

    pub(super) fn end_with_agent(&mut self, session: &SessionId, readiness: &QueueReadiness) {
        if let QueueReadiness::Gone(why) = readiness {
            self.give_up_waiting(session, &Failure::new(FailureKind::NotFound, *why));
        }
    }

    /// Takes back the prompts whose callers have gone, or have not returned after a restart.
    pub(super) fn drop_abandoned(&mut self, now: Now) {
        let has_gone = |owner: &Owner, _: Option<&Prompt>| match owner.reply {
            Some(_) => !owner.is_there(),
            None => owner.deadline < Some(now.instant),
        };
        for number in self.awaited(has_gone) {
            self.answer(number, Err(Failure::not_typed("its caller has gone")));
        }
    }

    /// Answers the callers whose time has run out, and those whose prompts have ended in another way.
    pub(super) fn answer_late_owners(&mut self, rows: &mut Rows, now: Now) {
        let is_late = |owner: &Owner, prompt: Option<&Prompt>| {
            prompt.is_none_or(|prompt| prompt.state.is_finished())
                || owner.reply.is_some() && owner.deadline.is_some_and(|at| at <= now.instant)
        };
        for number in self.awaited(is_late) {
            let outcome = match self.queue.get(number) {
                Some(Prompt { state: PromptState::Delivered, .. }) => Ok(Delivery::Delivered),
                Some(Prompt { state: PromptState::Unconfirmed, .. }) => Err(lost_track()),
                Some(prompt @ Prompt { state: PromptState::Queued, .. }) => {
                    let (why, _) = self.why_waiting(prompt, rows, now);
                    let why = why.unwrap_or("it was not ready".to_owned());
                    let message = format!("timed out waiting for {}: {why}", prompt.session_name);
                    Err(Failure::new(FailureKind::TimedOut, message).at(Progress::NotTyped))
                }
                // Only a lapsed duty gives a reason for cancelling.
                Some(Prompt { reason: Some(_), .. }) => {
                    let message = "the pull request moved to another session meanwhile";
                    Err(Failure::new(FailureKind::Ambiguous, message).at(Progress::NotTyped))
                }
                _ => Err(Failure::not_typed("the prompt was cancelled")),
            };
            self.answer(number, outcome);
        }
    }
}

/// Whether a prompt that waits for its turn goes on waiting after this refusal. A screen that is
/// half drawn, as a woken agent's is, has no input box.
fn passes_by_itself(refusal: &Failure) -> bool {
    refusal.obstacle.is_some_and(|it| it.is_worth_waiting_out() || it == Obstacle::NoInputBox)
}

pub fn lost_track() -> Failure {
    Failure::failed("the service restarted while the prompt was on its way").at(Progress::NotKnown)
}
