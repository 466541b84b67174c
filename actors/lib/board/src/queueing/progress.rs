//! How far a new session has come towards taking its first prompt.

use std::time::{Duration, Instant};

use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{AskKind, Status};

use crate::interface::Now;
use crate::row::Row;

/// How long a new pane may take to get its row, and then its agent.
const NEW_PANE_PATIENCE: Duration = Duration::from_secs(10);
const NEW_AGENT_PATIENCE: Duration = Duration::from_secs(60);
/// How long a new agent must stay idle to count as ready. Some draw an input box before a dialog.
pub const SETTLING_TIME: Duration = Duration::from_millis(1500);
/// How long an idle agent has to begin on its argument.
const ARGUMENT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    NoPane,
    NoAgent,
    /// It is starting, or shows a dialog of its own.
    NotReady,
    Idle,
    InTurn,
}

/// What has been seen of a new session.
pub struct Progress {
    pub stage: Stage,
    pub since: Instant,
    pub has_had_turn: bool,
    /// Whether a dialog of the agent's own was open when its status was last known.
    pub is_at_dialog: bool,
}

pub fn stage_of(row: Option<&Row>) -> Stage {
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
    pub fn has_been(&self, stage: Stage, time: Duration, now: Now) -> bool {
        self.stage == stage && now.instant - self.since >= time
    }

    pub fn has_no_agent_coming(&self, now: Now) -> bool {
        self.has_been(Stage::NoPane, NEW_PANE_PATIENCE, now)
            || self.has_been(Stage::NoAgent, NEW_AGENT_PATIENCE, now)
    }

    /// What has become of an argument that no transcript has recorded, once that can be said.
    pub fn verdict(&self, now: Now) -> Option<(PromptState, Option<&'static str>)> {
        let is_over = self.has_been(Stage::Idle, SETTLING_TIME, now) || self.stage == Stage::NoPane;
        if self.has_had_turn && is_over {
            Some((PromptState::Delivered, None))
        } else if self.is_at_dialog && self.has_no_agent_coming(now) {
            Some((
                PromptState::Held,
                Some("its agent ended at a start-up dialog, before taking it"),
            ))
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
