//! Waiting out a usage limit, and going on afterwards.

use holdfast_protocol::Obstacle;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::short_hash;
use jiff::{SignedDuration, Timestamp};

use super::{FINISHED_KEPT_FOR, Queueing, readiness};
use crate::interface::Now;
use crate::queue::{Origin, Phase, Prompt, QueueReadiness};
use crate::row::{Row, Rows};

/// The provider's clock may be behind ours.
const AFTER_RESET: SignedDuration = SignedDuration::from_secs(5);
/// So that the agents that share a limit do not all start at once.
const BETWEEN_CONTINUATIONS: SignedDuration = SignedDuration::from_secs(3);

/// When the row's limit resets, and the id of the prompt that goes on after it.
fn reset(row: &Row) -> Option<(Timestamp, String)> {
    let resets_at = row.agent().filter(|_| !row.is_stopped())?.limit?.resets_at?;
    Some((
        resets_at + AFTER_RESET,
        format!("limit-{}", short_hash(&format!("{}/{resets_at}", row.id))),
    ))
}

impl Queueing {
    /// The reset of a row that is to be told to go on, and has not been yet. A prompt's id is known
    /// for a day, so an older limit could be answered twice.
    fn owed(&self, row: &Row, now: Now) -> Option<(Timestamp, String)> {
        self.continuation.as_ref()?;
        let is_new = |id: &str| self.is_loaded && self.find(id).is_none();
        reset(row).filter(|(at, id)| now.wall.duration_since(*at) < FINISHED_KEPT_FOR && is_new(id))
    }

    /// Changes what the queue sees of a row with a limit. Says whether its prompts must wait.
    pub(super) fn wait_out_limit(
        &mut self,
        row: Option<&Row>,
        readiness: &mut QueueReadiness,
        now: Now,
    ) -> bool {
        let (Some(row), QueueReadiness::Agent { phase, .. }) = (row, readiness) else {
            return false;
        };
        if self.owed(row, now).is_some() {
            *phase = Phase::Busy(Obstacle::UsageLimit);
        }
        let (reset, queue) = (reset(row), &mut self.queue);
        // Claude Code may go on by itself, and so may the user.
        let is_needless = |prompt: &&Prompt| {
            prompt.origin == Some(Origin::Limit)
                && prompt.state == PromptState::Queued
                && reset.as_ref().is_none_or(|(_, id)| *id != prompt.id)
        };
        let needless = queue.open(&row.id).find(is_needless).map(|prompt| prompt.number);
        if let Some(number) = needless {
            queue.set(number, PromptState::Cancelled, Some("its agent has gone on without it"));
        }
        reset.is_some_and(|(at, _)| now.wall < at)
    }

    /// Puts `[limits] continue` before the other prompts of one row whose limit has reset.
    pub fn continue_after_limits(&mut self, rows: &Rows, now: Now) {
        if self
            .last_continued
            .is_some_and(|at| now.wall.duration_since(at).abs() < BETWEEN_CONTINUATIONS)
        {
            return;
        }
        let due = rows
            .values()
            .filter(|row| !row.observation.is_settling)
            .find_map(|row| Some((row, self.owed(row, now).filter(|(at, _)| *at <= now.wall)?.1)));
        let Some(((row, id), text)) = due.zip(self.continuation.clone()) else { return };
        let (known_turn, waiting) = (readiness::ended_turn(row), self.waiting(&row.id));
        let number = self.number_ahead_of(&row.id).unwrap_or_else(|| self.next_number(now));
        waiting.into_iter().for_each(|prompt| self.queue.put(Prompt { known_turn, ..prompt }));
        self.queue.put(Prompt {
            number,
            id,
            session: row.id.clone(),
            session_name: row.naming.name.clone(),
            target: readiness::target(row).unwrap_or_default(),
            text,
            known_turn,
            origin: Some(Origin::Limit),
            ..Prompt::default()
        });
        self.last_continued = Some(now.wall);
    }
}
