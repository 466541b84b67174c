//! The words in which a removal is refused.

use holdfast_protocol::{Failure, FailureKind, text};

/// How many files or commits a message names.
const MAX_NAMED: usize = 10;

pub fn refusal(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Refused, format!("{why}; nothing was removed"))
}

/// `a, b, c and 2 more`.
pub fn listed(names: &[String]) -> String {
    let first: Vec<_> = names.iter().take(MAX_NAMED).map(|name| text::line(name, 200)).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
