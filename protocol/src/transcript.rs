//! A conversation as it is read: messages, a page at a time.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::word_enums::words;

words! {
    /// Who wrote a message.
    Author {
        /// The user.
        User = "user",
        /// The agent.
        Agent = "agent",
        /// A tool call with its output, or a notice such as an error.
        #[default]
        #[serde(other)]
        Tool = "tool",
    }
}

/// One message. Its text has no control characters, but for line feeds and tabs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Message {
    /// Who wrote it.
    pub role: Author,
    /// What was written. An agent's text is Markdown.
    pub text: String,
    /// When, if the transcript says.
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    /// The ids of the pictures that Holdfast sent with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<String>,
}

impl Message {
    /// A message with `text` made plain. A prompt's pictures are taken out of it.
    pub fn new(role: Author, text: &str, at: Option<Timestamp>) -> Message {
        let text = crate::text::plain(text);
        let (text, pictures) =
            if role == Author::User { crate::image::split(&text) } else { (text, Vec::new()) };
        Message { role, text, at, pictures }
    }
}

/// Which part of a conversation to read. An offset comes from an earlier [`Page`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Up to this many turns, which end at an offset or else at the end.
    Turns {
        /// How many.
        count: u32,
        /// A page's [`Page::start`].
        before: Option<u64>,
    },
    /// What has been written since.
    After {
        /// A page's [`Page::end`].
        offset: u64,
    },
}

/// Some messages of a conversation, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Page {
    /// The messages.
    pub messages: Vec<Message>,
    /// Whether the conversation goes further back.
    pub more: bool,
    /// Whether there is no transcript, so that the one message is the text of the screen.
    pub from_screen: bool,
    /// The conversation that the offsets belong to.
    pub conversation: Option<String>,
    /// The offset at which this page starts.
    pub start: u64,
    /// The offset at which it ends.
    pub end: u64,
    /// Whether the page ends in the middle of a turn.
    pub in_turn: bool,
}
