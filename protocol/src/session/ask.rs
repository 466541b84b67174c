//! What a dialog wants from the user.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::word_enums::words;

words! {
    /// The sort of dialog that blocks an agent.
    AskKind {
        /// Permission to use a tool.
        Permission = "permission",
        /// A question from the agent.
        Question = "question",
        /// A plan to approve.
        Plan = "plan",
        /// Any other dialog or menu.
        #[default]
        #[serde(other)]
        Dialog = "dialog",
    }
}

/// What a dialog wants from the user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ask {
    /// Names this one appearance of the dialog; never reused.
    pub id: String,
    /// The sort of dialog.
    pub kind: AskKind,
    /// What is asked.
    pub text: String,
    /// The choices, in the order shown.
    pub options: Vec<AskOption>,
    /// Whether several may be chosen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub multiple: bool,
    /// What the tool would write: a file's content, or the diff of an edit.
    pub detail: Option<String>,
    /// Whether part of what would be approved is missing from the text and the detail.
    pub cut: bool,
}

impl Ask {
    /// Sets each option's description, in order. An empty one stands for none.
    pub fn describe(&mut self, descriptions: impl IntoIterator<Item = String>) {
        for (option, text) in self.options.iter_mut().zip(descriptions) {
            option.description = Some(text).filter(|text| !text.is_empty());
        }
    }
}

/// One choice in a dialog.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AskOption {
    /// The choice as the agent words it.
    pub label: String,
    /// What the agent says about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl<T: Into<String>> From<T> for AskOption {
    fn from(label: T) -> AskOption {
        AskOption { label: label.into(), description: None }
    }
}
