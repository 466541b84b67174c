//! GitHub's API: where it is, what to send it, and what its answers mean.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use holdfast_http::{Response, Server};
use holdfast_protocol::prs::PrKey;
use holdfast_protocol::text;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::answer::{Answer, gave_up, hides_checks, is_refusal, why_hidden};
use crate::facts::{Facts, Subject};
use crate::schedule::Outcome;

/// GraphQL's integers have 32 bits, and one that is larger fails the whole query.
pub const MAX_NUMBER: u64 = i32::MAX as u64;
/// GitHub itself gives up on a query after 10 seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_MESSAGE_CHARS: usize = 300;

pub struct GitHub {
    server: Server,
    rest_path: String,
    graphql_path: String,
    /// Where its pages are, such as `https://github.com`.
    pub site: String,
}

/// The token was not accepted.
pub struct Rejected;

/// Why a query gave nothing.
#[derive(Debug)]
pub struct QueryError {
    pub message: String,
    /// Until when GitHub wants no request.
    pub quiet_until: Option<i64>,
    /// Whether the query exceeded GitHub's limits, so that a smaller query may work.
    pub is_too_large: bool,
}

impl QueryError {
    pub fn of(message: impl ToString) -> QueryError {
        QueryError { message: message.to_string(), quiet_until: None, is_too_large: false }
    }
}

/// The web page of a pull request on this site.
pub fn page(site: &str, key: &PrKey) -> String {
    format!("{site}/{}/pull/{}", key.repo, key.number)
}

impl GitHub {
    /// Enterprise Server has its API under `/api`; github.com and ghe.com on a host of its own.
    pub fn at(api_url: &str) -> Result<GitHub, holdfast_http::Error> {
        let server = Server::new(api_url, TIMEOUT)?;
        let (origin, path) = (server.origin(), server.path().trim_end_matches("/graphql"));
        let root = path.trim_end_matches("/v3").strip_suffix("/api");
        let (site, rest_path, graphql_path) = match root {
            Some(root) => (origin + root, format!("{root}/api/v3"), format!("{root}/api/graphql")),
            None => (origin.replacen("://api.", "://", 1), path.into(), format!("{path}/graphql")),
        };
        Ok(GitHub { server, rest_path, graphql_path, site })
    }

    /// The name that `gh` knows it by.
    pub fn host(&self) -> &str {
        self.site.split('/').nth(2).unwrap_or_default()
    }

    /// The answer to a query that has no error, other than parts that the token may not read.
    pub async fn query(
        &self,
        query: &str,
        variables: &Value,
        token: &str,
    ) -> Result<Answer, QueryError> {
        let headers = [("authorization", format!("Bearer {token}"))];
        let body = json!({"query": query, "variables": variables});
        let response = self.request(&self.graphql_path, &headers, Some(body.to_string())).await?;
        let mut body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let words = |error: &Value| {
            let message = error["message"].as_str().unwrap_or("no data");
            text::line(&message.replace(token, "[token]"), MAX_MESSAGE_CHARS)
        };
        let quiet_until = quiet_until(&response, Timestamp::now());
        let errors = body["errors"].as_array().into_iter().flatten();
        let fault = if body["data"].is_object() {
            errors.clone().find(|error| !is_refusal(error))
        } else {
            errors.clone().next().or(Some(&body))
        };
        if let Some(fault) = fault {
            let message = format!("{} answered {}: {}", self.host(), response.status, words(fault));
            let is_too_large = gave_up(&response, &body);
            return Err(QueryError { message, quiet_until, is_too_large });
        }
        let refusals = errors.map(|error| (error["path"].clone(), words(error))).collect();
        Ok(Answer { data: body["data"].take(), refusals, quiet_until })
    }

    async fn request(
        &self,
        path: &str,
        headers: &[(&'static str, String)],
        body: Option<String>,
    ) -> Result<Response, QueryError> {
        let began = Instant::now();
        self.server.request(path, headers, body).await.map_err(|error| QueryError {
            is_too_large: began.elapsed() >= TIMEOUT
                || matches!(error, holdfast_http::Error::TooLarge(_)),
            ..QueryError::of(error)
        })
    }

    /// Asks about a batch. GraphQL needs a token; without one, the batch is a single pull request.
    pub(crate) async fn ask_once(
        &self,
        batch: &[Subject],
        token: Option<&str>,
    ) -> Result<Outcome, Rejected> {
        let mut headers = vec![("accept", "application/vnd.github+json".to_owned())];
        headers.extend(token.map(|token| ("authorization", format!("Bearer {token}"))));
        let (path, body) = match (token, batch) {
            (None, [Subject::Pr(PrKey { repo, number })]) => {
                (format!("{}/repos/{repo}/pulls/{number}", self.rest_path), None)
            }
            _ => {
                let query = query_of(batch.iter().map(Subject::field));
                (self.graphql_path.clone(), Some(json!({ "query": query }).to_string()))
            }
        };
        let response = match self.request(&path, &headers, body).await {
            Ok(response) if response.status == 401 && token.is_some() => return Err(Rejected),
            Ok(response) => response,
            Err(QueryError { message, is_too_large, .. }) => {
                tracing::warn!("no titles: {message}");
                return Ok(Outcome { is_too_large, ..Outcome::default() });
            }
        };
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let found = match (token, response.status) {
            (Some(_), 200) => body["data"].is_object().then(|| from_graphql(batch, &body["data"])),
            (None, 200) => {
                Facts::of_rest(&body).map(|facts| batch.iter().cloned().zip([facts]).collect())
            }
            // Renamed, private or absent, deleted, or blocked.
            (None, 301 | 404 | 410 | 451) => Some(BTreeMap::new()),
            _ => None,
        };
        let redacted = |words: &str| {
            let words = token.map_or_else(|| words.into(), |token| words.replace(token, "[token]"));
            text::line(&words, MAX_MESSAGE_CHARS)
        };
        let quiet_until = quiet_until(&response, Timestamp::now());
        let is_too_large = gave_up(&response, &body);
        let mut outcome = Outcome { found, quiet_until, is_too_large, ..Outcome::default() };
        let complaint = read_errors(batch, &body["errors"], &mut outcome);
        outcome.refusal = outcome.refusal.as_deref().map(redacted);
        if outcome.found.is_none() || complaint.is_some() {
            let words = body["message"].as_str().or(complaint).unwrap_or("no pull requests");
            let (origin, words) = (self.server.origin(), redacted(words));
            tracing::warn!(
                "titles are missing: {origin}{path} answered {}: {words}",
                response.status
            );
        }
        Ok(outcome)
    }
}

/// Adds to `outcome` what a GraphQL reply's `errors` say, and returns the first message that is
/// about more than an absent pull request. They come with status 200, beside whatever was found.
fn read_errors<'a>(batch: &[Subject], errors: &'a Value, outcome: &mut Outcome) -> Option<&'a str> {
    let is_missing =
        |key: &&Subject| outcome.found.as_ref().is_none_or(|found| !found.contains_key(key));
    let (mut complaint, mut failed) = (None, BTreeSet::new());
    for error in errors.as_array()?.iter().filter(|error| error["type"] != "NOT_FOUND") {
        let message = error["message"].as_str().unwrap_or("it gave no reason");
        complaint.get_or_insert(message);
        let index =
            error["path"][0].as_str().and_then(|alias| alias.strip_prefix('p')?.parse().ok());
        let named = index.and_then(|index: usize| batch.get(index));
        if is_refusal(error) {
            let what = named.map_or("a pull request".to_owned(), Subject::to_string);
            outcome.refusal.get_or_insert(if hides_checks(&error["path"]) {
                format!("the checks of {what} are not all known: {}", why_hidden(message))
            } else {
                format!("GitHub does not show {what}: {message}")
            });
        } else {
            // A partial answer is dropped, because the checks or reviews that it lacks would seem to be deleted.
            match named {
                Some(subject) => failed.extend([subject]),
                None => failed.extend(batch.iter().filter(is_missing)),
            }
        }
    }
    outcome.found.iter_mut().for_each(|found| found.retain(|subject, _| !failed.contains(subject)));
    if failed.len() == batch.len() {
        outcome.found = None;
    }
    outcome.failed = failed.into_iter().cloned().collect();
    complaint
}

/// One query for all these fields, whose answers are named `p0`, `p1` and so on.
pub(crate) fn query_of(fields: impl Iterator<Item = String>) -> String {
    let named = fields.enumerate().map(|(index, field)| format!("p{index}: {field}\n"));
    format!("query {{\n{}}}", named.collect::<String>())
}

/// A missing pull request is null, with an entry under `errors`, and the others are still there.
fn from_graphql(batch: &[Subject], data: &Value) -> BTreeMap<Subject, Facts> {
    let found = |(index, subject): (usize, &Subject)| {
        Some((subject.clone(), subject.read(&data[format!("p{index}")])?))
    };
    batch.iter().enumerate().filter_map(found).collect()
}

/// When the rate limit resets, if it is used up. A successful request can use it up too.
fn quiet_until(response: &Response, now: Timestamp) -> Option<i64> {
    let is_spent = response.header("x-ratelimit-remaining") == Some("0");
    let reset = response.header("x-ratelimit-reset").and_then(|reset| reset.parse::<i64>().ok());
    let reset = reset.filter(|&reset| is_spent && reset > now.as_second());
    let asked = response.retry_after(now);
    let asked = asked.map(|wait| now.as_second().saturating_add_unsigned(wait.as_secs()));
    // A second more, since our times are rounded down.
    reset.max(asked).map(|time| time.saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_a_failure_unless_the_pr_is_absent_or_refused() {
        let key = |number: u64| {
            Subject::Pr(PrKey { repo: "a/b".parse().unwrap(), number: number.try_into().unwrap() })
        };
        let read = |errors: Value| {
            let mut outcome = Outcome { found: Some(BTreeMap::new()), ..Outcome::default() };
            read_errors(&[1, 2, 3].map(key), &errors, &mut outcome);
            outcome
        };
        let mixed = read(json!([
            {"type": "NOT_FOUND", "path": ["p0"]},
            {"type": "FORBIDDEN", "path": ["p1"], "message": "SAML"},
            {"path": ["p2", "pullRequest"], "message": "Something went wrong"},
        ]));
        assert_eq!((mixed.found.is_some(), mixed.failed), (true, vec![key(3)]));
        assert_eq!(mixed.refusal.unwrap(), "GitHub does not show a/b#2: SAML");
        assert_eq!(read(json!([{"type": "RATE_LIMITED"}])).found, None);
    }

    #[test]
    fn pages_and_both_apis_follow_from_the_api_url() {
        let key = PrKey { repo: "a/b".parse().unwrap(), number: 7.try_into().unwrap() };
        for (url, host, rest, graphql) in [
            ("https://api.github.com", "github.com", "", "/graphql"),
            ("https://api.acme.ghe.com", "acme.ghe.com", "", "/graphql"),
            ("https://git.example.com/api/v3", "git.example.com", "/api/v3", "/api/graphql"),
            (
                "https://api.example.com:8/api/graphql",
                "api.example.com:8",
                "/api/v3",
                "/api/graphql",
            ),
        ] {
            let github = GitHub::at(url).unwrap();
            assert_eq!(page(&github.site, &key), format!("https://{host}/a/b/pull/7"));
            assert_eq!(
                [github.host(), &github.rest_path, &github.graphql_path],
                [host, rest, graphql]
            );
        }
    }
}
