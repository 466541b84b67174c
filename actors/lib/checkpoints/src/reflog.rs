//! What the reflogs say: where `HEAD` has been in a turn, which commits that made, and the stashes.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use holdfast_git::layout::Layout;
use holdfast_os::small_file;
use jiff::Timestamp;

use crate::state::Id;

/// How much of a reflog's end is read.
const MAX_BYTES: u64 = 1 << 20;

struct Entry<'a> {
    old: Id,
    new: Id,
    second: i64,
    action: &'a str,
    detail: &'a str,
}

impl Entry<'_> {
    /// Whether it merely went to a commit, as a checkout, a pull or the start of a rebase does.
    fn is_move(&self) -> bool {
        ["checkout", "reset", "holdfast"].contains(&self.action)
            || ["(start)", "(finish)", "(abort)"].iter().any(|step| self.action.ends_with(step))
            || !self.action.starts_with("commit")
                && self.detail.eq_ignore_ascii_case("fast-forward")
    }
}

/// There is none if the reflog is missing, or is in a reftable.
fn read_end(path: &Path) -> Option<String> {
    let (mut file, mut bytes) = (small_file::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_BYTES))).ok()?;
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The newest first. Each line is `OLD NEW WHO SECOND ZONE\tACTION: DETAIL`.
fn entries(log: &str) -> impl Iterator<Item = Entry<'_>> {
    log.lines().rev().filter_map(|line| {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let (action, detail) = message.split_once(": ").unwrap_or((message, ""));
        let mut ids = fields.split(' ').map(Id::parse);
        let second = fields.rsplit(' ').nth(1)?.parse().ok()?;
        Some(Entry { old: ids.next()??, new: ids.next()??, second, action, detail })
    })
}

/// The ids of the repository's stashes, the newest first.
pub fn stashes(layout: &Layout) -> Vec<String> {
    let log = read_end(&layout.common.join("logs/refs/stash")).unwrap_or_default();
    entries(&log).map(|entry| entry.new.to_string()).collect()
}

#[derive(Debug, Default, PartialEq)]
pub struct Trail {
    pub visited: HashSet<Id>,
    /// The commits that were made on that way, or at any time since the turn began.
    pub made: HashSet<Id>,
}

impl Trail {
    /// The way from one commit to another, in a turn that `began` then. There is none if the reflog has expired.
    pub fn read(layout: &Layout, [from, to]: [Option<Id>; 2], began: Timestamp) -> Option<Trail> {
        Trail::parse(&read_end(&layout.own.join("logs/HEAD"))?, [from?, to?], began.as_second())
    }

    fn parse(log: &str, [from, to]: [Id; 2], began: i64) -> Option<Trail> {
        // `HEAD` may have gone the same way again, as when it leaves a branch and comes back.
        let made = entries(log).filter(|it| it.second > began && !it.is_move()).map(|it| it.new);
        let mut trail = Trail { made: made.collect(), ..Trail::default() };
        for entry in entries(log).skip_while(|it| it.new != to || it.action == "holdfast") {
            trail.visited.insert(entry.new);
            trail.made.extend((!entry.is_move()).then_some(entry.new));
            if entry.old == from {
                return Some(trail);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u8) -> Id {
        Id::of_blob(&[number], false)
    }

    /// Its entries are a second apart, and the first is at second 0.
    fn log(entries: &[(u8, u8, &str)]) -> String {
        let line = |(second, &(old, new, message))| {
            format!("{} {} A B <a@b> {second} +0000\t{message}\n", id(old), id(new))
        };
        entries.iter().enumerate().map(line).collect()
    }

    #[test]
    fn commits_that_a_rebase_or_a_pull_brings_in_are_not_the_turns_own() {
        let log = log(&[
            (0, 1, "commit: Upstream"),
            (1, 2, "checkout: moving from main to topic"),
            (2, 1, "rebase (start): checkout main"),
            (1, 3, "rebase (pick): Own"),
            (3, 3, "rebase (finish): returning to refs/heads/topic"),
            (3, 4, "pull: Fast-forward"),
            (4, 5, "commit: Later"),
        ]);
        let trail = Trail { visited: [1, 3, 4].map(id).into(), made: [3, 5].map(id).into() };
        assert_eq!(Trail::parse(&log, [id(2), id(4)], 1), Some(trail));
        assert_eq!(Trail::parse(&log, [id(9), id(4)], 1), None);
    }

    #[test]
    fn a_commit_stays_the_turns_own_when_head_goes_the_same_way_again() {
        for (again, began) in [("holdfast: undo", 1), ("checkout: moving from a to b", 0)] {
            let log =
                log(&[(0, 1, "commit: A"), (1, 2, "commit: B"), (2, 1, again), (1, 2, again)]);
            assert_eq!(Trail::parse(&log, [id(1), id(2)], began).unwrap().made, [id(2)].into());
        }
    }
}
