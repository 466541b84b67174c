//! What the user is told of the queue: its list, and what each row says of its prompts.

use holdfast_protocol::queue::{PromptState, QueuedPrompt};
use holdfast_protocol::session::{SessionId, Status, Warning};
use holdfast_protocol::{Failure, Obstacle, text};

use super::{LISTED_CHARS, Queueing, readiness};
use crate::interface::Now;
use crate::queue::{Mode, Phase, Prompt, QueueReadiness};
use crate::row::{QueueSummary, Row, Rows};

fn listed(prompt: &Prompt) -> QueuedPrompt {
    let ids = prompt.images.iter().filter_map(|it| holdfast_protocol::image::id_of_copy(&it.copy));
    QueuedPrompt {
        pictures: ids.map(str::to_owned).collect(),
        id: prompt.id.clone(),
        session: prompt.session.clone(),
        session_name: prompt.session_name.clone(),
        text: text::block(&prompt.text, LISTED_CHARS),
        state: prompt.state,
        reason: prompt.reason.clone(),
        obstacle: None,
    }
}

/// A prompt whose caller waits for it is shown only while it waits for its turn.
fn is_shown(prompt: &&Prompt) -> bool {
    prompt.mode == Mode::Durable || prompt.mode == Mode::WhenReady && !prompt.state.is_finished()
}

impl Queueing {
    pub fn listed(&self, number: u64) -> Option<QueuedPrompt> {
        self.queue.get(number).map(listed)
    }

    pub fn list(
        &self,
        session: Option<&str>,
        rows: &mut Rows,
        now: Now,
    ) -> Result<Vec<QueuedPrompt>, Failure> {
        self.check_loaded()?;
        let is_wanted = |one: &&Prompt| session.is_none_or(|id| one.session.as_str() == id);
        let explained = |prompt| {
            let (reason, obstacle) = self.why_waiting(prompt, rows, now);
            QueuedPrompt { reason, obstacle, ..listed(prompt) }
        };
        Ok(self.queue.all().filter(is_shown).filter(is_wanted).map(explained).collect())
    }

    /// Why a prompt has not been typed, in words and by name.
    pub(super) fn why_waiting(
        &self,
        prompt: &Prompt,
        rows: &mut Rows,
        now: Now,
    ) -> (Option<String>, Option<Obstacle>) {
        if prompt.state != PromptState::Queued {
            return (prompt.reason.clone(), None);
        }
        let resets_at = rows.get(&prompt.session).and_then(|row| row.agent()?.limit?.resets_at);
        let first = self.queue.first(&prompt.session).filter(|one| one.number != prompt.number);
        let named = |obstacle: Obstacle| (Some(obstacle.sentence().to_owned()), Some(obstacle));
        match readiness::of(rows.get_mut(&prompt.session), now) {
            _ if let Some(first) = first => (Some(format!("it is behind {}", first.id)), None),
            QueueReadiness::Unclear(why) => (Some(why.to_owned()), None),
            QueueReadiness::Agent { phase: Phase::Busy(obstacle), .. } => named(obstacle),
            _ if resets_at.is_some_and(|at| now.wall < at) => named(Obstacle::UsageLimit),
            _ => {
                let last = self.last_attempts.get(&prompt.session);
                let refusal = last.and_then(|last| last.refusal.as_ref()).map(|(why, _)| why);
                // The session's last attempt may have been at another prompt.
                let own = refusal.filter(|why| prompt.reason.as_ref() == Some(&why.message));
                (prompt.reason.clone(), own.and_then(|why| why.obstacle))
            }
        }
    }

    pub(super) fn summary(&self, row: &mut Row, now: Now) -> QueueSummary {
        let open: Vec<_> = self.queue.open(&row.id).filter(is_shown).collect();
        let (first, last) = (self.queue.first(&row.id), self.last_attempts.get(&row.id));
        let is_idle = row.agent().is_some_and(|agent| agent.status == Status::Idle);
        // One refusal may be of a screen that was half drawn.
        let blocked = last.and_then(|last| last.refusal.as_ref()).filter(|(why, is_repeated)| {
            let is_waiting = first.is_some_and(|first| first.state == PromptState::Queued);
            *is_repeated
                && is_idle
                && is_waiting
                && !why.obstacle.is_some_and(Obstacle::is_worth_waiting_out)
        });
        let is_pending = match first {
            Some(first) => !first.state.needs_user() && blocked.is_none(),
            // The turn of a prompt that has just gone may have yet to show.
            None if last.is_none() || !is_idle => false,
            None => {
                self.is_pausing(&row.id, now)
                    || matches!(
                        readiness::of(Some(row), now),
                        QueueReadiness::Agent { phase: Phase::Busy(_), .. }
                    )
            }
        };
        let stuck = open.iter().filter(|one| one.state.needs_user()).max_by_key(|one| one.state);
        let stuck = stuck.map(|one| {
            format!("a prompt is {}: {}", one.state, one.reason.as_deref().unwrap_or_default())
        });
        QueueSummary {
            count: open.len() as u32,
            is_pending,
            stalled: blocked.map(|(why, _)| format!("a prompt waits: {}", why.message)).or(stuck),
            obstacle: blocked.map(|(why, _)| why.obstacle.unwrap_or_default()),
            warnings: warnings(&open, Some(&row.id)),
        }
    }

    /// What the board says of the prompts whose session has no row to say it.
    pub fn warnings(&self, rows: &Rows) -> Vec<Warning> {
        let has_row = |id: &&SessionId| {
            rows.get(id).is_some_and(|row| row.agent().is_some() || row.is_stopped())
        };
        let ended = self.queue.sessions().filter(|id| !has_row(id));
        warnings(&ended.flat_map(|id| self.queue.open(id)).collect::<Vec<_>>(), None)
    }
}

fn warnings(open: &[&Prompt], session: Option<&SessionId>) -> Vec<Warning> {
    let warn = |state: PromptState| {
        let found: Vec<_> = open.iter().filter(|one| one.state == state).collect();
        let Prompt { session_name, reason, .. } = found.first()?;
        let (count, reason) = (found.len(), reason.as_deref().unwrap_or_default());
        let subject = match count {
            1 => format!("a prompt for {session_name} is {state}"),
            _ => format!("{count} prompts are {state}, the first for {session_name}"),
        };
        let of_session = session.map(|id| format!(" {id}")).unwrap_or_default();
        let message = format!("{subject}: {reason}; see `holdfast queue ls{of_session}`");
        Some(Warning::new(&format!("queue_{state}"), message))
    };
    [PromptState::Uncertain, PromptState::Held].into_iter().filter_map(warn).collect()
}
