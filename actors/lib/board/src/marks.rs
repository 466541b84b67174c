//! `since` and the unread mark: what a row remembers between looks, and across restarts.

use holdfast_agents::{AgentState, DrawnDialog};
use holdfast_protocol::session::{AskKind, Status, short_hash};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// An agent records a turn's start a moment after it reports working. That is no new turn.
const TURN_RECORD_LAG: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    pub status: Status,
    pub since: Timestamp,
    pub unread: bool,
    /// What its pull request has come to need, if that is why it is unread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_news: Option<String>,
    pub conversation: Option<String>,
    /// A hash of what told the last ask apart, and its kind.
    ask: Option<(String, AskKind)>,
    /// The hash with which that ask was first shown, if it has had another since.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_ask: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dialog: Option<DrawnDialog>,
    /// A hash of the error that the user has cleared.
    cleared_error: Option<String>,
}

impl Marks {
    /// The marks after a look. `viewed` says that the user has the pane in front of them.
    pub fn after(before: Option<&Marks>, seen: &AgentState, viewed: bool, now: Timestamp) -> Marks {
        let mut marks = Marks {
            status: seen.status,
            since: seen.since.unwrap_or(now).min(now),
            unread: seen.status == Status::Waiting,
            conversation: seen.identity.conversation.clone(),
            ask: seen.ask.as_ref().map(|ask| (short_hash(&ask.id), ask.kind)),
            dialog: seen.dialog.clone(),
            ..Marks::default()
        };
        if let Some(before) = before.filter(|before| before.conversation == marks.conversation) {
            let lag =
                if seen.status == Status::Working { TURN_RECORD_LAG } else { SignedDuration::ZERO };
            let new_turn =
                seen.turn_began.is_some_and(|began| began.duration_since(before.since) > lag);
            let has_gained_its_call = (marks.dialog.as_ref().zip(before.dialog.as_ref()))
                .is_some_and(|(dialog, earlier)| dialog.completes(earlier));
            let is_same_ask = before.ask == marks.ask || has_gained_its_call;
            if before.status == marks.status && is_same_ask && !new_turn {
                marks = Marks { ask: marks.ask, dialog: marks.dialog, ..before.clone() };
                if has_gained_its_call {
                    marks.first_ask = before.shown_ask().map(str::to_owned);
                }
                // The clock may have been set back.
                marks.since = marks.since.min(now);
            } else if marks.status == Status::Idle {
                let was_asking =
                    before.ask.as_ref().is_some_and(|(_, kind)| *kind != AskKind::Dialog);
                let was_unread = before.unread && before.status == Status::Unknown;
                marks.unread =
                    new_turn || was_asking || was_unread || before.status == Status::Working;
            }
            // The same words are a new error in another turn, or once the retries have failed.
            let has_ended = (before.status, seen.status) == (Status::Working, Status::Idle);
            let is_same = before.cleared_error == error_hash(seen) && !new_turn && !has_ended;
            marks.cleared_error = before.cleared_error.clone().filter(|_| is_same);
        }
        // A turn that the user stopped has nothing new to read.
        marks.unread &= !(viewed
            || seen.was_interrupted && seen.status == Status::Idle && marks.pr_news.is_none());
        marks.pr_news.take_if(|_| !marks.unread);
        marks
    }

    /// The marks of a row whose agent has exited. A reply that was unread stays so.
    pub fn stopped(before: Option<Marks>, now: Timestamp) -> Marks {
        let before = before.unwrap_or(Marks { since: now, ..Marks::default() });
        if before.status == Status::Unknown {
            return before;
        }
        let unread = before.unread && before.status == Status::Idle;
        Marks {
            status: Status::Unknown,
            since: now,
            unread,
            ask: None,
            first_ask: None,
            dialog: None,
            ..before
        }
    }

    /// What the published id of the ask is made from. It stays the same for as long as the ask does.
    pub fn shown_ask(&self) -> Option<&str> {
        self.first_ask.as_deref().or(self.ask.as_ref().map(|(hash, _)| hash.as_str()))
    }

    /// Hides the error of this look for as long as it lasts.
    pub fn clear_error(&mut self, seen: &AgentState) {
        self.cleared_error = error_hash(seen);
        self.unread &= self.status == Status::Waiting;
    }

    pub fn hides_error(&self) -> bool {
        self.cleared_error.is_some()
    }
}

fn error_hash(seen: &AgentState) -> Option<String> {
    seen.error.as_deref().map(short_hash)
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::{Ask, Identity};

    use super::*;

    fn seen(status: Status, since: i64, turn_began: i64) -> AgentState {
        let at = |second| Timestamp::from_second(second).ok();
        AgentState { status, since: at(since), turn_began: at(turn_began), ..AgentState::default() }
    }

    fn play(looks: &[AgentState]) -> (i64, bool) {
        let now = Timestamp::from_second(1000).unwrap();
        let step =
            |marks: Option<Marks>, look| Some(Marks::after(marks.as_ref(), look, false, now));
        let marks = looks.iter().fold(None, step).unwrap();
        (marks.since.as_second(), marks.unread)
    }

    #[test]
    fn since_holds_still_through_a_turn_and_its_end_is_unread() {
        let turn = [
            seen(Status::Working, 10, 1),
            seen(Status::Working, 15, 11),
            seen(Status::Idle, 20, 11),
        ];
        assert_eq!(play(&turn[..2]), (10, false));
        assert_eq!(play(&turn), (20, true));
    }

    #[test]
    fn since_is_not_left_in_the_future_when_the_clock_is_set_back() {
        let look = AgentState { status: Status::Idle, ..AgentState::default() };
        let at = |second| Timestamp::from_second(second).unwrap();
        let before = Marks::after(None, &look, false, at(9000));
        assert_eq!(Marks::after(Some(&before), &look, false, at(1000)).since, at(1000));
    }

    #[test]
    fn a_whole_turn_between_two_looks_is_noticed() {
        assert_eq!(play(&[seen(Status::Idle, 5, 1)]), (5, false));
        assert_eq!(play(&[seen(Status::Idle, 5, 1), seen(Status::Idle, 20, 10)]), (20, true));
    }

    #[test]
    fn a_menu_opened_and_closed_or_another_chat_leaves_nothing_unread() {
        let menu = AgentState { ask: Some(Ask::default()), ..seen(Status::Waiting, 30, 1) };
        assert_eq!(play(&[seen(Status::Idle, 5, 1), menu, seen(Status::Idle, 5, 1)]), (5, false));
        let other = AgentState { identity: Identity::verified("b"), ..seen(Status::Idle, 40, 39) };
        assert_eq!(play(&[seen(Status::Idle, 5, 1), other]), (40, false));
    }

    #[test]
    fn an_ask_stays_the_same_when_its_call_is_recorded_and_through_restarts() {
        let look = |id: &str, has_call: Option<bool>| AgentState {
            ask: Some(Ask { id: id.into(), ..Ask::default() }),
            dialog: has_call.map(|has| DrawnDialog::new("screen", has, &Default::default())),
            ..seen(Status::Waiting, 30, 1)
        };
        let after_restart = |marks: &Marks, look| {
            let stored = serde_json::from_value(serde_json::to_value(marks).unwrap()).unwrap();
            Marks::after(Some(&stored), &look, false, Timestamp::MAX)
        };
        let shown = Marks::after(None, &look("screen", Some(false)), true, Timestamp::MAX);
        let mut marks = shown.clone();
        // A new watcher may look before it has a screen.
        for has_call in [Some(true), None, Some(true)] {
            marks = after_restart(&marks, look("call", has_call));
            assert_eq!((marks.shown_ask(), marks.unread), (shown.shown_ask(), false));
        }
        let next = after_restart(&marks, look("next call", Some(true)));
        assert!(next.shown_ask() != shown.shown_ask() && next.unread);
    }

    #[test]
    fn a_reply_stays_unread_while_its_task_is_stopped_and_when_that_is_resumed() {
        let (idle, now) = (seen(Status::Idle, 20, 11), Timestamp::MAX);
        let working = Marks::after(None, &seen(Status::Working, 10, 11), false, now);
        let stopped = Marks::stopped(Some(Marks::after(Some(&working), &idle, false, now)), now);
        assert!(stopped.unread && Marks::after(Some(&stopped), &idle, false, now).unread);
    }

    #[test]
    fn what_happens_in_front_of_the_user_is_read() {
        assert!(!Marks::after(None, &seen(Status::Waiting, 1, 1), true, Timestamp::now()).unread);
    }
}
