//! Reading the checks of the pull requests in a batch that GitHub calls failing or pending.
//!
//! Its summary of a commit also counts runs that a newer one has replaced. Listing every check of
//! every pull request would time out, so only these are listed, in requests of their own.

use holdfast_protocol::prs::{Checks, PrKey};
use serde_json::{Value, json};

use crate::checks::{self, Runs};
use crate::facts::Subject;
use crate::github::{GitHub, QueryError, Rejected, query_of};
use crate::schedule::Outcome;

const MAX_PRS_PER_REQUEST: usize = 25;
/// The most requests that follow one batch. GitHub's summary stands for what they do not reach.
const MAX_REQUESTS: u32 = 10;

struct Reading {
    key: PrKey,
    head: String,
    cursor: Value,
    runs: Runs,
}

fn field(Reading { key, cursor, .. }: &Reading) -> String {
    let ((owner, name), checks) = (key.repo.parts(), checks::field(&cursor.to_string()));
    format!(
        "repository(owner: \"{owner}\", name: \"{name}\") {{ pullRequest(number: {}) {{ headRefOid {checks} }} }}",
        key.number
    )
}

impl GitHub {
    /// Asks about a batch, and then about the checks that its answer leaves in doubt.
    pub async fn ask(&self, batch: &[Subject], token: Option<&str>) -> Result<Outcome, Rejected> {
        let mut outcome = self.ask_once(batch, token).await?;
        if let Some(token) = token {
            recheck(self, token, &mut outcome).await;
        }
        Ok(outcome)
    }
}

/// Corrects the checks in `outcome`, and notes there what that cost and what it could not read.
async fn recheck(github: &GitHub, token: &str, outcome: &mut Outcome) {
    let Some(found) = &mut outcome.found else { return };
    let mut waiting = Vec::new();
    for (subject, facts) in found.iter() {
        if let (Subject::Pr(key), Some(Checks::Failing | Checks::Pending)) =
            (subject, facts.standing.checks)
        {
            let (key, head) = (key.clone(), facts.head.clone());
            waiting.push(Reading { key, head, cursor: Value::Null, runs: Runs::default() });
        }
    }
    let mut size = MAX_PRS_PER_REQUEST;
    while !waiting.is_empty() && outcome.quiet_until.is_none() {
        if outcome.further_requests == MAX_REQUESTS {
            return;
        }
        outcome.further_requests += 1;
        size = size.min(waiting.len());
        let query = query_of(waiting[..size].iter().map(field));
        let answer = match github.query(&query, &json!({}), token).await {
            Ok(answer) => answer,
            Err(QueryError { is_too_large: true, quiet_until: None, .. }) if size > 1 => {
                size = size.div_ceil(2);
                continue;
            }
            Err(error) => {
                tracing::warn!("checks are missing: {}", error.message);
                outcome.quiet_until = error.quiet_until;
                break;
            }
        };
        outcome.quiet_until = answer.quiet_until;
        let asked: Vec<_> = waiting.drain(..size).collect();
        for (index, mut reading) in asked.into_iter().enumerate() {
            let (alias, subject) = (format!("p{index}"), Subject::Pr(reading.key.clone()));
            let pr = &answer.data[&alias]["pullRequest"];
            let page = checks::page(pr);
            reading.runs.take(page);
            if let Some(reason) = answer.why_checks_are_hidden(&alias) {
                let refusal = format!("the checks of {subject} are not all known: {reason}");
                outcome.refusal.get_or_insert(refusal);
            } else if pr["headRefOid"] != *reading.head {
                outcome.unchecked.push(subject);
            } else if page["pageInfo"]["hasNextPage"] == true {
                waiting.push(Reading { cursor: page["pageInfo"]["endCursor"].clone(), ..reading });
            } else if let Some(facts) = found.get_mut(&subject) {
                facts.standing.checks = reading.runs.corrected_state().or(facts.standing.checks);
            }
        }
    }
    outcome.unchecked.extend(waiting.into_iter().map(|reading| Subject::Pr(reading.key)));
}
