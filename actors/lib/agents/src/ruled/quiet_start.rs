//! Some agents look idle for seconds while their transcript ends with a prompt: the screen has yet to
//! show the turn, or the transcript its reply. A turn that was interrupted before its first word
//! leaves the same transcript, and may show only by its prompt, which is back in the input box.

use jiff::{SignedDuration, Timestamp};

use crate::prompt::letters;

/// How long a recorded prompt counts as work.
const MAX_QUIET_TIME: SignedDuration = SignedDuration::from_secs(20);

pub struct QuietStart {
    /// The turn of any prompt that was recorded by then is over.
    over_until: Option<Timestamp>,
    /// When the screen last showed work.
    worked_at: Option<Timestamp>,
}

impl QuietStart {
    pub fn new(agent_started: Option<Timestamp>) -> QuietStart {
        QuietStart { over_until: agent_started, worked_at: None }
    }

    pub fn note_work(&mut self, now: Timestamp) {
        self.worked_at = Some(now);
    }

    /// Notes what an agent that looks idle has in its box. A long prompt shows only in part there.
    pub fn note_draft(&mut self, draft: &str, request: &str) {
        // Until the screen has shown the turn, the prompt may only be waiting to be erased.
        if letters(request).contains(&letters(draft)) {
            self.over_until = self.over_until.max(self.worked_at);
        }
    }

    /// Whether an unanswered prompt that was recorded at `prompted` counts as work.
    pub fn is_in_turn(&self, prompted: Timestamp, now: Timestamp) -> bool {
        self.over_until < Some(prompted) && now.duration_since(prompted).abs() < MAX_QUIET_TIME
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_prompt_counts_as_work_until_it_has_come_back_or_time_runs_out() {
        let mut start = QuietStart::new(Some(at(0)));
        start.note_work(at(9));
        start.note_draft("Say hello", "Say hello");
        start.note_work(at(11));
        start.note_draft("Another thought", "Say hello");
        assert!(start.is_in_turn(at(10), at(29)));
        assert!(!start.is_in_turn(at(10), at(30)));
        start.note_draft("Say hello", "Say hello");
        assert!(!start.is_in_turn(at(10), at(12)));
        assert!(start.is_in_turn(at(13), at(14)));
    }

    #[test]
    fn the_unanswered_prompt_of_a_resumed_conversation_is_no_work() {
        assert!(!QuietStart::new(Some(at(12))).is_in_turn(at(10), at(14)));
    }
}
