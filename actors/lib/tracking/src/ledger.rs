//! One scope's pull request records, and the rules that guard them.

use holdfast_protocol::prs::{Context, InvalidPr, Pr, PrKey, PrNumber, PrStatus, Repo};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::evidence::Position;

/// The most records in a scope, removed ones included. Nothing is evicted to make room.
pub const MAX_RECORDS: usize = 64;

const MAX_SPANS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredUpdate", into = "StoredUpdate")]
pub struct Update {
    pub key: PrKey,
    pub status: PrStatus,
    pub context: Context,
    /// Whether it was written as GitLab writes one, which a host's name need not show.
    pub is_merge_request: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredUpdate {
    repo: String,
    number: PrNumber,
    status: PrStatus,
    context: Context,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    host: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_merge_request: bool,
}

impl From<Update> for StoredUpdate {
    fn from(update: Update) -> Self {
        let Update { key: PrKey { repo, number }, status, context, is_merge_request } = update;
        let host = repo.host().unwrap_or_default().to_owned();
        StoredUpdate { repo: repo.to_string(), host, number, status, context, is_merge_request }
    }
}

impl TryFrom<StoredUpdate> for Update {
    type Error = InvalidPr;

    fn try_from(stored: StoredUpdate) -> Result<Self, InvalidPr> {
        let StoredUpdate { repo, number, status, context, host, is_merge_request } = stored;
        let key = PrKey { repo: Repo::nested(&repo)?.on(&host), number };
        Ok(Update { key, status, context, is_merge_request })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub said: Update,
    updated_at: Timestamp,
    /// Only content first seen after this can change it.
    pub boundary: Position,
    /// When it was active, by the times of the conversation. The last may not have ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spans: Vec<(Timestamp, Option<Timestamp>)>,
}

impl Record {
    /// A record of the first release has no spans, and counts from its last change.
    pub fn was_active_at(&self, time: Timestamp) -> bool {
        let assumed = (self.spans.is_empty() && self.said.status == PrStatus::Active)
            .then_some((self.updated_at, None));
        let mut spans = self.spans.iter().chain(&assumed);
        spans.any(|(start, end)| *start <= time && end.is_none_or(|end| time <= end))
    }

    pub fn published(&self) -> Pr {
        let Update { key: PrKey { repo, number }, status, context, is_merge_request } =
            self.said.clone();
        let host = repo.host().unwrap_or("github.com");
        let is_gitlab = host != "github.com"
            && (is_merge_request || repo.is_nested() || host.contains("gitlab"));
        let pages = if is_gitlab { "-/merge_requests" } else { "pull" };
        let url = format!("https://{host}/{repo}/{pages}/{number}");
        Pr {
            standing: Default::default(),
            repo,
            number,
            status,
            context,
            updated_at: self.updated_at,
            title: None,
            state: None,
            url,
        }
    }
}

/// A new key was refused for want of room.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "this session has {MAX_RECORDS} pull request records, the most it can, so {0} was not added"
)]
pub struct Full(pub PrKey);

/// The evidence that one call was shown.
#[derive(Clone, Copy, Debug)]
pub struct SentEvidence {
    /// The end of its last new item, if it had any.
    pub newest: Option<Position>,
    pub end: Position,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger(Vec<Record>);

impl Ledger {
    pub fn records(&self) -> &[Record] {
        &self.0
    }

    /// Its records: active, then done, then removed.
    pub fn published(&self) -> Vec<Pr> {
        let mut prs: Vec<_> = self.0.iter().map(Record::published).collect();
        prs.sort_by_key(|pr| pr.status);
        prs
    }

    /// Notes the changes since `before` as made in a turn that `began`, as it stood at `now`.
    pub fn note_spans(&mut self, before: &Ledger, began: Timestamp, now: Timestamp) {
        for Record { said, spans, .. } in &mut self.0 {
            let old = before.get(&said.key).map(|old| (old.said.status, old.updated_at));
            match (old, said.status) {
                (Some((PrStatus::Active, _)), PrStatus::Active) => {}
                (_, PrStatus::Active) => spans.push((began, None)),
                (Some((PrStatus::Active, since)), _) => {
                    let start = spans.pop().map_or(since, |(start, _)| start);
                    spans.push((start, Some(now)));
                }
                // The pull request became active and was finished within the evidence of one call.
                (None, PrStatus::Done) => spans.push((began, Some(now))),
                _ => {}
            }
            spans.drain(..spans.len().saturating_sub(MAX_SPANS));
        }
    }

    /// Records of the first release have no host.
    pub fn assume_host(&mut self, host: &str) {
        let repos = self.0.iter_mut().map(|record| &mut record.said.key.repo);
        for repo in repos.filter(|repo| repo.host().is_none()) {
            *repo = repo.on(host);
        }
    }

    pub fn get(&self, key: &PrKey) -> Option<&Record> {
        self.0.iter().find(|record| record.said.key == *key)
    }

    /// Applies a model's update, if the call had evidence from after the record's boundary.
    ///
    /// That also refuses an update to a record which changed while the call was out: any change
    /// moves the boundary to the end of the timeline, and the call saw nothing later.
    pub fn propose(
        &mut self,
        update: Update,
        shown: SentEvidence,
        now: Timestamp,
    ) -> Result<(), Full> {
        let record = self.get(&update.key);
        let is_change = record.is_none_or(|record| record.said != update);
        if is_change && shown.newest > record.map(|record| record.boundary) {
            self.set(update, shown.end, now)?;
        }
        Ok(())
    }

    /// Writes a record, and moves its boundary up to `boundary`.
    pub fn set(&mut self, said: Update, boundary: Position, now: Timestamp) -> Result<(), Full> {
        let updated_at = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let is_full = self.0.len() >= MAX_RECORDS;
        match self.0.iter_mut().find(|record| record.said.key == said.key) {
            Some(record) => {
                record.boundary = record.boundary.max(boundary);
                if record.said != said {
                    (record.said, record.updated_at) = (said, updated_at);
                }
            }
            None if is_full => return Err(Full(said.key)),
            None => self.0.push(Record { said, updated_at, boundary, spans: Vec::new() }),
        }
        Ok(())
    }
}
