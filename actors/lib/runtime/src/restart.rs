//! The one restart policy, for actors and for processes. It has no clock of its own.

use std::time::Duration;

/// The wait after the second failure in a row. The first has none; each later one doubles it.
const FIRST_DELAY: Duration = Duration::from_millis(20);
const MAX_DELAY: Duration = Duration::from_secs(5);
/// The most to wait after a kill from outside, which says little about the next run.
const MAX_DELAY_AFTER_KILL: Duration = Duration::from_millis(200);
/// A run this long ends a streak of failures.
const STABLE_AFTER: Duration = Duration::from_secs(5);

/// When to start something again.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    give_up_after: Option<u32>,
}

/// An actor that keeps failing takes its process down, so that the failure is seen.
pub const ACTORS: Policy = Policy { give_up_after: Some(5) };

/// A role is never given up: the disk may be freed, or the settings mended.
pub const PROCESSES: Policy = Policy { give_up_after: None };

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited, panicked or hung.
    Failed,
    /// It was serving, and something else ended it.
    Killed,
}

/// What to do about an ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    RestartAfter(Duration),
    GiveUp,
}

/// How many runs in a row have ended early.
#[derive(Clone, Copy, Debug, Default)]
pub struct Streak(u32);

impl Policy {
    /// Counts a run that lasted `uptime` into `streak`, and decides.
    pub fn decide(&self, streak: &mut Streak, uptime: Duration, ending: Ending) -> Decision {
        let earlier = if uptime >= STABLE_AFTER { 0 } else { streak.0 };
        *streak = Streak(earlier.saturating_add(1));
        if self.give_up_after.is_some_and(|most| streak.0 >= most) {
            return Decision::GiveUp;
        }
        let most = match ending {
            Ending::Failed => MAX_DELAY,
            Ending::Killed => MAX_DELAY_AFTER_KILL,
        };
        Decision::RestartAfter(match earlier.checked_sub(1) {
            None => Duration::ZERO,
            Some(doublings) => (FIRST_DELAY * (1 << doublings.min(16))).min(most),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn delays_ms(policy: Policy, uptimes_s: &[u64], ending: Ending) -> Vec<Option<u128>> {
        let mut streak = Streak::default();
        let decide =
            |&seconds| match policy.decide(&mut streak, Duration::from_secs(seconds), ending) {
                Decision::RestartAfter(delay) => Some(delay.as_millis()),
                Decision::GiveUp => None,
            };
        uptimes_s.iter().map(decide).collect()
    }

    #[test]
    fn delays_double_and_a_stable_run_resets_them() {
        let delays = delays_ms(PROCESSES, &[0, 0, 0, 0, 60, 0], Ending::Failed);
        assert_eq!(delays, [0, 20, 40, 80, 0, 20].map(Some));
    }

    #[test]
    fn an_actor_is_given_up_at_its_fifth_quick_failure() {
        let delays = delays_ms(ACTORS, &[0; 5], Ending::Failed);
        assert_eq!(delays, [Some(0), Some(20), Some(40), Some(80), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_process_always_comes_back_in_bounded_time(uptimes in prop::collection::vec(0u64..6, 1..200)) {
            for (ending, most) in [(Ending::Failed, 5000), (Ending::Killed, 200)] {
                let delays = delays_ms(PROCESSES, &uptimes, ending);
                prop_assert!(delays.iter().all(|delay| delay.is_some_and(|ms| ms <= most)));
            }
        }
    }
}
