//! An agent that gives its conversation a title tells the terminal and its transcript one after the
//! other. The two disagree in between, though the conversation on the screen is the same.

use std::time::{Duration, Instant};

/// How long the terminal's title and the transcript's may disagree during a change.
const RETITLING_TIME: Duration = Duration::from_millis(1500);

/// How a terminal's title has compared with the title of its agent's conversation.
#[derive(Default)]
pub enum TitleAgreement {
    #[default]
    NeverAgreed,
    Agree,
    DisagreeSince(Instant),
}

impl TitleAgreement {
    /// Notes one comparison, and says whether the titles have only just stopped agreeing.
    pub fn may_be_changing(&mut self, agree: bool, now: Instant) -> bool {
        match self {
            _ if agree => *self = TitleAgreement::Agree,
            TitleAgreement::Agree => *self = TitleAgreement::DisagreeSince(now),
            _ => {}
        }
        matches!(self, TitleAgreement::DisagreeSince(since) if now - *since < RETITLING_TIME)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_disagreement_after_an_agreement_is_waited_out() {
        let (mut titles, start) = (TitleAgreement::default(), Instant::now());
        for (millis, agree, expected) in [
            (0, false, false),
            (10, true, false),
            (60_000, false, true),
            (61_400, false, true),
            (61_500, false, false),
            (62_000, true, false),
            (62_010, false, true),
        ] {
            let now = start + Duration::from_millis(millis);
            assert_eq!(titles.may_be_changing(agree, now), expected, "at {millis} ms");
        }
    }
}
