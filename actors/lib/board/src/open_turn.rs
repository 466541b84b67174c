//! Telling a turn that ended with its agent's process from one that the agent completed.

use holdfast_os::ProcessId;
use holdfast_protocol::session::{AskKind, Status, short_hash};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::observation::ObservedAgent;

/// A turn that was under way at the last look. It is stored, since a power cut gives no warning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenTurn {
    /// The agent that was taking it. For any other, it is a turn that was cut off.
    pub process: ProcessId,
    began: Option<Timestamp>,
    /// A hash of the last reply so far.
    reply: Option<String>,
}

impl OpenTurn {
    /// The conversation's open turn after this look at its agent.
    pub fn after(
        before: Option<OpenTurn>,
        ObservedAgent { process, state }: &ObservedAgent,
    ) -> Option<OpenTurn> {
        let now = OpenTurn {
            process: *process,
            began: state.turn_began,
            reply: state.reply.as_deref().map(short_hash),
        };
        let is_asked_by_turn = state.ask.as_ref().is_some_and(|ask| ask.kind != AskKind::Dialog);
        let is_closed = state.timeline.as_ref().is_some_and(|timeline| !timeline.in_turn);
        match state.status {
            // An agent also looks busy as it runs one of its own commands, such as `/exit`.
            Status::Working if is_closed => before,
            Status::Working => Some(now),
            Status::Waiting if is_asked_by_turn => Some(now),
            Status::Waiting | Status::Unknown => before,
            Status::Idle => before.filter(|open| {
                // A turn that runs in a daemon can be completed after its terminal has gone.
                let has_replied = is_closed
                    && !state.was_interrupted
                    && now.reply.is_some()
                    && now.reply != open.reply;
                open.process != *process && now.began <= open.began && !has_replied
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use holdfast_agents::AgentState;

    use super::*;

    /// Whether a turn is open after these looks: a pid, its status, when its turn began, and its reply.
    fn is_open(looks: &[(u32, Status, i64, &str)]) -> bool {
        let look = |before, &(pid, status, began, reply): &(u32, Status, i64, &str)| {
            let (turn_began, reply) = (Timestamp::from_second(began).ok(), Some(reply.to_owned()));
            let timeline = holdfast_transcript::Timeline {
                in_turn: status == Status::Working,
                ..Default::default()
            };
            let state = AgentState {
                status,
                turn_began,
                reply,
                timeline: Some(timeline),
                ..AgentState::default()
            };
            OpenTurn::after(before, &ObservedAgent { process: ProcessId { pid, start: 0 }, state })
        };
        looks.iter().fold(None, look).is_some()
    }

    #[test]
    fn a_turn_is_cut_off_only_if_another_process_finds_it_as_it_was_left() {
        use Status::{Idle, Unknown, Working};
        let working = (1, Working, 10, "earlier");
        assert!(is_open(&[working, (2, Unknown, 10, "earlier"), (2, Idle, 10, "earlier")]));
        assert!(
            !is_open(&[working, (1, Idle, 10, "earlier"), (2, Idle, 10, "earlier")]),
            "interrupted"
        );
        assert!(!is_open(&[working, (2, Idle, 10, "done")]), "completed unseen");
        assert!(
            !is_open(&[working, (2, Idle, 10, "earlier"), (2, Idle, 20, "earlier")]),
            "a later turn"
        );
    }
}
