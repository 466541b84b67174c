//! The words in which a removal, an update or a land is refused.

use holdfast_protocol::{Failure, FailureKind, text};

/// How many files or commits a message names.
const MAX_NAMED: usize = 10;

pub fn refusal(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Refused, format!("{why}; nothing was removed"))
}

/// The refusal of an update or a land.
pub fn refused(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Refused, text::plain(&why.to_string()))
}

/// The last whole lines of a program's output that fit in `max_bytes`, as plain text.
pub fn end_of(output: &[u8], max_bytes: usize) -> String {
    let end = String::from_utf8_lossy(&output[output.len().saturating_sub(max_bytes)..]);
    let whole = end.trim_end().split_once('\n').filter(|_| output.len() > max_bytes);
    text::block(whole.map_or(&end, |(_, lines)| lines), max_bytes)
}

/// `a, b, c and 2 more`.
pub fn listed(names: &[String]) -> String {
    let first: Vec<_> = names.iter().take(MAX_NAMED).map(|name| text::line(name, 200)).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
