//! Which turns and reviews are kept, and for how long. Nothing here touches the disk or a clock.

use std::collections::BTreeSet;

use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::KEPT_DAYS;
use jiff::{SignedDuration, Timestamp};

use crate::ledger::{Ledger, Series};

/// The most turns that a session keeps. A tenth of them go at once.
const MAX_TURNS: usize = 2000;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24 * KEPT_DAYS as i64);

impl Ledger {
    /// Takes out what has been unclaimed for long enough. The time counts from when that was first
    /// seen, so that a machine which was off for a week loses nothing as it starts.
    pub fn expire(&mut self, is_claimed: impl Fn(&Series) -> bool, now: Timestamp) {
        for series in &mut self.series {
            let since = series.released_at.unwrap_or(now).min(now);
            series.released_at = (!is_claimed(series)).then_some(since);
        }
        let count = self.series.len();
        self.series.retain(|it| it.released_at.is_none_or(|at| now.duration_since(at) < KEPT_FOR));
        self.needs_pruning |= self.series.len() < count;
    }

    /// Takes out the turns of these conversations, and those of these sessions that name none. A
    /// series goes with its last conversation.
    pub fn forget(&mut self, conversations: &BTreeSet<String>, sessions: &BTreeSet<SessionId>) {
        let before = self.series.clone();
        self.series.retain_mut(|series| {
            let had_one = !series.conversations.is_disjoint(conversations);
            if !had_one && !sessions.contains(&series.session) {
                return true;
            }
            series.conversations.retain(|id| !conversations.contains(id));
            let goes =
                |id: &Option<String>| id.as_ref().is_none_or(|id| conversations.contains(id));
            let count = series.turns.len();
            series.turns.retain(|record| !goes(&record.conversation));
            series.review.comments.retain(|comment| !goes(&comment.conversation));
            if series.turns.len() < count {
                // The mark and the undos may be all that still holds those turns' files.
                (series.notice, series.review.mark, series.review.sending_mark) =
                    (None, None, None);
                series.drop_stray_undos();
            }
            !series.conversations.is_empty()
        });
        self.needs_pruning |= self.series != before;
    }

    /// When each of its turns that have ended began.
    pub fn turn_times(&self) -> impl Iterator<Item = Timestamp> {
        let ended = self.series.iter().flat_map(|it| &it.turns).filter(|it| !it.turn.running);
        ended.map(|record| record.turn.at)
    }

    /// Drops the turns that began by this time and have ended. Gives how many.
    pub fn drop_through(&mut self, last: Timestamp) -> u32 {
        let count = self.series.iter_mut().map(|series| series.drop_through(last)).sum();
        self.needs_pruning |= count > 0;
        count
    }
}

/// The time of the last turn among the oldest tenth, which are dropped together.
pub fn oldest_tenth(mut times: Vec<Timestamp>) -> Option<Timestamp> {
    times.sort();
    times.get(times.len() / 10).copied()
}

impl Series {
    /// Makes room if it has too many turns.
    pub fn limit_turns(&mut self) {
        if self.turns.len() > MAX_TURNS {
            self.drop_through(self.turns[MAX_TURNS / 10].turn.at);
        }
    }

    fn drop_through(&mut self, last: Timestamp) -> u32 {
        let goes = self.turns.iter().rposition(|it| it.turn.at <= last && !it.turn.running);
        let count = self.turns.drain(..goes.map_or(0, |place| place + 1)).count() as u32;
        self.dropped += count;
        self.drop_stray_undos();
        count
    }

    fn drop_stray_undos(&mut self) {
        let is_kept = |number: &u32| self.turns.iter().any(|it| it.turn.number == *number);
        let undos = std::mem::take(&mut self.undos);
        let kept = undos.into_iter().filter(|undo| undo.turns.iter().any(is_kept)).collect();
        self.undos = kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::TurnRecord;

    fn day(count: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * count)
    }

    fn ledger(conversations: &[&str]) -> Ledger {
        let mut series = Series::default();
        for (count, conversation) in conversations.iter().enumerate() {
            let mut record = TurnRecord::default();
            (record.turn.number, record.turn.at) = (count as u32 + 1, day(count as i64));
            record.conversation = Some(conversation.to_string());
            series.conversations.insert(conversation.to_string());
            series.turns.push(record);
        }
        let mut ledger = Ledger::default();
        ledger.series.push(series);
        ledger
    }

    #[test]
    fn turns_are_kept_while_they_are_claimed_and_for_seven_days_after_that_was_seen_to_end() {
        let mut ledger = ledger(&["a"]);
        for (today, is_claimed) in
            [(100, true), (200, false), (206, true), (300, false), (306, false)]
        {
            ledger.expire(|_| is_claimed, day(today));
            assert_eq!((ledger.series.len(), ledger.needs_pruning), (1, false), "day {today}");
        }
        ledger.expire(|_| false, day(307));
        assert_eq!((ledger.series.len(), ledger.needs_pruning), (0, true));
    }

    #[test]
    fn forgetting_one_conversation_leaves_the_turns_of_the_next() {
        let mut ledger = ledger(&["a", "b"]);
        ledger.forget(&["a".to_owned()].into(), &BTreeSet::new());
        assert_eq!(ledger.series[0].turns.iter().map(|it| it.turn.number).collect::<Vec<_>>(), [2]);
        ledger.forget(&["b".to_owned()].into(), &BTreeSet::new());
        assert_eq!(ledger.series, []);
    }

    #[test]
    fn the_oldest_turns_are_dropped_first_and_a_running_one_never() {
        let mut ledger = ledger(&["a", "a"]);
        ledger.series[0].turns[1].turn.running = true;
        assert_eq!(oldest_tenth(ledger.turn_times().collect()), Some(day(0)));
        assert_eq!(ledger.drop_through(day(9)), 1);
        assert_eq!((ledger.series[0].turns[0].turn.number, ledger.series[0].dropped), (2, 1));
    }
}
