//! Where a task stands with its base, and which of its commits are its own.

use holdfast_protocol::Failure;

use super::task::{Task, full_name};
use crate::made::Made;
use crate::private::PrivateGit;
use crate::refusing::refused;
use crate::unsaved_work::is_squashed_into;

/// How many moves of a base are looked through for the one that dropped a commit.
const MAX_MOVES: usize = 200;

pub struct Standing {
    /// The base, as the task's record names it.
    pub base: String,
    /// Whether that is a local branch, and not a remote's branch, a tag or a commit.
    pub is_local: bool,
    /// The base's commit, and its tree.
    pub tip: String,
    pub tree: String,
    /// The commit after which the task's own begin.
    pub fork: String,
    /// Whether the base no longer has `fork`, because it was rebased, squashed or reset.
    pub is_rewritten: bool,
}

/// Whether an entry of a branch's reflog made its commit, and did not merely go to it.
fn is_making(commit: &str, message: &str) -> bool {
    let message = message.to_lowercase();
    let is_move = ["branch:", "reset:"].iter().any(|action| message.starts_with(action))
        || message.ends_with(": fast-forward")
        || message.ends_with(&format!(" onto {commit}"));
    !is_move
}

impl Task {
    pub async fn standing(&self, made: &Made, head: &str) -> Result<Standing, Failure> {
        let base = &*made.base;
        if base == self.branch {
            return Err(refused(format!("the branch {base} is its own base")));
        }
        // A tag of the same name must not stand in for the branch.
        let names = [full_name(base), base.to_owned()];
        let asked: String =
            names.iter().map(|it| format!("{it}^{{commit}}\n{it}^{{tree}}\n")).collect();
        let look_up = ["cat-file", "--batch-check=%(objectname)"];
        let printed = Task::line(&self.git, &look_up, asked.as_bytes()).await?;
        let lines: Vec<_> = printed.lines().collect();
        // A name that stands for nothing is repeated, with a word after it.
        let found = lines.chunks_exact(2).enumerate().find(|(_, ids)| !ids[0].contains(' '));
        let Some((place, &[tip, tree])) = found else {
            return Err(refused(format!(
                "its base {base} no longer exists; make that branch again where the task is to go"
            )));
        };
        let shared = self.git.text(&["merge-base", tip, head]).await.map_err(|_| {
            refused(format!("{} has no commit in common with its base {base}", self.branch))
        })?;
        let mut dropped =
            self.dropped_fork(&names[place], made.stood_on.as_deref(), &shared, head).await;
        // A reset of an ordinary branch may have been meant to leave its commits to the task, which
        // then has the only copy of them.
        if let Some(fork) = dropped.as_ref().filter(|_| !made.is_stacked)
            && !self.is_merged_into(fork, tip).await
            && !self.has_rewritten(&names[place], fork).await
        {
            dropped = None;
        }
        Ok(Standing {
            base: base.to_owned(),
            is_local: place == 0,
            tip: tip.to_owned(),
            tree: tree.to_owned(),
            is_rewritten: dropped.is_some(),
            fork: dropped.unwrap_or(shared),
        })
    }

    /// The last of the task's commits that the base once had, if that is later than `shared`, the
    /// last that it has now.
    async fn dropped_fork(
        &self,
        base: &str,
        stood_on: Option<&str>,
        shared: &str,
        head: &str,
    ) -> Option<String> {
        if shared == head {
            return None;
        }
        let from_reflog = self.git.text(&["merge-base", "--fork-point", base, head]).await.ok();
        let candidates = [from_reflog.as_deref(), stood_on].into_iter().flatten();
        candidates.clone().find(|candidate| *candidate != shared)?;
        let (own, mut best) = (self.commits_made().await, (0, None));
        for candidate in candidates {
            let Ok(dropped) = self.git.text(&["rev-list", candidate, "--not", shared, "--"]).await
            else {
                continue;
            };
            // A base that merged the task and was then reset has dropped the task's own commits.
            let is_bases = !dropped.lines().any(|commit| own.iter().any(|own| own == commit));
            if is_bases
                && dropped.lines().count() > best.0
                && self.is_ancestor(shared, candidate).await
                && self.is_ancestor(candidate, head).await
            {
                best = (dropped.lines().count(), Some(candidate.to_owned()));
            }
        }
        best.1
    }

    /// The commit and the message of each entry of a branch's reflog, newest first.
    async fn reflog(&self, branch: &str) -> Vec<(String, String)> {
        let args = [
            "log",
            "-g",
            "--no-show-signature",
            "--format=%H %gs",
            "--end-of-options",
            branch,
            "--",
        ];
        let log = self.git.text(&args).await.unwrap_or_default();
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        entries.map(|(commit, message)| (commit.into(), message.into())).collect()
    }

    /// Whether a branch has lost `commit` by an amendment, a rebase or a forced fetch, and not by a reset.
    async fn has_rewritten(&self, branch: &str, commit: &str) -> bool {
        for pair in self.reflog(branch).await.windows(2).take(MAX_MOVES) {
            let ((_, message), (before, _)) = (&pair[0], &pair[1]);
            if self.is_ancestor(commit, before).await {
                let signs = ["commit (amend): ", "(finish): ", ": forced-update"];
                return signs.iter().any(|sign| message.contains(sign));
            }
        }
        false
    }

    /// The commits that were made on the task's branch, as far as its reflog goes.
    async fn commits_made(&self) -> Vec<String> {
        let entries = self.reflog(&full_name(&self.branch)).await.into_iter();
        entries.filter(|(commit, why)| is_making(commit, why)).map(|(commit, _)| commit).collect()
    }

    /// Whether the base has the changes of the last commit that was made on the task's branch.
    pub async fn was_merged(&self, standing: &Standing) -> bool {
        match self.commits_made().await.first() {
            Some(last) => self.is_merged_into(last, &standing.tip).await,
            None => false,
        }
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.git
            .text(&["merge-base", "--is-ancestor", "--end-of-options", commit, of])
            .await
            .is_ok()
    }

    /// Whether the branch `target` has all the changes of `commit`, under whichever commits.
    pub async fn is_merged_into(&self, commit: &str, target: &str) -> bool {
        if self.is_ancestor(commit, target).await {
            return true;
        }
        let Ok(private) = PrivateGit::open(&self.layout, &self.scratch).await else { return false };
        is_squashed_into(&private, commit, target).await.is_some()
    }

    /// How many commits `to` has that `from` lacks.
    pub async fn count(&self, from: &str, to: &str) -> Result<u32, Failure> {
        let printed = self.git.text(&["rev-list", "--count", to, "--not", from, "--"]).await?;
        printed.parse().map_err(Failure::failed)
    }

    /// The commit that a branch is at now.
    pub async fn tip_of(&self, branch: &str) -> Option<String> {
        self.git.commit(&full_name(branch)).await
    }

    /// The first lines of the messages of the task's own commits, oldest first.
    pub async fn subjects(&self, standing: &Standing, head: &str) -> Result<Vec<String>, Failure> {
        let list = ["rev-list", "--reverse", "--no-merges", "--no-commit-header", "--format=%s"];
        let range = [head, "--not", &standing.fork, &standing.tip, "--"];
        let printed = self.git.text(&[&list[..], &range].concat()).await?;
        Ok(printed.lines().map(str::to_owned).collect())
    }
}
