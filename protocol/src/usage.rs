//! What agents spend, and the limits that stop them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::word_enums::words;

/// Tokens and cost. A part that the agent does not record is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Spent {
    /// Input that was neither read from a cache nor written to one.
    pub input: Option<u64>,
    /// Output, reasoning included.
    pub output: Option<u64>,
    /// Input that was read from a cache.
    pub cache_read: Option<u64>,
    /// Input that was written to one.
    pub cache_write: Option<u64>,
    /// The cost that the agent itself recorded, in billionths of a dollar. JSON has `cost_usd`.
    #[serde(rename = "cost_usd", with = "dollars")]
    #[schemars(with = "Option<f64>")]
    pub nanodollars: Option<u64>,
}

impl Spent {
    /// Its parts, in the order of the fields.
    pub fn parts(&mut self) -> [&mut Option<u64>; 5] {
        [
            &mut self.input,
            &mut self.output,
            &mut self.cache_read,
            &mut self.cache_write,
            &mut self.nanodollars,
        ]
    }

    /// Adds another to it.
    pub fn add(&mut self, mut other: Spent) {
        for (own, more) in self.parts().into_iter().zip(other.parts()) {
            *own = more.map(|more| own.unwrap_or(0).saturating_add(more)).or(*own);
        }
    }

    /// All its tokens.
    pub fn tokens(&self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add)
    }
}

mod dollars {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(billionths: &Option<u64>, to: S) -> Result<S::Ok, S::Error> {
        billionths.map(|count| count as f64 / 1e9).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
        Ok(Option::<f64>::deserialize(from)?.map(|dollars| (dollars * 1e9).round() as u64))
    }
}

/// What one conversation has spent, with its subagents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// The sums.
    #[serde(flatten)]
    pub spent: Spent,
    /// The input of its latest request, cached or not.
    pub context: Option<u64>,
}

/// One row of a report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Total {
    /// A day, a project, a conversation's id, an agent or a pull request.
    pub key: String,
    /// A conversation's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The sums.
    #[serde(flatten)]
    pub spent: Spent,
}

words! {
    /// What a report is divided by.
    By {
        /// The local day.
        #[default]
        Day = "day",
        /// The project.
        Project = "project",
        /// The conversation.
        Session = "session",
        /// The kind of agent.
        Agent = "agent",
        /// The pull requests that were active.
        Pr = "pr",
    }
}

/// A usage limit that has ended a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Limit {
    /// When it resets, if the agent says.
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
}

impl Limit {
    /// One that resets then.
    pub fn until(resets_at: Option<Timestamp>) -> Limit {
        Limit { resets_at }
    }
}

/// How much of one window of a subscription's allowance is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlanLimit {
    /// The agent's folder, if the session has chosen one. Each folder has its own sign-in.
    pub profile: Option<String>,
    /// The window's length, such as `5h` or `7d`, or else the agent's word for it.
    pub window: String,
    /// It is over 100 if the limit has been exceeded.
    pub percent_used: u32,
    /// When the window resets, if the agent says.
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
}
