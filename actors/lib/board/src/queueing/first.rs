//! The prompt that an agent is started with.
//!
//! It has no target until its agent is ready, because an agent may start another process after its
//! trust dialog. One that is `queued` is then typed like any other. One that is `typing` was passed
//! as an argument, so it is never typed, and the queue only watches for it to arrive.

use std::time::{Duration, Instant};

use holdfast_agents::prompt::is_recorded_as;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{AskKind, SessionId, Status};

use super::{Queueing, sight};
use crate::interface::Now;
use crate::queue::{Prompt, Target};
use crate::row::Row;

/// How long a new pane may take to get its row, and then its agent.
const NEW_PANE_PATIENCE: Duration = Duration::from_secs(10);
const NEW_AGENT_PATIENCE: Duration = Duration::from_secs(60);
/// How long a new agent must stay idle to count as ready. Some draw an input box before a dialog.
const SETTLING_TIME: Duration = Duration::from_millis(1500);
/// How long an idle agent has to begin on its argument.
const ARGUMENT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    NoPane,
    NoAgent,
    /// It is starting, or shows a dialog of its own.
    NotReady,
    Idle,
    InTurn,
}

/// What has been seen of a new session.
pub struct Progress {
    stage: Stage,
    since: Instant,
    has_had_turn: bool,
}

fn stage_of(row: Option<&Row>) -> Stage {
    let Some(row) = row else { return Stage::NoPane };
    let Some(agent) = row.agent() else { return Stage::NoAgent };
    let is_asked_by_turn = agent.ask.as_ref().is_some_and(|ask| ask.kind != AskKind::Dialog);
    match agent.status {
        _ if row.observation.is_settling || row.observation.is_unreachable => Stage::NotReady,
        Status::Idle => Stage::Idle,
        Status::Working => Stage::InTurn,
        Status::Waiting if is_asked_by_turn => Stage::InTurn,
        Status::Waiting | Status::Unknown => Stage::NotReady,
    }
}

impl Progress {
    fn has_been(&self, stage: Stage, time: Duration, now: Now) -> bool {
        self.stage == stage && now.instant - self.since >= time
    }

    fn has_no_agent_coming(&self, now: Now) -> bool {
        self.has_been(Stage::NoPane, NEW_PANE_PATIENCE, now)
            || self.has_been(Stage::NoAgent, NEW_AGENT_PATIENCE, now)
    }

    /// What has become of an argument that no transcript has recorded, once that can be said.
    fn verdict(&self, now: Now) -> Option<(PromptState, Option<&'static str>)> {
        let is_over = self.has_been(Stage::Idle, SETTLING_TIME, now) || self.stage == Stage::NoPane;
        if self.has_had_turn && is_over {
            Some((PromptState::Unconfirmed, None))
        } else if self.has_no_agent_coming(now)
            || self.has_been(Stage::Idle, ARGUMENT_PATIENCE, now)
        {
            let why = "its agent was started with it, and was not seen to take it";
            Some((PromptState::Uncertain, Some(why)))
        } else {
            None
        }
    }
}

impl Queueing {
    /// Whether the session's queue must still wait for its first prompt's agent.
    pub(super) fn awaits_first_agent(
        &mut self,
        session: &SessionId,
        row: Option<&Row>,
        now: Now,
    ) -> bool {
        let Some(queue) = &mut self.queue else { return false };
        let is_unbound = |one: &&Prompt| one.target == Target::default() && !one.state.needs_user();
        let Some(first) = queue.first(session).filter(is_unbound) else { return false };
        let (stage, since) = (stage_of(row), now.instant);
        let new = Progress { stage, since, has_had_turn: false };
        let progress = self.first_prompts.entry(session.clone()).or_insert(new);
        if progress.stage != stage {
            (progress.stage, progress.since) = (stage, since);
        }
        progress.has_had_turn |= stage == Stage::InTurn;

        if first.state == PromptState::Typing {
            let request = row.and_then(|row| row.agent()?.request.as_ref());
            let is_recorded = request.is_some_and(|request| is_recorded_as(&first.text, request));
            let delivered = is_recorded.then_some((PromptState::Delivered, None));
            let Some((state, reason)) = delivered.or(progress.verdict(now)) else { return true };
            let (target, reason) = (row.and_then(sight::target), reason.map(str::to_owned));
            queue.put(Prompt {
                state,
                reason,
                target: target.unwrap_or_default(),
                ..first.clone()
            });
            self.last_attempts.insert(session.clone(), (now.instant, false));
        } else if !progress.has_been(Stage::Idle, SETTLING_TIME, now) {
            return !progress.has_no_agent_coming(now);
        }
        row.into_iter().for_each(|row| self.woken(row));
        false
    }
}
