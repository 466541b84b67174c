//! The words that every view uses for a session.

use holdfast_protocol::session::{Session, Status};
use holdfast_protocol::text;
use jiff::Timestamp;

/// More than the widest terminal shows of one row.
const MAX_HEADLINE_CHARS: usize = 300;

/// How long ago `then` was, in its largest unit: `42s`, `7m`, `3h`, `2d`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `1 job`, `2 jobs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The one line that says what a session wants or is doing.
pub fn headline(session: &Session) -> String {
    let jobs = || {
        let labels: Vec<_> = session.jobs.iter().map(|job| job.label.as_str()).collect();
        (!labels.is_empty())
            .then(|| format!("{}: {}", count(labels.len(), "job"), labels.join(", ")))
    };
    let line = (session.ask.as_ref().map(|ask| ask.text.clone()))
        .or_else(|| session.error.clone())
        .or_else(|| session.step.clone())
        .or_else(|| jobs().filter(|_| session.status != Status::Working))
        .or_else(|| session.request.clone());
    text::line(&line.unwrap_or_default(), MAX_HEADLINE_CHARS)
}

/// What to tell someone whose board is empty.
pub const EMPTY_BOARD: &str = "No agents are running. Start `claude` in tmux or any terminal, and it appears here.\n`holdfast new` starts a shell that survives any crash.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_round_down_and_a_time_to_come_is_now() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ages = [-5, 59, 60, 3599, 86_399, 200_000].map(|later| age(at(0), at(later)));
        assert_eq!(ages, ["0s", "59s", "1m", "59m", "23h", "2d"]);
    }
}
