//! What the host says of a pull request's checks, reviews and conflicts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::key::{PrKey, PrNumber};
use super::repo::Repo;
use crate::word_enums::words;

words! {
    /// The checks of a pull request's last commit.
    Checks {
        /// All have passed.
        Passing = "passing",
        /// One has failed.
        Failing = "failing",
        /// Some have yet to end.
        #[default]
        #[serde(other)]
        Pending = "pending",
    }
}

words! {
    /// What the reviewers have decided.
    Review {
        /// It may be merged.
        Approved = "approved",
        /// Its author has work to do.
        #[default]
        ChangesRequested = "changes_requested",
    }
}

/// Each part is `None` where there is none, or it is not known. No part changes a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Standing {
    /// Its checks.
    pub checks: Option<Checks>,
    /// Its reviews.
    pub review: Option<Review>,
    /// Whether it conflicts with its base.
    pub conflicts: Option<bool>,
}

impl Standing {
    /// What its author has to mend, in words.
    pub fn troubles(&self) -> Vec<&'static str> {
        let all = [
            (self.checks == Some(Checks::Failing), "checks failing"),
            (self.review == Some(Review::ChangesRequested), "changes requested"),
            (self.conflicts == Some(true), "conflicts"),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect()
    }
}

/// The open pull request whose head is a checkout's branch. It is no record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct BranchPr {
    /// Its repository's `owner/name`.
    pub repo: String,
    /// Its number.
    pub number: u64,
    /// That repository's host.
    pub host: String,
    /// Its title.
    pub title: String,
    /// Its page.
    pub url: String,
    /// Its checks, reviews and conflicts.
    #[serde(flatten)]
    pub standing: Standing,
}

impl BranchPr {
    /// Which pull request it is.
    pub fn key(&self) -> Option<PrKey> {
        Some(PrKey {
            repo: Repo::nested(&self.repo).ok()?.on(&self.host),
            number: PrNumber::try_from(self.number).ok()?,
        })
    }
}

/// What a pull request needs from its author.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Feedback {
    /// Its page.
    pub url: String,
    /// The checks that have failed.
    pub checks: Vec<Remark>,
    /// The comments of unresolved threads, of reviews that ask for changes or only comment, and of its conversation.
    pub comments: Vec<Remark>,
    /// Whether it conflicts with its base.
    pub conflicts: bool,
    /// How many comments were left out because their authors are not known to have write access.
    pub withheld: u32,
    /// Why `checks` may be incomplete, if GitHub keeps some of them from the token.
    pub checks_hidden: Option<String>,
    /// All of that as a prompt. It is empty if there is nothing to do.
    pub text: String,
}

/// A failed check, or a comment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Remark {
    /// The check's name, or the comment's author.
    pub name: String,
    /// The workflow that the check is a job of.
    pub workflow: Option<String>,
    /// Its page.
    pub url: Option<String>,
    /// The file that it is about.
    pub path: Option<String>,
    /// The line there.
    pub line: Option<u64>,
    /// Whether the code that the comment is about has changed since. `line` is then where it was.
    pub outdated: bool,
    /// What it says.
    pub text: String,
}
