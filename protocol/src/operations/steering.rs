//! Operations that type into a session, or queue a prompt for it.

use serde::{Deserialize, Serialize};

use crate::image::Image;
use crate::steering::Response;

/// Stores a prompt under `id`, to be typed once the agent can take it. A known id adds nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuePrompt {
    pub id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// Types a prompt, and replies once it is typed. It is taken back if its caller goes away first.
///
/// `mid_turn` allows it while the agent works, and `raw` where a shell would run it. With `wait`,
/// or if the session sleeps, it takes its turn in the queue, for at most `timeout_ms`. With `pr`,
/// it is given up if that pull request passes to another session. A caller whose connection has
/// broken asks again with the same `id` and `is_repeat`, which never types it twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SendPrompt {
    pub id: String,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub mid_turn: bool,
    pub raw: bool,
    pub wait: bool,
    pub timeout_ms: Option<u64>,
    pub pr: Option<String>,
    pub is_repeat: bool,
}

/// Answers the ask with this id, and no other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub ask: String,
    pub response: Response,
}

/// Ends the running turn, and holds the queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interrupt;

/// Whether the turn was seen to end, and whether the agent has left a command running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interrupted {
    pub confirmed: bool,
    #[serde(default)]
    pub left_running: bool,
}

/// Ends the turn and the commands that would outlive the session's pane, as they do in Codex's daemon.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopWork;

/// Presses keys by their names, such as `Escape` or `C-u`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PressKeys {
    pub keys: Vec<String>,
}

/// Gives the text that the agent's input box shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadDraft;

/// There is no text if the box is empty, a dialog covers it, or the session has no screen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub text: Option<String>,
}

/// Empties the agent's input box, unless that holds another text than the `expected` one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClearDraft {
    pub expected: Option<String>,
}

/// One request's permission to type. The caller picks `number` at random. The first key must be
/// pressed within `within_ms`, and before the ticket is aborted or the caller's connection closes.
/// `sent_at_ms` is the system's monotonic clock, and shows that the request was not held up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub number: u64,
    pub within_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_at_ms: Option<u64>,
}

/// Starts a ticket's time before its request is sent, so that a delay on the way counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prepare {
    pub ticket: Ticket,
}

/// Keeps a ticket's typing from beginning, and says whether it had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abort {
    pub ticket: u64,
}

/// Gives every prompt, or those of one session id, in the order in which they are typed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListQueue {
    pub session: Option<String>,
}

/// Takes a prompt back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CancelPrompt {
    pub id: String,
}

/// Queues a held or uncertain prompt again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetryPrompt {
    pub id: String,
}
