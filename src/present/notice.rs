//! A message as the web board shows it: with no id, backtick or command, which a phone has no use for.
//!
//! Only Holdfast's own phrases are replaced, so what a message quotes stays as it is.

mod phrases;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex_lite::Regex;

use self::phrases::{OPENING_WORDS, PHRASES, REPORTS};

fn compiled(pattern: &str) -> Regex {
    Regex::new(&pattern.replace("ID", r"[\w.:-]*\w")).expect("a test compiles each pattern")
}

/// The lines after the first are a program's output or a list, unless the message is a report.
pub fn of(message: &str) -> String {
    static REPORT: LazyLock<Regex> = LazyLock::new(|| compiled(REPORTS));
    match message.split_once('\n') {
        Some((first, rest)) if !REPORT.is_match(first) => format!("{}\n{rest}", sentence(first)),
        _ => message.split('\n').map(sentence).collect::<Vec<_>>().join("\n"),
    }
}

/// Replaces the phrases from left to right. What one of them has captured is not looked at again.
fn sentence(line: &str) -> String {
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> =
        LazyLock::new(|| PHRASES.iter().map(|&(from, to)| (compiled(from), to)).collect());
    let (mut notice, mut done) = (String::new(), 0);
    loop {
        let found = PATTERNS.iter().filter_map(|(from, to)| {
            let captures = from.captures_at(line, done)?;
            Some((captures.get(0)?.range(), captures, to))
        });
        let Some((span, captures, to)) = found.min_by_key(|(span, ..)| span.start) else { break };
        notice += &line[done..span.start];
        captures.expand(to, &mut notice);
        done = span.end;
    }
    notice += &line[done..];
    // Any other first word may be the name of a session, a branch or a file.
    let first_word = notice.split([' ', ':']).next().unwrap_or_default();
    if OPENING_WORDS.split(' ').any(|word| word == first_word) {
        notice[..1].make_ascii_uppercase();
    }
    notice
}
