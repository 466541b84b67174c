//! Whose turns a checkout's checkpoints are, and what has been reviewed. It is stored as JSON.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use holdfast_protocol::Failure;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::turns::Turn;
use holdfast_runtime::task::blocking;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::failures::cannot_store;
use crate::other_refs::OtherRef;
use crate::review::StoredReview;

const VERSION: u32 = 1;
/// Of how many undos an agent is told at once.
const MAX_NOTICES: usize = 10;
/// How long before its agent was seen at work a quick turn may have begun.
const SEEN_WITHIN: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    version: u32,
    pub series: Vec<Series>,
    /// The undo or redo that has begun and not ended.
    pub pending: Option<Pending>,
    /// Whether turns have been taken out whose checkpoints are yet to be deleted.
    pub needs_pruning: bool,
}

/// One session's turns and review. After a reboot or a resume it passes to the session that follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Series {
    /// The session that has it, or had it last.
    pub session: SessionId,
    pub conversations: BTreeSet<String>,
    /// A hash of that session's name and its kind of agent.
    pub alias: String,
    /// The id of the worktree, if `start` made it.
    pub task: Option<u64>,
    pub used_at: Timestamp,
    /// When it was first seen that nothing claims it.
    pub released_at: Option<Timestamp>,
    pub turns: Vec<TurnRecord>,
    pub last_number: u32,
    /// How many turns were dropped to stay within a limit.
    pub dropped: u32,
    /// The undos that can be taken back, the latest last.
    pub undos: Vec<UndoRecord>,
    /// What its agent has yet to be told.
    pub notice: Option<String>,
    pub review: StoredReview,
    /// The last time that its agent looked busy, if nothing has shown that this was a turn.
    #[serde(skip)]
    pub unproved: Option<Box<TurnRecord>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnRecord {
    #[serde(flatten)]
    pub turn: Turn,
    pub conversation: Option<String>,
    /// When it began by the agent's own records, which tells it from other turns after a restart.
    pub began: Option<Timestamp>,
    pub before: Option<u64>,
    pub after: Option<u64>,
    /// The rebase, merge or the like that was under way as it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began_in: Option<String>,
    /// While it runs, the branches and stashes that there were at its start. Afterwards, those that have gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_refs: Vec<OtherRef>,
    /// Whether the row no longer warns of what it discarded.
    pub is_acknowledged: bool,
}

/// An undo, with the checkpoints before and after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoRecord {
    pub turns: Vec<u32>,
    pub before: u64,
    pub after: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    /// The place of its series in the ledger. Nothing else changes until it has ended.
    pub series: usize,
    pub record: UndoRecord,
    pub is_redo: bool,
    /// What the agent is to be told afterwards.
    pub notice: Option<String>,
}

/// A session that is looking for its series.
pub struct Owner<'a> {
    pub session: &'a SessionId,
    pub conversation: Option<&'a String>,
    pub alias: String,
    pub task: Option<u64>,
}

impl Ledger {
    pub async fn read(folder: &Path) -> Result<Ledger, Failure> {
        let path = folder.join("ledger.json");
        blocking(move || {
            let unreadable =
                |why| Failure::failed(format!("cannot read {}: {why}", path.display()));
            let bytes = match std::fs::read(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Ledger::default()),
                read => read.map_err(|error| unreadable(error.to_string()))?,
            };
            match serde_json::from_slice::<Ledger>(&bytes) {
                Ok(ledger) if ledger.version <= VERSION => Ok(ledger),
                Ok(_) => Err(unreadable("a newer Holdfast wrote it".into())),
                Err(error) => {
                    Err(unreadable(format!("{error}; delete its folder to start afresh")))
                }
            }
        })
        .await
    }

    pub async fn write(&mut self, folder: &Path) -> Result<(), Failure> {
        self.version = VERSION;
        let bytes = serde_json::to_vec(self).map_err(cannot_store)?;
        let path = folder.join("ledger.json");
        blocking(move || holdfast_os::file::replace_durably(&path, bytes))
            .await
            .map_err(cannot_store)
    }

    /// The place of a session's series. One whose own session has no agent any more passes to a session
    /// that has its conversation, is in its task's worktree, or, if it was never verified, has its name.
    pub fn find(&self, owner: &Owner, has_agent: impl Fn(&SessionId) -> bool) -> Option<usize> {
        let closeness = |series: &Series| {
            let is_own = series.session == *owner.session;
            let is_unverified = series.conversations.is_empty();
            let is_heir = series.task == owner.task
                && (series.task.is_some() || is_unverified && series.alias == owner.alias);
            match owner.conversation {
                _ if is_own && series.running().is_some() => Some(4),
                _ if !is_own && (has_agent(&series.session) || series.running().is_some()) => None,
                Some(conversation) if series.conversations.contains(conversation) => Some(3),
                _ if is_own => Some(2),
                _ => is_heir.then_some(1),
            }
        };
        let ranked = self.series.iter().enumerate();
        let ranked = ranked.filter_map(|(at, it)| Some((closeness(it)?, it.used_at, at)));
        ranked.max().map(|(.., place)| place)
    }

    /// Makes the series at this place the session's own, or a new one if there is none. Gives its place.
    pub fn claim(&mut self, place: Option<usize>, owner: Owner, now: Timestamp) -> usize {
        let place = place.unwrap_or_else(|| {
            self.series.push(Series::default());
            self.series.len() - 1
        });
        let series = &mut self.series[place];
        series.conversations.extend(owner.conversation.cloned());
        (series.session, series.alias, series.task) =
            (owner.session.clone(), owner.alias, owner.task);
        (series.used_at, series.released_at) = (now, None);
        place
    }

    /// The checkpoints that something names, and the contents that comments were written on.
    pub fn claims(&self) -> (BTreeSet<u64>, Vec<String>) {
        let (mut numbers, mut blobs) = (BTreeSet::new(), Vec::new());
        for series in &self.series {
            numbers.extend(series.turns.iter().flat_map(|it| [it.before, it.after]).flatten());
            numbers.extend(series.undos.iter().flat_map(|it| [it.before, it.after]));
            numbers.extend(series.review.mark.into_iter().chain(series.review.sending_mark));
            blobs.extend(series.review.comments.iter().filter_map(|it| it.content.clone()));
        }
        (numbers, blobs)
    }
}

impl Series {
    pub fn running(&self) -> Option<&TurnRecord> {
        self.turns.last().filter(|record| record.turn.running)
    }

    /// Takes the start and the request of the turn that has ended, which its transcript has only now shown.
    /// If that turn changed nothing and so was left out, it is added at the `latest` checkpoint.
    pub fn describe_last(
        &mut self,
        began: Option<Timestamp>,
        request: String,
        latest: Option<u64>,
    ) {
        let Some(mut record) = self.unproved.take() else {
            if let Some(record) = self.turns.last_mut().filter(|record| record.began.is_none()) {
                record.turn.request.get_or_insert(request);
            }
            return;
        };
        // An agent also looks busy as it resumes a conversation, whose last turn is an earlier one.
        let is_new = began > self.turns.last().map(|last| last.began.unwrap_or(last.turn.at));
        if is_new && began >= Some(record.turn.at - SEEN_WITHIN) {
            self.last_number += 1;
            (record.turn.number, record.turn.request) = (self.last_number, Some(request));
            (record.began, record.before, record.after) = (began, latest, latest);
            self.turns.push(*record);
        }
    }

    /// Moves the mark of what has been reviewed up to this checkpoint. It never goes back.
    pub fn mark_reviewed(&mut self, seen: Option<u64>) {
        (self.review.mark, self.review.sending_mark) = (self.review.mark.max(seen), None);
        let reviewed = self.turns.iter_mut().filter(|it| it.after.is_some() && it.after <= seen);
        reviewed.for_each(|record| record.is_acknowledged = true);
    }

    /// Records that an undo or a redo has been carried out.
    pub fn complete(&mut self, Pending { record, is_redo, notice, .. }: Pending) {
        let turns = self.turns.iter_mut().filter(|it| record.turns.contains(&it.turn.number));
        turns.for_each(|it| (it.turn.undone, it.is_acknowledged) = (!is_redo, !is_redo));
        if is_redo {
            self.undos.pop();
        } else {
            self.undos.push(record);
        }
        let notices: Vec<_> = self.notice.iter().chain(&notice).flat_map(|it| it.lines()).collect();
        let latest = &notices[notices.len().saturating_sub(MAX_NOTICES)..];
        self.notice = (!latest.is_empty()).then(|| latest.join("\n"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quick_turn_that_changed_nothing_is_listed_once_its_transcript_shows_it() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let seen_at = |second| TurnRecord {
            turn: Turn { at: at(second), ..Turn::default() },
            ..TurnRecord::default()
        };
        let listed = |last_seen, began| {
            let mut series = Series { last_number: 1, ..Series::default() };
            (series.turns, series.unproved) = (vec![seen_at(last_seen)], Some(seen_at(60).into()));
            series.describe_last(Some(at(began)), "quick".into(), Some(7));
            assert_eq!(series.turns[0], seen_at(last_seen));
            series.turns.get(1).map(|it| (it.turn.number, it.turn.request.clone(), it.after))
        };
        assert_eq!(listed(10, 59), Some((2, Some("quick".into()), Some(7))));
        assert_eq!(listed(58, 57), None, "the turn that is listed already");
        assert_eq!(listed(10, 20), None, "the last turn of a resumed conversation");
    }

    #[test]
    fn a_series_passes_only_to_the_session_that_follows_its_own() {
        let [old, new] = ["old", "new"].map(SessionId::derive);
        let (chat, other_chat) = ("chat".to_owned(), "other".to_owned());
        let owner = |session, conversation, alias: &str, task| Owner {
            session,
            conversation,
            alias: alias.to_owned(),
            task,
        };
        let finds = |first: Owner, second: Owner, is_first_alive: bool| {
            let mut ledger = Ledger::default();
            ledger.claim(None, first, Timestamp::UNIX_EPOCH);
            ledger.find(&second, |_| is_first_alive).is_some()
        };
        let verified = || owner(&old, Some(&chat), "api", None);
        assert!(finds(verified(), owner(&old, Some(&other_chat), "api", None), true), "/clear");
        assert!(finds(verified(), owner(&new, Some(&chat), "web", None), false), "a resume");
        assert!(!finds(verified(), owner(&new, Some(&chat), "web", None), true), "two at once");
        assert!(!finds(verified(), owner(&new, Some(&other_chat), "api", None), false), "another");
        let unverified = |session, alias| owner(session, None, alias, None);
        assert!(finds(unverified(&old, "api"), unverified(&new, "api"), false));
        assert!(!finds(unverified(&old, "api"), unverified(&new, "web"), false));
        let in_task = |session, task| owner(session, None, session.as_str(), Some(task));
        assert!(finds(in_task(&old, 1), in_task(&new, 1), false));
        assert!(!finds(in_task(&old, 1), in_task(&new, 2), false), "a later task at the same path");
    }
}
