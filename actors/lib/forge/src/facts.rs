//! What is asked about pull requests in one batch, and what the answers mean.

use std::fmt;

use holdfast_protocol::prs::{Checks, PrKey, Repo, Review, Standing};
use holdfast_protocol::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// GitHub's own limit.
const MAX_TITLE_CHARS: usize = 256;
/// Each list in a query costs a hundredth of a point, so a hundred pull requests cost two.
const FIELDS: &str = "title state updatedAt headRefOid mergeable reviewDecision \
    latestOpinionatedReviews(first: 20, writersOnly: true) { nodes { state } } \
    commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }";

/// Something on one host. Its repository has no host of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Subject {
    Pr(PrKey),
    /// The open pull requests from a branch of this name, to this repository or to its parent.
    Branch {
        repo: Repo,
        branch: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub title: String,
    /// Empty once it can no longer be found.
    pub state: String,
    pub standing: Standing,
    /// Its last commit, and when anything of it last changed.
    pub head: String,
    pub updated: String,
    /// For a branch: each pull request, and the repository that its head is in.
    pub prs: Vec<(PrKey, Repo)>,
}

impl Subject {
    pub fn of(key: &PrKey) -> Subject {
        Subject::Pr(PrKey { repo: key.repo.on(""), number: key.number })
    }

    /// A repository's name holds nothing that would need escaping, and JSON's escapes are GraphQL's.
    pub(crate) fn field(&self) -> String {
        let (repo, inner) = match self {
            Subject::Pr(key) => {
                (&key.repo, format!("pullRequest(number: {}) {{ {FIELDS} }}", key.number))
            }
            Subject::Branch { repo, branch } => {
                let list = format!(
                    "nameWithOwner pullRequests(headRefName: {}, states: OPEN, last: 30) {{ nodes {{ number headRepository {{ nameWithOwner }} }} }}",
                    json!(branch)
                );
                (repo, format!("{list} parent {{ {list} }}"))
            }
        };
        let (owner, name) = repo.parts();
        format!("repository(owner: \"{owner}\", name: \"{name}\") {{ {inner} }}")
    }

    pub(crate) fn read(&self, repository: &Value) -> Option<Facts> {
        if let Subject::Pr(_) = self {
            return Facts::of_graphql(&repository["pullRequest"]);
        }
        let name = |repo: &Value| repo["nameWithOwner"].as_str()?.parse::<Repo>().ok();
        let one = |repo: &Value, pr: &Value| {
            let number = pr["number"].as_u64()?.try_into().ok()?;
            Some((PrKey { repo: name(repo)?, number }, name(&pr["headRepository"])?))
        };
        let lists = [&repository["parent"], repository].into_iter();
        let prs = lists
            .flat_map(|repo| nodes(&repo["pullRequests"]).rev().filter_map(move |pr| one(repo, pr)))
            .collect();
        repository.is_object().then(|| Facts { state: "open".to_owned(), prs, ..Facts::default() })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Pr(key) => key.fmt(formatter),
            Subject::Branch { repo, .. } => repo.fmt(formatter),
        }
    }
}

pub(crate) fn nodes(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list["nodes"].as_array().into_iter().flatten()
}

impl Facts {
    fn titled(title: &Value, state: &str) -> Option<Facts> {
        let state = state.to_ascii_lowercase();
        let title = text::line(title.as_str()?, MAX_TITLE_CHARS);
        let is_known = matches!(&*state, "open" | "closed" | "merged");
        is_known.then(|| Facts { title, state, ..Facts::default() })
    }

    pub(crate) fn of_rest(pr: &Value) -> Option<Facts> {
        let is_merged = pr["merged"] == true || pr["merged_at"].is_string();
        Facts::titled(&pr["title"], if is_merged { "merged" } else { pr["state"].as_str()? })
    }

    fn of_graphql(pr: &Value) -> Option<Facts> {
        let mut facts = Facts::titled(&pr["title"], pr["state"].as_str()?)?;
        [facts.head, facts.updated] = ["headRefOid", "updatedAt"]
            .map(|name| text::line(pr[name].as_str().unwrap_or_default(), 64));
        if facts.state != "open" {
            return Some(facts);
        }
        let rollup = &pr["commits"]["nodes"][0]["commit"]["statusCheckRollup"];
        facts.standing.checks = rollup["state"].as_str().map(|state| match state {
            "SUCCESS" => Checks::Passing,
            "FAILURE" | "ERROR" => Checks::Failing,
            _ => Checks::Pending,
        });
        // A repository that requires no review has no decision, whatever its reviewers have said.
        let has = |word: &str| {
            pr["reviewDecision"] == word
                || pr["reviewDecision"].is_null()
                    && nodes(&pr["latestOpinionatedReviews"]).any(|review| review["state"] == word)
        };
        facts.standing.review = has("CHANGES_REQUESTED")
            .then_some(Review::ChangesRequested)
            .or(has("APPROVED").then_some(Review::Approved));
        let mergeable = pr["mergeable"].as_str().filter(|word| *word != "UNKNOWN");
        facts.standing.conflicts = mergeable.map(|word| word == "CONFLICTING");
        Some(facts)
    }
}
