//! What lies between two checkpoints: the diff, and the uncommitted work that was discarded.

use std::collections::{BTreeSet, HashSet};

use holdfast_git::changes;
use holdfast_git::index::entry_line;
use holdfast_protocol::Failure;
use holdfast_protocol::work::Diff;

use crate::access::Access;
use crate::checkpoints::Checkpoints;
use crate::state::{File, Id, SUBMODULE_MODE, Staged, is_shown, shown};
use crate::{commits, reflog};

/// How many files are read to see whether their uncommitted lines have survived.
const MAX_INSPECTED_FILES: usize = 50;
/// An edit may well replace a few uncommitted lines. From this many, it has thrown them away.
const MIN_DISCARDED_LINES: usize = 5;
/// In how many of the newest commits, of all branches and stashes, work that seems lost is looked for.
const MAX_SEARCHED_COMMITS: usize = 16;

impl Checkpoints {
    /// Whether a diff between the two would show anything.
    pub async fn differ(&self, from: u64, to: u64) -> Result<bool, Failure> {
        Ok(from != to && self.between(from, to).await?.has_changed_files())
    }

    /// The rebase, merge or the like that was under way at a checkpoint.
    pub async fn operation_at(&self, number: u64) -> Result<Option<String>, Failure> {
        let [head, _] = self.between(number, number).await?.head;
        Ok(head.operation)
    }

    /// Without `has_patches` it has only the counts.
    pub async fn diff(
        &self,
        access: &Access,
        [from, to]: [u64; 2],
        has_patches: bool,
    ) -> Result<Diff, Failure> {
        let (mut sides, mut unread) = ([Vec::new(), Vec::new()], Vec::new());
        let delta = self.between(from, to).await?;
        for (name, files) in delta.files.iter().filter(|(_, files)| is_shown(files)) {
            if !files.iter().copied().all(File::is_covered) {
                unread.push(shown(name));
                continue;
            }
            for (side, file) in sides.iter_mut().zip(files) {
                let (mode, id) = match file {
                    Some(File::Regular(permissions, id)) if permissions & 0o100 != 0 => {
                        ("100755", id)
                    }
                    Some(File::Regular(_, id)) => ("100644", id),
                    Some(File::Link(id)) => ("120000", id),
                    _ => continue,
                };
                side.extend(entry_line(mode, &id.to_string(), name));
            }
        }
        if sides.iter().all(Vec::is_empty) && unread.is_empty() {
            return Ok(Diff::default());
        }
        changes::between(&access.private, sides, unread, has_patches).await
    }

    /// The files that had uncommitted work at `from`, which by `to` is not in the checkout,
    /// committed or stashed. `diff` is that between the two, and tells of renames.
    pub async fn discarded(
        &self,
        access: &Access,
        [from, to]: [u64; 2],
        diff: &Diff,
    ) -> Result<Vec<String>, Failure> {
        let delta = self.between(from, to).await?;
        // Each candidate is a path, its old content, and its new content.
        let mut candidates = Vec::<(&[u8], Id, Option<Id>)>::new();
        let renamed: HashSet<_> = diff.files.iter().filter_map(|it| it.old_path.as_ref()).collect();
        // A file that has moved is no rename to git if another has taken its name.
        let has_changed =
            |[old, new]: &&[Option<File>; 2]| old.and_then(File::id) != new.and_then(File::id);
        let arrivals = delta.files.values().filter(has_changed);
        let arrived: HashSet<_> = arrivals.filter_map(|[_, new]| (*new)?.id()).collect();
        for (name, [old, new]) in &delta.files {
            if let Some(old) = old.and_then(File::id).filter(|_| File::is_covered(*new))
                && !arrived.contains(&old)
                && !renamed.contains(&shown(name))
            {
                candidates.push((name, old, new.and_then(File::id)));
            }
        }
        // A staged version is work of its own if the file has since been changed again.
        if delta.staged.values().any(|[old, _]| old.is_some()) {
            let before = self.listing_at(from).await?;
            for (name, [old, _]) in &delta.staged {
                let file = before.get(name).and_then(|entry| entry.file);
                let file_after = delta.files.get(name).map_or(file, |[_, new]| *new);
                if let Some(Staged::Entry(mode, old, 0)) = old
                    && Some(*old) != file.and_then(File::id)
                    && File::is_covered(file_after)
                    && *mode != SUBMODULE_MODE
                {
                    candidates.push((name, *old, file_after.and_then(File::id)));
                }
            }
        }
        candidates.retain(|(_, old, new)| Some(*old) != *new);
        let paths: Vec<_> = candidates.iter().map(|(name, ..)| *name).collect();
        let bases = access.committed(delta.head[0].commit, &paths).await?;
        let mut suspects: Vec<_> = (candidates.iter().zip(bases))
            .filter(|((_, old, _), base)| Some(*old) != *base)
            .map(|((name, old, new), base)| (*name, [base, Some(*old), *new]))
            .collect();
        drop_committed(access, &mut suspects, delta.head[1].commit).await?;
        let inspected = suspects.iter().take(MAX_INSPECTED_FILES);
        let ids: Vec<_> = inspected.flat_map(|(_, versions)| *versions).flatten().collect();
        let contents = access.read(&ids).await?;
        let is_unresolved = |text: &[u8]| {
            delta.head[0].operation.is_some()
                && text.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< "))
        };
        let is_lost = |[base, old, new]: [Option<Id>; 3]| {
            let content = |id: Option<Id>| id.map_or(Some(&[][..]), |id| Some(contents.get(&id)?));
            match [base, old, new].map(content) {
                [Some(base), Some(old), Some(new)] if !old.is_empty() => {
                    has_lost_work(base, old, new) && !is_unresolved(old)
                }
                _ => new.is_none() || new == base,
            }
        };
        suspects.retain(|(_, versions)| is_lost(*versions));
        if !suspects.is_empty() {
            for commit in newest_commits(access).await {
                drop_committed(access, &mut suspects, Some(commit)).await?;
            }
        }
        Ok(Vec::from_iter(suspects.iter().map(|(name, _)| shown(name)).collect::<BTreeSet<_>>()))
    }
}

/// A path, with its contents as committed, before a turn and after it.
type Suspect<'a> = (&'a [u8], [Option<Id>; 3]);

/// Takes out the paths whose content from before the turn is in this commit.
async fn drop_committed(
    access: &Access,
    suspects: &mut Vec<Suspect<'_>>,
    commit: Option<Id>,
) -> Result<(), Failure> {
    let paths: Vec<_> = suspects.iter().map(|(name, _)| *name).collect();
    let mut kept = access.committed(commit, &paths).await?.into_iter();
    suspects.retain(|(_, [_, old, _])| kept.next().flatten() != *old);
    Ok(())
}

/// A stash's index and its untracked files are commits of their own, and are among these.
async fn newest_commits(access: &Access) -> Vec<Id> {
    let count = format!("--max-count={MAX_SEARCHED_COMMITS}");
    let stashes = reflog::stashes(access.layout());
    let stashes = stashes.iter().take(MAX_SEARCHED_COMMITS).map(String::as_str);
    let arguments: Vec<_> = [&count, "--all"].into_iter().chain(stashes).collect();
    commits::list(&access.private.refs, &arguments).await.unwrap_or_default()
}

/// Whether a file has lost what `old` had changed since `base`. Line endings do not count, since
/// git may convert them.
fn has_lost_work(base: &[u8], old: &[u8], new: &[u8]) -> bool {
    fn lines(text: &[u8]) -> Vec<&[u8]> {
        text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).collect()
    }
    fn words(lines: &[&[u8]]) -> HashSet<Vec<u8>> {
        let telling = lines.iter().filter(|line| {
            line.iter().any(|byte| !byte.is_ascii_punctuation() && !byte.is_ascii_whitespace())
        });
        // A formatter changes only the white space.
        telling
            .map(|line| line.iter().copied().filter(|it| !it.is_ascii_whitespace()).collect())
            .collect()
    }
    let is_emptied = new.is_empty();
    let [base, old, new] = [base, old, new].map(lines);
    let own = &words(&old) - &words(&base);
    let is_overwritten = own.len() >= MIN_DISCARDED_LINES && own.is_disjoint(&words(&new));
    old != base && (is_emptied || new == base || is_overwritten)
}

#[cfg(test)]
mod tests {
    use super::has_lost_work;

    #[test]
    fn work_is_lost_when_it_is_reverted_deleted_or_wholly_overwritten_and_not_when_it_is_edited() {
        let lost = |base: &str, old: &str, new: &str| {
            let [base, old, new] = [base, old, new].map(|text| text.replace(' ', "\n"));
            has_lost_work(base.as_bytes(), old.as_bytes(), new.as_bytes())
        };
        assert!(lost("a", "a b", "a") && lost("", "b", "") && lost("a b", "a", "a b"));
        assert!(lost("a", "a 1 2 3 4 5 }", "a other }"));
        assert!(!lost("a", "a b", "a c") && !lost("a", "a 1 2 3 4 5", "a 1 other"));
        assert!(!lost("", "a=1 b=2 c=3 d=4 e=5", "a\t=1 b\t=2 c\t=3 d\t=4 e\t=5"));
        assert!(!lost("a b ", "a\r b\r ", ""), "a clean file whose line endings git converts");
    }
}
