//! One session's record of one pull request.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::invalid::InvalidPr;
use super::key::{Context, PrKey, PrNumber};
use super::repo::Repo;
use super::standing::Standing;
use crate::word_enums::words;

words! {
    /// How a session relates to a pull request. GitHub's own state never changes it.
    PrStatus {
        /// Still responsible, even while idle or after a merge.
        Active = "active",
        /// Finished, and still worth coming back to.
        Done = "done",
        /// Handed off, left behind, or linked in error.
        #[default]
        #[serde(other)]
        Removed = "removed",
    }
}

impl std::str::FromStr for PrStatus {
    type Err = InvalidPr;

    fn from_str(word: &str) -> Result<PrStatus, InvalidPr> {
        let all = [PrStatus::Active, PrStatus::Done, PrStatus::Removed];
        all.into_iter().find(|status| status.name() == word).ok_or(InvalidPr::Status)
    }
}

/// One record, as it is published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self")]
#[schemars(rename = "Pr")]
pub struct Pr {
    /// Its repository.
    #[serde(deserialize_with = "Repo::deserialize_nested")]
    #[schemars(with = "String")]
    pub repo: Repo,
    /// Its number.
    #[schemars(with = "u64")]
    pub number: PrNumber,
    /// How the session relates to it.
    #[serde(default)]
    pub status: PrStatus,
    /// One sentence on why.
    #[schemars(with = "String")]
    pub context: Context,
    /// When the status or context last changed; for display only.
    #[serde(default)]
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// GitHub's title, never the model's.
    pub title: Option<String>,
    /// GitHub's state: `open`, `closed` or `merged`.
    pub state: Option<String>,
    /// Its page.
    #[serde(default)]
    pub url: String,
    /// Its checks, reviews and conflicts.
    #[serde(flatten)]
    pub standing: Standing,
}

impl Serialize for Pr {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct WithHost<'a> {
            #[serde(flatten, with = "Pr")]
            pr: &'a Pr,
            #[serde(skip_serializing_if = "Option::is_none")]
            host: Option<&'a str>,
        }
        WithHost { pr: self, host: self.repo.host() }.serialize(to)
    }
}

/// Its repository gets the host of its page.
impl<'de> Deserialize<'de> for Pr {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Pr, D::Error> {
        Pr::deserialize(from).map(|pr| Pr { repo: pr.repo.on(&pr.url), ..pr })
    }
}

impl Pr {
    /// Which pull request it is.
    pub fn key(&self) -> PrKey {
        PrKey { repo: self.repo.clone(), number: self.number }
    }
}
