//! Whether a checkout is behind its base, conflicts with it, or has been merged into it.

use holdfast_os::small_file;
use holdfast_protocol::text;
use holdfast_protocol::work::GitState;
use holdfast_runtime::task::blocking;

use super::Snapshot;
use crate::base::Base;

/// How many of the files that conflict a row names.
const MAX_CONFLICTS: usize = 10;

impl Snapshot {
    /// Fills in how it stands with its base. A merge is tried only if both have changes.
    pub(super) async fn compare_with(&mut self, base: Option<&Base>) {
        let layout = self.private.layout.clone();
        let is_stopped =
            blocking(move || layout.operation()).await.is_some_and(|it| it != "bisection");
        (self.facts.state, self.facts.conflicts) = match base {
            _ if is_stopped => (GitState::InProgress, Vec::new()),
            Some(base) => self.standing(base).await,
            None => (GitState::Clean, Vec::new()),
        };
    }

    async fn standing(&self, base: &Base) -> (GitState, Vec<String>) {
        let (facts, none) = (&self.facts, Vec::new());
        let plain = if base.behind > 0 { GitState::Behind } else { GitState::Clean };
        // A default branch is compared with its own copy on the remote, and is no work to merge.
        let can_be_merged = facts.branch.as_deref() != base.name.strip_prefix("origin/");
        if facts.files == 0 {
            let is_merged = can_be_merged && base.ahead == 0 && self.is_at_own_commit().await;
            return (if is_merged { GitState::Merged } else { plain }, none);
        }
        let mut conflicts = Vec::new();
        for target in (base.behind > 0).then_some(&base.commit).into_iter().chain(&base.newer_copy)
        {
            let Some(own) = self.commit().await else { break };
            let Some(theirs) = self.on_fork_point(target, base).await else { continue };
            let Some(merged) = self.private.merge(&theirs, own, None).await else { continue };
            let has_all = match merged.conflicts.is_empty() {
                true => self.tree_of(target).await.is_some_and(|tree| tree == merged.tree),
                // The base may have changed those lines again since it took them.
                false => self.has_same_patch(target, base).await,
            };
            if has_all && can_be_merged {
                return (GitState::Merged, none);
            } else if *target == base.commit {
                conflicts = merged.conflicts;
            }
        }
        let named = conflicts.iter().take(MAX_CONFLICTS).map(|path| text::line(path, 200));
        (if conflicts.is_empty() { plain } else { GitState::Conflicts }, named.collect())
    }

    /// A commit with the files of `target`, whose merge with the checkout starts where the two parted.
    async fn on_fork_point(&self, target: &str, base: &Base) -> Option<String> {
        match base.fork_point.as_ref().filter(|_| base.is_rewritten) {
            Some(parent) => self.private.commit(&format!("{target}^{{tree}}"), parent).await.ok(),
            None => Some(target.to_owned()),
        }
    }

    async fn tree_of(&self, commit: &str) -> Option<String> {
        self.private.git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).await.ok()
    }

    /// Whether one commit of `target` makes all of the checkout's changes, as a squash does.
    async fn has_same_patch(&self, target: &str, base: &Base) -> bool {
        let Some(fork_point) = &base.fork_point else { return false };
        let Ok(squashed) = self.private.commit(&self.tree, fork_point).await else { return false };
        self.private
            .git
            .text(&["cherry", target, &squashed])
            .await
            .is_ok_and(|it| it.starts_with('-'))
    }

    /// Whether `HEAD` was committed in this checkout. That tells a branch which the base has taken
    /// from one that has yet to get a commit.
    async fn is_at_own_commit(&self) -> bool {
        let log = self.private.layout.own.join("logs/HEAD");
        let log = blocking(move || small_file::read(&log)).await.unwrap_or_default();
        // A line is the old id, the new id, who and when, a tab, and what was done.
        log.lines().filter_map(|line| line.split_once('\t')).any(|(ids, action)| {
            let is_commit =
                ["commit", "cherry-pick", "revert"].iter().any(|it| action.starts_with(it))
                    || ["(pick)", "(continue)", "Merge made"].iter().any(|it| action.contains(it));
            is_commit && ids.split(' ').nth(1) == self.head.as_deref()
        })
    }
}
