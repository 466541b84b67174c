//! What the classifier answers. It passes prompts to a model, and knows nothing of sessions.

use std::path::PathBuf;

use holdfast_protocol::board::{ModelHealth, ModelUsage};
use serde::{Deserialize, Serialize};

use crate::holder::PidAndStart;

/// A request to the classifier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// A [`Reply::Status`] now, and whenever it changes.
    Subscribe,
    /// One call, with its retries, for text that the user has chosen to send, as with `replay`.
    Classify { agent: String, prompt: Prompt },
    /// One call for a session's text. It is a kind of its own, so that a classifier which would
    /// ignore `origin` refuses it.
    ClassifySession { agent: String, prompt: Prompt, origin: Origin },
    #[serde(other)]
    Unknown,
}

/// The classifier's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Status(Status),
    Answered(Answered),
    Unanswered(Unanswered),
    #[serde(other)]
    Unknown,
}

impl crate::Request for Request {
    type Reply = Reply;
}

/// The agent whose text a call has. The classifier finds that agent's account from this, so no key
/// passes between roles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub process: PidAndStart,
    /// The folder that it works in, and the main checkout of that folder's project.
    pub folders: Vec<PathBuf>,
}

/// All that a model is sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub system: String,
    pub prompt: String,
    /// The answer's JSON Schema, as JSON text.
    pub schema: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answered {
    /// A JSON object, as text. Nothing in it has been checked.
    pub json: String,
    /// Absent where the provider does not say.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unanswered {
    pub cause: Cause,
    /// For the user. It never holds a key.
    pub message: String,
}

/// Why a call has no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The answer was cut off, or the prompt was too long. Less evidence may do.
    Oversized,
    /// The model declined this text.
    Refused,
    /// No provider serves this kind of agent.
    NoProvider,
    OverBudget,
    #[default]
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub health: ModelHealth,
    /// The one kind of agent that is served, under `provider = "auto"`.
    pub only_agent: Option<String>,
    /// Where the text goes, why calls fail, or how to get a provider.
    pub note: Option<String>,
    pub usage: Option<ModelUsage>,
}

impl Status {
    /// Whether a call for this kind of agent is worth making.
    pub fn serves(&self, agent: &str) -> bool {
        matches!(self.health, ModelHealth::Ok | ModelHealth::Failing)
            && self.only_agent.as_deref().is_none_or(|only| only == agent)
    }
}
