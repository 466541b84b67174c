//! What can be done to an agent, and what comes of it, whichever way it reaches the agent.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::session::Ask;
use crate::word_enums::words;

/// Which of an ask's options are meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// As [`Ask::choose`] reads them.
    Words(String),
    /// Counted from 1, whatever the labels say.
    Positions(Vec<usize>),
}

impl Choice {
    /// The places, from 0, of the options that it names.
    pub fn places(&self, ask: &Ask) -> Result<Vec<usize>, Failure> {
        match self {
            Choice::Words(words) => ask.choose(words),
            Choice::Positions(positions) => ask.choose_positions(positions),
        }
    }
}

/// What the user says to an ask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// Chooses among its options.
    Choose {
        /// Which.
        choice: Choice,
        /// Whether the user has read the screen, and so may approve an ask that is cut.
        allow_cut: bool,
    },
    /// Answers a question in the user's own words, or refuses a permission or a plan with an instruction.
    Words(String),
    /// Ticks boxes of a question that takes several answers, and adds the user's own words to those.
    ChooseAndAdd {
        /// Which boxes.
        choice: Choice,
        /// The words.
        words: String,
    },
    /// Closes a dialog or a menu.
    Cancel,
}

/// What came of a [`Response`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answered {
    /// What was chosen.
    pub label: String,
    /// Whether the dialog was then seen to go.
    pub confirmed: bool,
    /// What is left for the user to do in the terminal, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

words! {
    /// What became of a prompt that was typed.
    Delivery {
        /// The agent's transcript has it. Where none would record it, the screen shows that the agent took it.
        Delivered = "delivered",
        /// Enter was pressed, and nothing exists that could show its arrival, as in a shell.
        Unchecked = "unchecked",
        /// It was pasted, but Enter was not safe to press, or did not take it.
        LeftInDraft = "left_in_draft",
        /// Enter was pressed, and the sign that should follow has not. Do not send it again unseen.
        #[default]
        #[serde(other)]
        Unconfirmed = "unconfirmed",
    }
}
