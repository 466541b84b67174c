//! Finding out who can push to a repository.
//!
//! GitHub says so of a review's author, and not of someone who comments in the conversation. Being
//! a member or a collaborator proves nothing, since either may only be allowed to read.

use std::collections::BTreeMap;

use holdfast_protocol::prs::Repo;
use serde_json::{Value, json};

use crate::facts::nodes;
use crate::github::{GitHub, QueryError, query_of};

/// The most people who are looked up for one pull request.
const MAX_PEOPLE: usize = 30;

#[derive(Default)]
pub struct Writers {
    /// Whether each login can push. A missing login counts as unable to.
    pub known: BTreeMap<String, bool>,
    pub requests: u32,
}

fn is_login(login: &str) -> bool {
    login.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Writers {
    fn unknown<'a>(&self, logins: &[&'a str]) -> Vec<&'a str> {
        let mut unknown = Vec::new();
        for login in logins {
            if is_login(login) && !self.known.contains_key(*login) && !unknown.contains(login) {
                unknown.push(*login);
            }
        }
        unknown.truncate(MAX_PEOPLE);
        unknown
    }

    /// Looks up the `associated`, whom GitHub links with the repository, and then `others`.
    pub async fn look_up(
        &mut self,
        github: &GitHub,
        token: &str,
        repo: &Repo,
        associated: &[&str],
        others: &[&str],
    ) -> Result<(), QueryError> {
        let (owner, name) = repo.parts();
        let collaborator = |login: &str| {
            format!(
                "repository(owner: \"{owner}\", name: \"{name}\") {{
                  collaborators(login: \"{login}\", first: 1) {{ edges {{ permission node {{ login }} }} }} }}"
            )
        };
        let may_write = |login: &str, repository: &Value| {
            Some(repository["collaborators"]["edges"].as_array()?.iter().any(|edge| {
                edge["node"]["login"] == login
                    && matches!(edge["permission"].as_str(), Some("WRITE" | "MAINTAIN" | "ADMIN"))
            }))
        };
        self.ask(github, token, &[associated, others].concat(), collaborator, may_write).await?;

        // Only those who can push may list collaborators. Anyone may read a review of another pull request.
        let review = |login: &str| {
            format!(
                "search(query: \"repo:{repo} is:pr reviewed-by:{login}\", type: ISSUE, first: 1) {{ nodes {{
                  ... on PullRequest {{ reviews(author: \"{login}\", last: 1) {{ nodes {{ authorCanPushToRepository }} }} }} }} }}"
            )
        };
        let could_push = |_: &str, found: &Value| {
            nodes(&nodes(found).next()?["reviews"]).next()?["authorCanPushToRepository"].as_bool()
        };
        self.ask(github, token, associated, review, could_push).await
    }

    /// One request, with a `field` for each login that is not yet known.
    async fn ask(
        &mut self,
        github: &GitHub,
        token: &str,
        logins: &[&str],
        field: impl Fn(&str) -> String,
        read: impl Fn(&str, &Value) -> Option<bool>,
    ) -> Result<(), QueryError> {
        let logins = self.unknown(logins);
        if logins.is_empty() {
            return Ok(());
        }
        let query = query_of(logins.iter().map(|login| field(login)));
        self.requests += 1;
        let answer = github.query(&query, &json!({}), token).await?;
        for (index, login) in logins.into_iter().enumerate() {
            let can_push = read(login, &answer.data[format!("p{index}")]);
            self.known.extend(can_push.map(|can_push| (login.to_owned(), can_push)));
        }
        Ok(())
    }
}
