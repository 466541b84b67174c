//! What a link carries. `plugin/messages.d.ts` is the plugins' side of these types.

use std::path::PathBuf;
use std::sync::Arc;

use holdfast_protocol::session::Status;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an agent's interface says of it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct State {
    /// Absent where the agent's own files or its screen give it.
    pub status: Option<Status>,
    pub conversation: Option<String>,
    /// When a turn was last stopped, for an agent whose transcript may not say so.
    pub stopped_at: Option<Timestamp>,
    /// Why no prompt can be given through the link now.
    pub refusal: Option<String>,
    /// What its dialogs ask, the one on the screen first.
    pub requests: Vec<Request>,
    pub limits: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Request {
    pub id: String,
    /// In the agent's own form.
    #[serde(deserialize_with = "shared")]
    pub body: Arc<Value>,
}

fn shared<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Arc<Value>, D::Error> {
    Value::deserialize(from).map(Arc::new)
}

/// One window of a subscription's allowance.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Window {
    pub window: String,
    pub percent_used: f64,
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Order {
    /// No link carries out two orders with one id.
    pub id: String,
    /// In milliseconds since 1970. An agent that was suspended does not carry it out after that.
    pub expires: i64,
    #[serde(flatten)]
    pub command: Command,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Command {
    Prompt {
        conversation: Option<String>,
        text: String,
        images: Vec<Picture>,
        mid_turn: bool,
    },
    /// Puts text into an empty input box.
    Fill {
        text: String,
    },
    Answer {
        request: String,
        reply: Value,
    },
    Interrupt,
    /// Adds text to the conversation for the model to read, and starts no turn.
    Tell {
        text: String,
    },
    /// Ends the turn and every command. It is only for a daemon, where those outlive the terminal.
    StopWork,
    /// Refuses the order with this id, unless it has arrived already.
    Withdraw,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Picture {
    pub path: PathBuf,
    pub media_type: String,
}

/// What has become of an order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Pending,
    Done {
        #[serde(default)]
        left_running: bool,
    },
    /// Nothing was done, and nothing will be.
    Refused { reason: String },
    /// The terminal answered first.
    Lost { was_approved: Option<bool> },
    /// It may or may not have been done.
    Unknown { reason: String },
}

impl Outcome {
    pub const DONE: Outcome = Outcome::Done { left_running: false };

    pub fn refused(reason: impl Into<String>) -> Outcome {
        Outcome::Refused { reason: reason.into() }
    }

    pub fn unknown(reason: impl Into<String>) -> Outcome {
        Outcome::Unknown { reason: reason.into() }
    }
}
