//! The prompt that an agent is started with.
//!
//! It has no target until its agent is ready, because an agent may start another process after its
//! trust dialog. One that is `queued` is then typed like any other. One that is `typing` was passed
//! as an argument, so it is never typed, and the queue only watches for it to arrive.

use holdfast_agents::prompt::is_recorded_as;
use holdfast_protocol::Failure;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{SessionId, Status};

use super::progress::{Progress, SETTLING_TIME, Stage, stage_of};
use super::{LastAttempt, Queueing, readiness};
use crate::interface::{FirstPrompt, Now};
use crate::queue::{Mode, Origin, Prompt, Target};
use crate::row::Row;

impl Queueing {
    /// Gives the prompt's number. Adding it again can only cancel it.
    pub fn add_first(
        &mut self,
        session: SessionId,
        first: FirstPrompt,
        now: Now,
    ) -> Result<u64, Failure> {
        self.check_loaded()?;
        let FirstPrompt { id, session_name, text, images, state, reason } = first;
        match self.find(&id) {
            Some(&Prompt { number, state: known, .. }) => {
                if state == PromptState::Cancelled && !known.is_finished() {
                    self.queue.set(number, state, reason);
                }
                Ok(number)
            }
            None => {
                let number =
                    self.number_ahead_of(&session).unwrap_or_else(|| self.next_number(now));
                let origin = Some(Origin::Start);
                let prompt = Prompt {
                    number,
                    id,
                    session,
                    session_name,
                    text,
                    images,
                    origin,
                    ..Prompt::default()
                };
                self.queue.put(prompt);
                self.queue.set(number, state, reason);
                Ok(number)
            }
        }
    }

    /// Whether the session's queue must still wait for its first prompt's agent.
    pub(super) fn awaits_first_agent(
        &mut self,
        session: &SessionId,
        row: Option<&Row>,
        now: Now,
    ) -> bool {
        let queue = &mut self.queue;
        let is_unbound = |one: &&Prompt| {
            one.target == Target::default() && one.mode == Mode::Durable && !one.state.needs_user()
        };
        let Some(first) = queue.first(session).filter(is_unbound) else { return false };
        let (stage, since) = (stage_of(row), now.instant);
        let new = Progress { stage, since, has_had_turn: false, is_at_dialog: false };
        let progress = self.first_prompts.entry(session.clone()).or_insert(new);
        if progress.stage != stage {
            (progress.stage, progress.since) = (stage, since);
        }
        progress.has_had_turn |= stage == Stage::InTurn;
        if let Some(agent) = row.and_then(Row::agent).filter(|it| it.status != Status::Unknown) {
            progress.is_at_dialog = agent.status == Status::Waiting && stage == Stage::NotReady;
        }

        if first.state == PromptState::Typing {
            let request = row.and_then(|row| row.agent()?.request.as_ref());
            let is_recorded = request.is_some_and(|request| is_recorded_as(&first.text, request));
            let delivered = is_recorded.then_some((PromptState::Delivered, None));
            let Some((state, reason)) = delivered.or(progress.verdict(now)) else { return true };
            let (target, reason) = (row.and_then(readiness::target), reason.map(str::to_owned));
            queue.put(Prompt {
                state,
                reason,
                target: target.unwrap_or_default(),
                ..first.clone()
            });
            self.last_attempts.insert(
                session.clone(),
                LastAttempt { at: now.instant, must_pause: false, refusal: None },
            );
        } else if !progress.has_been(Stage::Idle, SETTLING_TIME, now) {
            return !progress.has_no_agent_coming(now);
        }
        row.into_iter().for_each(|row| self.woken(row));
        false
    }
}
