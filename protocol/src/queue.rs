//! Prompts that the service keeps until their agent can take them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::obstacle::Obstacle;
use crate::session::SessionId;
use crate::word_enums::words;

/// How many unfinished prompts one session may have.
pub const MAX_PROMPTS: usize = 100;
/// The longest prompt that is typed. Anything longer is better given as a file.
pub const MAX_PROMPT_BYTES: usize = 256 << 10;

words! {
    /// How far a prompt has come.
    #[non_exhaustive]
    PromptState {
        /// It waits for its agent.
        #[default]
        Queued = "queued",
        /// It is being typed.
        Typing = "typing",
        /// The agent's transcript has it, or the screen shows that the agent took it.
        Delivered = "delivered",
        /// It was typed, and nothing exists that could show its arrival.
        Unconfirmed = "unconfirmed",
        /// The user took it back.
        Cancelled = "cancelled",
        /// It was not typed, and waits for the user to retry or cancel it.
        Held = "held",
        /// It may or may not have arrived. The prompts behind it wait.
        #[serde(other)]
        Uncertain = "uncertain",
    }
}

impl PromptState {
    /// Whether nothing more will happen to it.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Delivered | Self::Unconfirmed | Self::Cancelled)
    }

    /// Whether it stays as it is until the user retries or cancels it.
    pub fn needs_user(self) -> bool {
        matches!(self, Self::Held | Self::Uncertain)
    }
}

/// One entry of the queue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct QueuedPrompt {
    /// The key that it was queued under.
    pub id: String,
    /// The session that it is for.
    pub session: SessionId,
    /// That session's name when the prompt was queued.
    pub session_name: String,
    /// Its first 4,000 characters.
    pub text: String,
    /// The ids of its pictures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<String>,
    /// How far it has come.
    pub state: PromptState,
    /// Why it waits, is held, or is uncertain.
    pub reason: Option<String>,
    /// What it waits for, if that has a name.
    pub obstacle: Option<Obstacle>,
}
