//! What `HEAD`'s reflog says of a turn: where it has been, and which commits it made.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};

use holdfast_git::layout::Layout;
use holdfast_os::small_file;

use crate::state::Id;

/// How much of the reflog's end is read.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Trail {
    pub visited: HashSet<Id>,
    /// Those that it did not merely move to, as a checkout, a pull or the start of a rebase does.
    pub made: HashSet<Id>,
}

impl Trail {
    /// The way from one commit to another. There is none if the reflog has expired, or is in a reftable.
    pub fn read(layout: &Layout, from: Option<Id>, to: Option<Id>) -> Option<Trail> {
        let (mut file, mut bytes) =
            (small_file::open(&layout.own.join("logs/HEAD")).ok()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_BYTES))).ok()?;
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Trail::parse(&String::from_utf8_lossy(&bytes), from?, to?)
    }

    /// Each line is `OLD NEW WHO WHEN\tMESSAGE`.
    fn parse(log: &str, from: Id, to: Id) -> Option<Trail> {
        let steps = log.lines().rev().filter_map(|line| {
            let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = fields.split(' ').map(Id::parse);
            Some((ids.next()??, ids.next()??, message))
        });
        let mut trail = Trail::default();
        for (old, new, message) in steps.skip_while(|(_, new, _)| *new != to) {
            let (action, rest) = message.split_once(": ").unwrap_or((message, ""));
            let is_move = ["checkout", "reset", "holdfast"].contains(&action)
                || ["(start)", "(finish)", "(abort)"].iter().any(|step| action.ends_with(step))
                || !action.starts_with("commit") && rest.eq_ignore_ascii_case("fast-forward");
            trail.visited.insert(new);
            trail.made.extend((!is_move).then_some(new));
            if old == from {
                return Some(trail);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_that_a_rebase_or_a_pull_brings_in_are_not_the_turns_own() {
        let id = |number: u8| Id::of_blob(&[number], false);
        let log: String = [
            (0, 1, "commit: Upstream"),
            (1, 2, "checkout: moving from main to topic"),
            (2, 1, "rebase (start): checkout main"),
            (1, 3, "rebase (pick): Own"),
            (3, 3, "rebase (finish): returning to refs/heads/topic"),
            (3, 4, "pull: Fast-forward"),
            (4, 5, "commit: Later"),
        ]
        .map(|(old, new, message)| format!("{} {} A <a@b> 1 +0000\t{message}\n", id(old), id(new)))
        .concat();
        let trail = Trail { visited: [1, 3, 4].map(id).into(), made: [id(3)].into() };
        assert_eq!(Trail::parse(&log, id(2), id(4)), Some(trail));
        assert_eq!(Trail::parse(&log, id(9), id(4)), None);
    }
}
