//! When a scope is due a call.

use std::time::{Duration, Instant};

use crate::scope::Situation;

/// How often a long turn that keeps writing is looked at.
const LONG_TURN_PERIOD: Duration = Duration::from_secs(90);
/// The pause after a failed call, which has had its retries. It doubles with each further failure.
const FIRST_REST: Duration = Duration::from_secs(30);
const MAX_REST: Duration = Duration::from_secs(900);

#[derive(Clone, Debug)]
pub struct Cadence {
    last_call: Instant,
    has_called: bool,
    /// The jobs, and the last request and turn end, when the last call was made.
    jobs: Vec<String>,
    trigger: (u64, u64),
    failures: u32,
    resting_until: Option<Instant>,
}

fn trigger(situation: &Situation) -> (u64, u64) {
    let timeline = &situation.timeline;
    (timeline.last_request, if situation.turn_is_over() { timeline.last_content } else { 0 })
}

impl Cadence {
    pub fn new(situation: &Situation, now: Instant) -> Cadence {
        Cadence {
            last_call: now,
            has_called: false,
            jobs: situation.jobs.clone(),
            trigger: (0, 0),
            failures: 0,
            resting_until: None,
        }
    }

    /// Whether it is in the pause after a failure. A new request or the end of a turn ends that.
    pub fn is_resting(&self, situation: &Situation, now: Instant) -> bool {
        self.resting_until.is_some_and(|until| now < until) && trigger(situation) == self.trigger
    }

    /// `cursor` is the offset up to which evidence has been answered for, and `summarised` is that
    /// of the last content that a summary took in.
    pub fn is_due(
        &self,
        situation: &Situation,
        cursor: u64,
        summarised: u64,
        now: Instant,
    ) -> bool {
        let (timeline, is_over) = (&situation.timeline, situation.turn_is_over());
        let is_failing = self.failures > 0;
        let for_evidence = timeline.last_content > cursor
            && (is_over
                || is_failing
                || timeline.last_request > cursor
                || now - self.last_call >= LONG_TURN_PERIOD);
        let lacks_summary =
            timeline.last_content != summarised && (is_over || is_failing || !self.has_called);
        let for_summary = lacks_summary || is_over && situation.jobs != self.jobs;
        for_evidence || for_summary && situation.wants_summary && timeline.last_content > 0
    }

    pub fn called(&mut self, situation: &Situation, now: Instant) {
        (self.last_call, self.has_called, self.trigger) = (now, true, trigger(situation));
    }

    /// `jobs` are those that the answered call was told of.
    pub fn succeeded(&mut self, jobs: Vec<String>) {
        (self.jobs, self.failures, self.resting_until) = (jobs, 0, None);
    }

    pub fn failed(&mut self, now: Instant) {
        self.resting_until = Some(now + (FIRST_REST * (1 << self.failures.min(8))).min(MAX_REST));
        self.failures += 1;
    }

    /// Ends the pause after a failure, because the provider works again or has changed.
    pub fn wake(&mut self) {
        self.resting_until = None;
    }
}
