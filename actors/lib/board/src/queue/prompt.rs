//! An entry of the queue, as it is stored.

use holdfast_agents::native::Picture;
use holdfast_os::ProcessId;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The agent that a prompt was written for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub process: ProcessId,
    /// `None` if it was unverified. The prompt is then bound to the process alone.
    pub conversation: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    /// Its place in the order.
    pub number: u64,
    pub id: String,
    pub session: SessionId,
    pub session_name: String,
    pub target: Target,
    pub text: String,
    pub images: Vec<StoredImage>,
    pub state: PromptState,
    pub reason: Option<String>,
    /// The length of the transcript just before it was typed.
    pub position: u64,
    /// The way by which it was last given to its agent.
    pub route: Route,
    /// The turn that had already ended when it was queued. The user could see how that turn ended,
    /// so its failure does not hold this prompt.
    pub known_turn: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    /// For feedback on a pull request: what its session must still be responsible for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duty: Option<holdfast_wire::watcher::Duty>,
    pub mode: Mode,
    /// Absent from a prompt that was stored before prompts had origins.
    pub origin: Option<Origin>,
    pub was_retried: bool,
    /// Whether it was uncertain before a retry, so that an earlier paste may be in the input box.
    pub was_pasted: bool,
    /// Whether it is typed without a word to the store.
    #[serde(skip)]
    pub is_only_in_memory: bool,
}

/// A picture that goes with a prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredImage {
    pub original: Picture,
    /// The service's copy, for when the original has changed or gone, or is on another machine.
    pub copy: std::path::PathBuf,
}

/// How a prompt reaches its agent. One that was cut off is looked for by the same route.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// Through the input box, and Enter.
    #[default]
    Keys,
    /// As this order to this instance of the agent's link.
    Native { instance: String, order: String },
}

/// When a prompt is typed, and how long it lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// At once and ahead of the others, or not at all. Its caller waits for the result.
    Now,
    /// In its turn, to whichever conversation is open then, for as long as its caller waits.
    WhenReady,
    /// In its turn, to the conversation that it was written for, whatever crashes meanwhile.
    #[default]
    Durable,
}

/// Who wrote a prompt. Only the user's own are found by the user's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    User,
    /// An agent is started with it.
    Start,
    /// It tells of a pull request's failures and comments.
    Feedback,
    /// It tells an agent to go on after its usage limit.
    Limit,
}
