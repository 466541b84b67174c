//! Whether a terminal still shows its thread, after a resume that any terminal may have made.
//!
//! A thread that is resumed while it is loaded keeps the port of its earlier terminal, so the daemon does
//! not say who resumed it. But the thread which that terminal has left is closed a minute later, if it is
//! idle and the service has left it too.

use std::time::{Duration, Instant};

/// A thread that is still loaded after this long has a terminal that holds it.
const CLOSED_WITHIN: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Doubt {
    #[default]
    None,
    /// Its link stays until its turn is over, since that turn and its asks are real.
    InTurn,
    /// It has had no link since then.
    Since(Instant),
}

impl Doubt {
    pub fn raised(is_active: bool, now: Instant) -> Doubt {
        if is_active { Doubt::InTurn } else { Doubt::Since(now) }
    }

    /// The doubt after the thread's status has been announced.
    pub fn after_status(self, is_active: bool, now: Instant) -> Doubt {
        match self {
            Doubt::InTurn => Doubt::raised(is_active, now),
            // Only its terminal can have prompted it.
            Doubt::Since(_) if is_active => Doubt::None,
            Doubt::Since(_) | Doubt::None => self,
        }
    }

    /// Whether a new link may be opened. A thread that has had no prompt stays loaded for longer, so time proves nothing of it.
    pub fn allows_link(self, was_prompted: bool, now: Instant) -> bool {
        match self {
            Doubt::Since(since) => was_prompted && now - since > CLOSED_WITHIN,
            Doubt::InTurn => false,
            Doubt::None => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_goes_at_the_turn_s_end_and_comes_back_with_a_prompt_or_with_time() {
        let began = Instant::now();
        let at = |seconds| began + Duration::from_secs(seconds);
        let asking = Doubt::raised(true, at(0)).after_status(true, at(5));
        assert!(asking == Doubt::InTurn && !asking.allows_link(true, at(99)));
        let idle = asking.after_status(false, at(100)).after_status(false, at(150));
        assert!(!idle.allows_link(true, at(190)) && idle.allows_link(true, at(191)));
        assert!(!idle.allows_link(false, at(9999)));
        assert_eq!(idle.after_status(true, at(160)).after_status(false, at(161)), Doubt::None);
    }
}
