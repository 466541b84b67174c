//! An agent's request as the asks that the user sees, and the user's answers to those.

use holdfast_protocol::session::{Ask, AskKind, AskOption};
use serde_json::Value;

use crate::json::{items, string};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    /// One after another. Only a dialog of several questions has more than one.
    pub asks: Vec<Ask>,
    /// Whether the link cannot answer it, so that only keys can.
    pub needs_keys: bool,
    /// Whether the dialog is the terminal's own, and only inferred from what the link says. The link
    /// can do what an option does, but cannot close the dialog or see it closed.
    pub is_inferred: bool,
}

impl From<Vec<Ask>> for Form {
    fn from(asks: Vec<Ask>) -> Form {
        Form { asks, ..Form::default() }
    }
}

/// The user's answer to one ask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given {
    /// The places of the chosen options, from 0.
    Options(Vec<usize>),
    /// The user's own answer to a question.
    Words(String),
    /// Both, for a question that takes several answers.
    OptionsAndWords(Vec<usize>, String),
    /// Closes a question, and refuses anything else.
    Cancel,
}

impl Given {
    /// The one chosen place.
    pub(crate) fn place(&self) -> Option<usize> {
        if let Given::Options(places) = self { places.first().copied() } else { None }
    }

    /// The answer to a question in words: the chosen labels, and the user's own.
    pub(crate) fn labels(&self, ask: &Ask) -> Vec<String> {
        let label = |place: &usize| Some(ask.options.get(*place)?.label.clone());
        match self {
            Given::Options(places) => places.iter().filter_map(label).collect(),
            Given::Words(words) => vec![words.trim_end().to_owned()],
            Given::OptionsAndWords(places, words) => {
                places.iter().filter_map(label).chain([words.trim_end().to_owned()]).collect()
            }
            Given::Cancel => Vec::new(),
        }
    }
}

/// A question in the shape that several agents share: `question`, and `options` with a `label` and a `description`.
pub(crate) fn question(asked: &Value, multiple: bool) -> Ask {
    let option = |option: &Value| AskOption {
        label: string(&option["label"]),
        description: option["description"].as_str().map(str::to_owned),
    };
    let options = items(&asked["options"]).iter().map(option).collect();
    let text = string(&asked["question"]);
    Ask { kind: AskKind::Question, text, options, multiple, ..Ask::default() }
}

pub(crate) fn permission(
    text: String,
    detail: Option<String>,
    labels: impl IntoIterator<Item = impl Into<AskOption>>,
) -> Ask {
    let options = labels.into_iter().map(Into::into).collect();
    Ask { kind: AskKind::Permission, text, detail, options, ..Ask::default() }
}
