//! Trying again after a transient failure.

use std::time::Duration;

use holdfast_wire::classifier::{Answered, Unanswered};
use tokio::time::Instant;

use crate::answer::{Attempt, Retry};

const MAX_RETRIES: u32 = 2;
const PAUSE: Duration = Duration::from_secs(15);
/// A call that is told to wait longer fails instead: its session will have moved on by then.
const MAX_PAUSE: Duration = Duration::from_secs(120);

impl Retry {
    /// How long to wait for the next attempt, if there is to be one.
    fn pause(self, retries: u32, now: Instant) -> Option<Duration> {
        match self {
            _ if retries >= MAX_RETRIES => None,
            Retry::Never => None,
            Retry::Soon => Some(PAUSE),
            Retry::At(time) => Some(time.duration_since(now)).filter(|pause| *pause <= MAX_PAUSE),
        }
    }
}

/// Makes attempts until one is answered, or no more are due.
pub async fn with_retries<F: Future<Output = Attempt>>(
    attempt: impl Fn() -> F,
) -> Result<Answered, Unanswered> {
    let mut retries = 0;
    loop {
        let Attempt { json, tokens } = attempt().await;
        let (input_tokens, output_tokens) = (tokens.input, tokens.output);
        let error = match json {
            Ok(json) => return Ok(Answered { json, input_tokens, output_tokens }),
            Err(error) => error,
        };
        tokio::time::sleep(error.retry.pause(retries, Instant::now()).ok_or(error)?).await;
        retries += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_pass_is_tried_twice_more_15_seconds_apart() {
        let pauses = |retry: Retry| [0, 1, 2].map(|retries| retry.pause(retries, Instant::now()));
        let pause = Some(Duration::from_secs(15));
        assert_eq!(pauses(Retry::Soon), [pause, pause, None]);
        assert_eq!(pauses(Retry::Never), [None; 3]);
    }

    #[test]
    fn a_long_retry_after_ends_the_call_and_is_never_cut_short() {
        let now = Instant::now();
        let pause = |seconds| Retry::At(now + Duration::from_secs(seconds)).pause(0, now);
        assert_eq!(pause(40), Some(Duration::from_secs(40)));
        assert_eq!(pause(121), None);
    }
}
