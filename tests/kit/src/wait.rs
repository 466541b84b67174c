//! Waits on conditions. One that runs out of time panics with the last thing it saw.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long, since a loaded machine can stall a process for many seconds and only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);
/// Most conditions come true at once, so the first looks come quickly.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
/// A look often costs a process, which the other tests pay for.
const USUAL_PAUSE: Duration = Duration::from_millis(150);
/// A wait that has lasted this long is for something slow, such as an agent that is starting.
const SLOW_AFTER: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(350);

/// How long any wait lasts before it fails.
pub fn patience() -> Duration {
    std::env::var("HOLDFAST_TEST_PATIENCE").map_or(PATIENCE, |seconds| {
        Duration::from_secs(seconds.parse().expect("HOLDFAST_TEST_PATIENCE is a number of seconds"))
    })
}

/// Repeats `attempt` until it succeeds or time is up, and returns its last result.
pub(crate) fn retry<T, E>(mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let began = Instant::now();
    let deadline = began + patience();
    let mut pause = FIRST_PAUSE;
    loop {
        let result = attempt();
        if result.is_ok() || Instant::now() >= deadline {
            return result;
        }
        sleep(pause);
        pause =
            (pause * 2).min(if began.elapsed() < SLOW_AFTER { USUAL_PAUSE } else { LONGEST_PAUSE });
    }
}

/// Repeats `attempt` until it succeeds. Its error says what it saw instead.
#[track_caller]
pub fn eventually<T, E: Display>(what: &str, attempt: impl FnMut() -> Result<T, E>) -> T {
    match retry(attempt) {
        Ok(value) => value,
        Err(seen) => panic!("waited {:?} for {what}; last saw:\n{seen:#}", patience()),
    }
}

/// Repeats `look` until what it returns `holds`, and returns that.
#[track_caller]
pub fn wait_for<T: Display>(
    what: &str,
    mut look: impl FnMut() -> T,
    holds: impl Fn(&T) -> bool,
) -> T {
    eventually(what, || {
        let seen = look();
        if holds(&seen) { Ok(seen) } else { Err(seen) }
    })
}

/// Waits for a condition that has nothing to show but yes or no.
#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    wait_for(what, holds, |held| *held);
}
