//! The checks of one commit. GitHub lists every run, and only the newest of each workflow and name counts.

use std::collections::HashMap;

use holdfast_protocol::prs::Checks;
use serde_json::Value;

use crate::facts::nodes;

/// The field of a pull request that lists a page of its checks. `after` is a cursor, in GraphQL.
pub fn field(after: &str) -> String {
    format!(
        "commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ contexts(first: 100, after: {after}) {{
          pageInfo {{ hasNextPage endCursor }}
          nodes {{
            ... on CheckRun {{ databaseId name conclusion startedAt completedAt title detailsUrl
              checkSuite {{ databaseId workflowRun {{ workflow {{ databaseId name }} }} }} }}
            ... on StatusContext {{ context state description targetUrl }}
          }} }} }} }} }} }}"
    )
}

/// That page, in the answer for a pull request.
pub fn page(pr: &Value) -> &Value {
    &pr["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"]
}

/// A check run, or a commit status.
pub struct Run {
    pub name: String,
    pub workflow: Option<String>,
    /// What tells it from other checks of its name: its workflow, or else the suite of the app that made it.
    pub source: String,
    pub state: Checks,
    pub title: Value,
    pub url: Value,
    /// Whether it has yet to start, when it started, and its id. The greatest is the newest.
    order: (bool, String, Option<u64>),
}

impl Run {
    fn of(node: &Value) -> Option<Run> {
        let is_status = node["context"].is_string();
        let [name, outcome, title, url] = if is_status {
            ["context", "state", "description", "targetUrl"]
        } else {
            ["name", "conclusion", "title", "detailsUrl"]
        }
        .map(|field| &node[field]);
        let state = match outcome.as_str() {
            None | Some("PENDING" | "EXPECTED") => Checks::Pending,
            Some(
                "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" | "ACTION_REQUIRED"
                | "CANCELLED",
            ) => Checks::Failing,
            Some(_) => Checks::Passing,
        };
        let suite = &node["checkSuite"];
        let workflow = &suite["workflowRun"]["workflow"];
        let source = if is_status {
            "status".to_owned()
        } else if workflow.is_object() {
            format!("workflow {} {}", workflow["databaseId"], workflow["name"])
        } else {
            format!("suite {}", suite["databaseId"])
        };
        let time = node["startedAt"].as_str().or(node["completedAt"].as_str());
        let is_queued = time.is_none() && state == Checks::Pending;
        Some(Run {
            name: name.as_str()?.to_owned(),
            workflow: workflow["name"].as_str().map(str::to_owned),
            source,
            state,
            title: title.clone(),
            url: url.clone(),
            order: (is_queued, time.unwrap_or_default().to_owned(), node["databaseId"].as_u64()),
        })
    }
}

/// The newest run of each check, from the pages that have been read.
#[derive(Default)]
pub struct Runs {
    pub newest: Vec<Run>,
    /// The place in `newest` of each source and name.
    places: HashMap<(String, String), usize>,
    has_replaced: bool,
    /// GitHub gives null for a check that the token may not read.
    has_hidden: bool,
}

impl Runs {
    pub fn take(&mut self, page: &Value) {
        for node in nodes(page) {
            let Some(run) = Run::of(node) else {
                self.has_hidden = true;
                continue;
            };
            let key = (run.source.clone(), run.name.clone());
            let place = *self.places.entry(key).or_insert(self.newest.len());
            let Some(other) = self.newest.get_mut(place) else {
                self.newest.push(run);
                continue;
            };
            self.has_replaced = true;
            if run.order >= other.order {
                *other = run;
            }
        }
    }

    pub fn has(&self, state: Checks) -> bool {
        self.newest.iter().any(|run| run.state == state)
    }

    /// The state of all the checks, once every page is read. `None` where GitHub's own summary stands.
    pub fn corrected_state(&self) -> Option<Checks> {
        let worst = [Checks::Failing, Checks::Pending].into_iter().find(|state| self.has(*state));
        (self.has_replaced && !self.has_hidden).then_some(worst.unwrap_or(Checks::Passing))
    }
}
