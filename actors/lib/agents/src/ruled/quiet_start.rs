//! Some agents record a prompt seconds before their screen shows work. This tells such a turn from one
//! that was interrupted before its first word, which leaves the same transcript.

use jiff::{SignedDuration, Timestamp};

/// How long a recorded prompt counts as work.
const MAX_QUIET_TIME: SignedDuration = SignedDuration::from_secs(20);

pub struct QuietStart {
    /// When the agent started, or its screen last showed work. No earlier prompt is waiting to show.
    shown_until: Option<Timestamp>,
}

impl QuietStart {
    pub fn new(agent_started: Option<Timestamp>) -> QuietStart {
        QuietStart { shown_until: agent_started }
    }

    pub fn note_work(&mut self, now: Timestamp) {
        self.shown_until = Some(now);
    }

    /// Whether the turn of an unanswered prompt that was recorded at `prompted` has yet to show.
    pub fn is_starting(&self, prompted: Timestamp, now: Timestamp) -> bool {
        self.shown_until < Some(prompted) && now.duration_since(prompted).abs() < MAX_QUIET_TIME
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_prompt_counts_as_work_until_the_screen_has_shown_its_turn_or_time_runs_out() {
        let mut start = QuietStart::new(Some(at(0)));
        start.note_work(at(9));
        assert!(start.is_starting(at(10), at(29)));
        assert!(!start.is_starting(at(10), at(30)));
        start.note_work(at(11));
        assert!(!start.is_starting(at(10), at(12)));
    }

    #[test]
    fn the_unanswered_prompt_of_a_resumed_conversation_is_no_work() {
        assert!(!QuietStart::new(Some(at(12))).is_starting(at(10), at(14)));
    }
}
