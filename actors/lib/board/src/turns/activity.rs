//! What the board and the keeper of checkpoints tell each other about a session.

use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_protocol::Obstacle;
use holdfast_protocol::session::{AskKind, Status, Warning};
use jiff::Timestamp;

use crate::observation::Observation;

/// An agent in a git checkout, as far as its turns are concerned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    pub name: String,
    pub root: PathBuf,
    pub process: ProcessId,
    pub kind: String,
    pub conversation: Option<String>,
    /// Whether it, or a background agent of its own, may be changing files.
    pub is_busy: bool,
    pub is_linked: bool,
    /// These two come from its transcript: when the latest turn began, and whether that is still open.
    pub turn_began: Option<Timestamp>,
    pub is_in_turn: bool,
    pub request: Option<String>,
    /// Changes with each request, also with one that repeats the last.
    pub request_mark: u64,
}

impl Activity {
    /// `earlier` settles what the observation leaves open.
    pub fn of(name: &str, seen: &Observation, earlier: Option<&Activity>) -> Option<Activity> {
        let ((root, _), agent) =
            (seen.checkout.as_ref()?, seen.agent.as_ref().filter(|_| !seen.is_stopped)?);
        let (state, earlier) = (&agent.state, earlier.filter(|it| it.process == agent.process));
        let was_busy = earlier.is_some_and(|earlier| earlier.is_busy);
        let is_in_turn = state.timeline.as_ref().is_some_and(|timeline| timeline.in_turn);
        let is_busy = match state.status {
            Status::Working => true,
            Status::Idle => Obstacle::of_agent(state.status, &state.jobs).is_some(),
            // A menu is no turn.
            Status::Waiting => {
                was_busy || state.ask.as_ref().is_some_and(|ask| ask.kind != AskKind::Dialog)
            }
            Status::Unknown => was_busy,
        };
        // A transcript can show a turn a moment before the status does.
        let is_ahead = is_in_turn && !is_busy && !was_busy;
        Some(Activity {
            name: name.to_owned(),
            root: root.clone(),
            process: agent.process,
            kind: state.kind.clone(),
            conversation: seen.conversation().cloned(),
            is_busy,
            is_linked: state.is_linked,
            turn_began: earlier.filter(|_| is_ahead).map_or(state.turn_began, |it| it.turn_began),
            is_in_turn,
            request: state.request.clone(),
            request_mark: state.timeline.as_ref().map_or(0, |timeline| timeline.last_request),
        })
    }
}

/// What the keeper of checkpoints has to say of a session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TurnNews {
    pub warnings: Vec<Warning>,
    /// What its agent has yet to be told. It goes with the next prompt.
    pub notice: Option<String>,
}
