//! Opening a pull request, unless its branch has one.

use holdfast_protocol::prs::Repo;
use serde_json::{Value, json};

use crate::github::{GitHub, QueryError};

/// Forks may each have a branch of the same name, so there may be several.
const LOOK: &str = "query($owner: String!, $name: String!, $base: String!, $head: String!) { \
    repository(owner: $owner, name: $name) { id ref(qualifiedName: $base) { name } \
    pullRequests(headRefName: $head, states: OPEN, first: 100) { nodes { number headRepository { nameWithOwner } } } } }";
const OPEN: &str = "mutation($input: CreatePullRequestInput!) { \
    createPullRequest(input: $input) { pullRequest { number } } }";

/// A pull request from the branch `head` of one repository to the branch `base` of it or another.
pub struct Proposal<'a> {
    pub github: GitHub,
    pub token: String,
    pub head: (&'a Repo, &'a str),
    pub base: (&'a Repo, &'a str),
}

/// What GitHub has before anything is pushed.
pub struct Situation {
    repository_id: String,
    pub has_base: bool,
    /// The number of the branch's open pull request.
    pub open: Option<u64>,
}

impl Proposal<'_> {
    /// The one field of an answer, or GitHub's reason for leaving it out.
    async fn ask(&self, query: &str, field: &str, variables: Value) -> Result<Value, QueryError> {
        let mut answer = self.github.query(query, &variables, &self.token).await?;
        if answer.data[field].is_null() {
            let why = answer.refusals.first().map_or("it gave no reason", |(_, why)| why);
            return Err(QueryError::of(format!("{} has refused: {why}", self.github.host())));
        }
        Ok(answer.data[field].take())
    }

    pub async fn look(&self) -> Result<Situation, QueryError> {
        let ((owner, name), base) = (self.base.0.parts(), format!("refs/heads/{}", self.base.1));
        let variables = json!({ "owner": owner, "name": name, "base": base, "head": self.head.1 });
        let repository = self.ask(LOOK, "repository", variables).await?;
        let is_ours = |pr: &&Value| {
            let from = pr["headRepository"]["nameWithOwner"].as_str();
            from.is_some_and(|from| from.eq_ignore_ascii_case(self.head.0.as_str()))
        };
        let mut open = repository["pullRequests"]["nodes"].as_array().into_iter().flatten();
        Ok(Situation {
            repository_id: repository["id"].as_str().unwrap_or_default().to_owned(),
            has_base: repository["ref"].is_object(),
            open: open.find(is_ours).and_then(|pr| pr["number"].as_u64()),
        })
    }

    /// Gives the new pull request's number. GitHub refuses a second one for the same two branches.
    pub async fn open(
        &self,
        situation: &Situation,
        (title, body): (&str, &str),
        is_draft: bool,
    ) -> Result<u64, QueryError> {
        let head = match self.head {
            (repo, branch) if repo.as_str() == self.base.0.as_str() => branch.to_owned(),
            (fork, branch) => format!("{}:{branch}", fork.parts().0),
        };
        let input = json!({
            "repositoryId": situation.repository_id, "baseRefName": self.base.1, "headRefName": head,
            "title": title, "body": body, "draft": is_draft,
        });
        let made = self.ask(OPEN, "createPullRequest", json!({ "input": input })).await?;
        made["pullRequest"]["number"]
            .as_u64()
            .ok_or(QueryError::of("GitHub has named no pull request"))
    }
}
