//! What GitHub has said, and what to ask it when. Times are seconds since 1970.

use std::collections::BTreeMap;

use holdfast_protocol::prs::Checks;
use serde::{Deserialize, Serialize};

use crate::facts::{Facts, Subject};

/// How often an open pull request that is shown as a link is asked about.
const OPEN_PERIOD: i64 = 120;
/// How often any other pull request is asked about. Those seldom change, or are seldom seen.
const SETTLED_PERIOD: i64 = 1800;
/// How long a pull request that no session has is remembered, in case the watcher is restarting.
const UNWANTED_LIFE: i64 = 24 * 3600;
/// How far requests may run ahead of their steady pace.
const BURST: i64 = 1200;
/// How far refreshes may run ahead. The rest of the burst is kept for pull requests that are new.
const REFRESH_BURST: i64 = 300;
/// The pause after a failure, which GitHub asks to be a minute at least and to grow.
const FIRST_PAUSE: i64 = 60;
const MAX_DOUBLINGS: u32 = 4;
/// GitHub's limits start over each hour, so no longer pause is believed.
const MAX_PAUSE: i64 = 3660;
/// How many batches of a halved size must be answered before a larger one is tried.
const ANSWERS_BEFORE_GROWTH: u32 = 5;

/// The rate limits of one API: GraphQL, or REST without a token.
#[derive(Clone, Copy)]
pub struct Pace {
    batch: usize,
    seconds_per_request: i64,
}

impl Pace {
    /// At most 81 requests in any hour, with the burst, and those that follow the last batch.
    pub const GRAPHQL: Pace = Pace { batch: 100, seconds_per_request: 60 };
    /// At most 54, of the 60 that GitHub allows an address without a token.
    pub const ANONYMOUS: Pace = Pace { batch: 1, seconds_per_request: 90 };
}

/// The pull requests on the board, and for each whether it is a link rather than history.
pub type Wanted = BTreeMap<Subject, bool>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    facts: Option<Facts>,
    asked_at: i64,
    /// Whether to ask again without waiting out its period.
    owed: bool,
}

/// The result of one request.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// What was found of the batch; nothing at all if the request failed.
    pub found: Option<BTreeMap<Subject, Facts>>,
    /// Those of the batch that GitHub failed on, though it answered for others.
    pub failed: Vec<Subject>,
    /// Those whose list of checks could not be read, so that GitHub's summary of it is in doubt.
    pub unchecked: Vec<Subject>,
    /// How many requests followed the first, to list checks.
    pub further_requests: u32,
    /// Whether the batch exceeded GitHub's limits on time or size.
    pub is_too_large: bool,
    /// Why GitHub keeps some of the batch from this token.
    pub refusal: Option<String>,
    /// Until when GitHub wants no request.
    pub quiet_until: Option<i64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    #[serde(with = "pairs")]
    entries: BTreeMap<Subject, Entry>,
    /// When the requests made so far would have been paid for, at the steady pace.
    paid_until: i64,
    quiet_until: i64,
    failures: u32,
    /// The size of a batch while GitHub times out on larger ones, and how many answers are due before it doubles.
    batch_limit: Option<usize>,
    answers_before_growth: u32,
}

impl Schedule {
    /// The facts of every pull request that has any.
    pub fn all_facts(&self) -> BTreeMap<Subject, Facts> {
        let known = |key: &Subject| Some((key.clone(), self.facts(key)?.clone()));
        self.entries.keys().filter_map(known).collect()
    }

    pub fn facts(&self, key: &Subject) -> Option<&Facts> {
        self.entries.get(key)?.facts.as_ref()
    }

    pub fn quiet_until(&self) -> i64 {
        self.quiet_until
    }

    /// When a pull request is due; one that was never asked about has no such time.
    fn due(&self, key: &Subject, is_link: bool) -> Option<i64> {
        let entry = self.entries.get(key)?;
        let is_open = entry.facts.as_ref().is_some_and(|facts| facts.state == "open");
        let period = match (entry.owed, is_link && is_open) {
            (true, _) => 0,
            (false, true) => OPEN_PERIOD,
            (false, false) => SETTLED_PERIOD,
        };
        Some(entry.asked_at.saturating_add(period))
    }

    /// When the next request may go, which can be in the past. Never, if nothing is wanted.
    pub fn next(&mut self, wanted: &Wanted, now: i64) -> Option<i64> {
        // A clock that was set back must not put everything off by as much.
        self.entries.values_mut().for_each(|entry| entry.asked_at = entry.asked_at.min(now));
        self.paid_until = self.paid_until.clamp(0, now + 2 * BURST);
        self.quiet_until = self.quiet_until.min(now + MAX_PAUSE);
        let allowed = match wanted.iter().map(|(key, &is_link)| self.due(key, is_link)).min()? {
            None => self.paid_until - BURST,
            Some(due) => due.max(self.paid_until - REFRESH_BURST),
        };
        Some(allowed.max(self.quiet_until))
    }

    /// Counts a request against the rate limit, and chooses its pull requests: new ones, then those
    /// that are due, then those that are nearly due.
    pub fn take(&mut self, wanted: &Wanted, pace: Pace, now: i64) -> Vec<Subject> {
        self.paid_until = self.paid_until.max(now) + pace.seconds_per_request;
        self.entries
            .retain(|key, entry| wanted.contains_key(key) || entry.asked_at > now - UNWANTED_LIFE);
        let mut queue: Vec<_> = wanted.iter().collect();
        queue.sort_by_cached_key(|&(key, &is_link)| {
            let early = self.due(key, is_link).filter(|&due| due > now);
            (early, self.entries.get(key).map(|entry| entry.asked_at), !is_link)
        });
        let size = pace.batch.min(self.batch_limit.unwrap_or(usize::MAX).max(1));
        queue.into_iter().take(size).map(|(key, _)| key.clone()).collect()
    }

    /// Whatever was not found keeps its old title, and goes to the back of the queue.
    pub fn record(&mut self, batch: Vec<Subject>, mut outcome: Outcome, now: i64) {
        self.paid_until += i64::from(outcome.further_requests) * Pace::GRAPHQL.seconds_per_request;
        let is_halved = outcome.is_too_large && batch.len() > 1;
        self.resize(batch.len(), &outcome);
        for key in batch {
            let mut facts = outcome.found.as_mut().and_then(|found| found.remove(&key));
            // A failure that could not be confirmed changes nothing about the same commit.
            if let Some(new) = &mut facts
                && new.standing.checks == Some(Checks::Failing)
                && outcome.unchecked.contains(&key)
            {
                let old = self.facts(&key).filter(|old| old.head == new.head);
                new.standing.checks = old.and_then(|old| old.standing.checks);
            }
            let owed = outcome.found.is_none() || outcome.failed.contains(&key);
            let entry = self.entries.entry(key).or_default();
            // A pull request that has been deleted or hidden keeps only its title.
            let keep = |old: Facts| {
                if owed { old } else { Facts { title: old.title, ..Facts::default() } }
            };
            *entry = Entry { facts: facts.or(entry.facts.take().map(keep)), asked_at: now, owed };
        }
        let pause = FIRST_PAUSE << self.failures.min(MAX_DOUBLINGS);
        (self.quiet_until, self.failures) = match outcome.found {
            // The pause does not grow, so that one pull request cannot hold back the others.
            Some(_) if !outcome.failed.is_empty() => {
                (outcome.quiet_until.unwrap_or(now + FIRST_PAUSE), 0)
            }
            Some(_) => (outcome.quiet_until.unwrap_or(0), 0),
            // Half of the batch is another request, which need not wait.
            None if is_halved && self.failures == 0 => (outcome.quiet_until.unwrap_or(0), 0),
            None => (outcome.quiet_until.unwrap_or(now + pause), self.failures.saturating_add(1)),
        };
    }

    /// Halves the batch after a timeout, and doubles it again once GitHub keeps answering.
    fn resize(&mut self, asked: usize, outcome: &Outcome) {
        if outcome.is_too_large {
            self.batch_limit = Some(asked.div_ceil(2));
            // If even one pull request times out, the size was not the cause.
            self.answers_before_growth = if asked > 1 { ANSWERS_BEFORE_GROWTH } else { 0 };
        } else if outcome.found.is_some() {
            self.answers_before_growth = self.answers_before_growth.saturating_sub(1);
            if self.answers_before_growth == 0 {
                let doubled = self.batch_limit.map(|limit| limit.saturating_mul(2).max(1));
                self.batch_limit = doubled.filter(|limit| *limit < Pace::GRAPHQL.batch);
            }
        }
    }

    /// Makes everything due, for when the user asks or the token changes. The limits still hold.
    pub fn owe_all(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.owed = true);
    }
}

/// JSON's keys can only be text, so the map is kept as a list.
mod pairs {
    use serde::{Deserializer, Serializer};

    use crate::schedule::{BTreeMap, Deserialize, Entry, Subject};

    type Map = BTreeMap<Subject, Entry>;

    pub fn serialize<S: Serializer>(map: &Map, to: S) -> Result<S::Ok, S::Error> {
        // A branch may be named after a prompt, and this file would keep that past `forget`.
        let is_saved = |(key, _): &(&Subject, &Entry)| !matches!(key, Subject::Branch { .. });
        to.collect_seq(map.iter().filter(is_saved))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Map, D::Error> {
        Vec::<(Subject, Entry)>::deserialize(from).map(Map::from_iter)
    }
}

#[cfg(test)]
mod tests;
