//! Which rows to tell the user of, and when. No clock, file or socket.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use holdfast_config::Cause;
use holdfast_protocol::session::{AskKind, Session, SessionId, Status, short_hash};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How long a cause must last. An error reaches the row a moment after its turn has ended, and
/// an agent is idle for a moment between a background agent's end and the turn that this starts.
const SETTLING_TIME: Duration = Duration::from_secs(1);
/// A watcher that restarts may date the same event by another record, a moment apart.
const SAME_EVENT_SECONDS: u64 = 1;
/// A turn that ends this soon after an ask was answered may have been stopped by the answer. Only
/// a verified conversation's transcript tells.
const ENDED_BY_ANSWER: Duration = Duration::from_secs(2);
/// An outage fails every session at once. A person reads no more than this many in a window.
const MAX_BURST: usize = 6;
const BURST_WINDOW: Duration = Duration::from_secs(30);
/// Rows that have left are remembered, since one may be missing for a moment only.
const MAX_ABSENT_ROWS: usize = 256;

/// One occurrence of a cause. An ask's id would not do: it changes as the ask is better known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub cause: Cause,
    since: Timestamp,
}

/// Each session's last event that the user was told of, or saw.
pub type Told = BTreeMap<SessionId, Event>;

/// The sessions of one notification: one, or the rest of a burst.
pub type News<'a> = Vec<(Cause, &'a Session)>;

#[derive(Default)]
pub struct Verdict<'a> {
    pub notices: Vec<News<'a>>,
    /// Whether [`Decider::told`] has changed.
    pub must_save: bool,
    /// When to decide again, even if no row changes.
    pub again_at: Option<Instant>,
}

#[derive(Default)]
pub struct Decider {
    told: Told,
    /// Events not yet told, and when each will have settled.
    pending: BTreeMap<SessionId, (Event, Instant)>,
    /// Sessions that were asking at the last decision (`None`), or stopped asking a moment ago.
    answered: BTreeMap<SessionId, Option<Instant>>,
    sent: VecDeque<Instant>,
}

impl Event {
    pub fn of(row: &Session) -> Option<Event> {
        let is_menu = row.ask.as_ref().is_some_and(|ask| ask.kind == AskKind::Dialog);
        let cause = match row.status {
            Status::Waiting if !is_menu => Cause::Waiting,
            // Each piece of news is an event of its own, so a time is made from its text.
            Status::Idle if let Some(news) = &row.pr_news => {
                let mix = |sum: i64, byte: u8| (sum * 31 + i64::from(byte)) % 100_000;
                let offset = short_hash(news).bytes().fold(0, mix);
                let since = Timestamp::from_second(row.since.as_second() - offset).ok()?;
                return Some(Event { cause: Cause::Pr, since });
            }
            Status::Idle if row.error.is_some() => Cause::Failed,
            Status::Idle if !row.has_agents_running() => Cause::Finished,
            _ => return None,
        };
        Some(Event { cause, since: row.since })
    }

    pub fn is(self, other: Event) -> bool {
        let apart = self.since.as_second().abs_diff(other.since.as_second());
        self.cause == other.cause && apart <= SAME_EVENT_SECONDS
    }

    /// Whether telling of this event leaves nothing to say about `later`. A turn that failed has
    /// not finished just because the user cleared its error.
    fn covers(self, later: Event) -> bool {
        let is_cleared = (self.cause, later.cause) == (Cause::Failed, Cause::Finished);
        self.is(later) || is_cleared && self.since == later.since
    }
}

/// Agents may give the time of one reset a minute apart.
fn is_same_limit(one: &Session, other: &Session) -> bool {
    let reset = |row: &Session| Some(row.limit?.resets_at.unwrap_or_default().as_second());
    reset(one).zip(reset(other)).is_some_and(|(one, other)| one.abs_diff(other) <= 120)
}

impl Decider {
    pub fn new(told: Told) -> Decider {
        Decider { told, ..Decider::default() }
    }

    pub fn told(&self) -> &Told {
        &self.told
    }

    /// Looks at the whole board. Causes that are not `wanted` pass in silence.
    pub fn decide<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a Session> + Clone,
        wanted: &[Cause],
        now: Instant,
    ) -> Verdict<'a> {
        let mut verdict = Verdict::default();
        let earlier = std::mem::take(&mut self.pending);
        let mut due = Vec::new();
        self.note_answers(rows.clone(), now);
        for row in rows.clone().filter(|row| !row.stale) {
            let told = self.told.get(&row.id).copied();
            if row.status == Status::Working && told.is_some_and(|told| row.since >= told.since) {
                self.told.remove(&row.id);
                verdict.must_save = true;
            }
            let is_new = |event: &Event| !told.is_some_and(|told| told.covers(*event));
            let Some(event) = Event::of(row).filter(is_new) else { continue };
            let may_be_denied = event.cause == Cause::Finished
                && !row.identity.verified
                && self.answered.contains_key(&row.id);
            let shares_limit = |other: &Session| {
                other.id != row.id
                    && is_same_limit(row, other)
                    && Event::of(other)
                        .zip(self.told.get(&other.id))
                        .is_some_and(|(now, told)| told.is(now))
            };
            let is_known = row.limit.is_some() && rows.clone().any(shares_limit);
            if row.unread && wanted.contains(&event.cause) && !may_be_denied && !is_known {
                let before = earlier.get(&row.id).filter(|(before, _)| before.is(event));
                let settled = before.map_or(now + SETTLING_TIME, |(_, settled)| *settled);
                self.pending.insert(row.id.clone(), (event, settled));
                due.extend((settled <= now).then_some((event.cause, row)));
            } else if row.unread || event.cause == Cause::Waiting {
                // A watcher that has lost its marks calls every ask unread again.
                self.told.insert(row.id.clone(), event);
                verdict.must_save = true;
            }
        }

        verdict.notices = self.ration(due, now);
        for (_, row) in verdict.notices.iter().flatten() {
            self.told
                .extend(self.pending.remove_entry(&row.id).map(|(id, (event, _))| (id, event)));
            verdict.must_save = true;
        }
        if verdict.must_save {
            self.forget_absent(rows.map(|row| &row.id).collect());
        }
        let full_since = self.sent.front().filter(|_| self.sent.len() == MAX_BURST);
        let room_at = full_since.map_or(now, |first| *first + BURST_WINDOW);
        verdict.again_at = self.pending.values().map(|(_, settled)| room_at.max(*settled)).min();
        verdict
    }

    fn note_answers<'a>(&mut self, rows: impl Iterator<Item = &'a Session>, now: Instant) {
        self.answered.retain(|_, at| now < *at.get_or_insert(now) + ENDED_BY_ANSWER);
        let is_asking =
            |row: &&Session| Event::of(row).is_some_and(|it| it.cause == Cause::Waiting);
        self.answered.extend(rows.filter(is_asking).map(|row| (row.id.clone(), None)));
    }

    /// One notice each while there is room; the last takes all the rest. With no room they stay
    /// pending, and those that the user sees meanwhile are never sent.
    fn ration<'a>(&mut self, mut due: News<'a>, now: Instant) -> Vec<News<'a>> {
        self.sent.retain(|sent| now < *sent + BURST_WINDOW);
        let Some(alone) = (MAX_BURST - self.sent.len()).checked_sub(1) else { return Vec::new() };
        due.sort_by_key(|&(cause, row)| (cause, row.since, &row.id));
        let limited: News =
            due.extract_if(.., |(_, row)| row.limit.is_some() && alone > 0).collect();
        let rest = due.split_off((alone - usize::from(!limited.is_empty())).min(due.len()));
        let mut notices: Vec<_> = due.into_iter().map(|one| vec![one]).collect();
        notices.extend([limited, rest].into_iter().filter(|news| !news.is_empty()));
        self.sent.extend(notices.iter().map(|_| now));
        notices
    }

    fn forget_absent(&mut self, present: HashSet<&SessionId>) {
        let absent = self.told.iter().filter(|(id, _)| !present.contains(id));
        let mut absent: Vec<_> = absent.map(|(id, event)| (event.since, id.clone())).collect();
        absent.sort();
        for (_, id) in absent.iter().rev().skip(MAX_ABSENT_ROWS) {
            self.told.remove(id);
        }
    }
}

#[cfg(test)]
mod tests;
