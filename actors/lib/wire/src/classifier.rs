//! What the classifier answers.

use std::path::PathBuf;

pub use holdfast_protocol::messages::classifier::{
    Answered, Cause, Prompt, Reply, Status, Unanswered,
};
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
