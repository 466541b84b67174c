//! Working out a task on top of its base, with no checkout.

use holdfast_protocol::Failure;
use holdfast_protocol::work::UpdateMethod as Method;

use super::standing::Standing;
use super::task::Task;
use super::work::Work;
use crate::command::items;
use crate::made::Switch;

/// A task with more commits of its own is merged, since each takes three runs of git to replay.
const MAX_REPLAYED: usize = 500;

/// The files in which a task and its base conflict.
pub struct Conflicts(pub Vec<String>);

type Merged<T> = Result<Result<T, Conflicts>, Failure>;

/// Unwraps a merge, or returns its failure or its conflicts.
macro_rules! merged {
    ($merge:expr) => {
        match $merge.await? {
            Ok(result) => result,
            Err(conflicts) => return Ok(Err(conflicts)),
        }
    };
}

impl Task {
    /// A commit that only stands for a tree in a merge.
    async fn scratch_commit(&self, tree: &str, parent: &str) -> Result<String, Failure> {
        let names =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let git = names.iter().fold(self.git.clone(), |git, name| git.with(name, "holdfast"));
        git.text(&["commit-tree", "-m", "scratch", "-p", parent, tree]).await
    }

    async fn merge(&self, ours: &str, theirs: &str) -> Merged<String> {
        let args =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let done = self.git.output(&args, &[]).await?;
        let has_conflicts = done.code == Some(1) && !done.bytes.is_empty();
        let printed = if has_conflicts { done.bytes } else { done.success("merge-tree")? };
        let mut names = items(&printed).map(|item| String::from_utf8_lossy(item).into_owned());
        let tree = names.next().unwrap_or_default();
        Ok(if has_conflicts { Err(Conflicts(names.collect())) } else { Ok(tree) })
    }

    /// Applies to a tree what changed between a commit and its descendant. git has had an option
    /// for this only since 2.40.
    async fn apply(&self, [from, to]: [&str; 2], onto_tree: &str) -> Merged<String> {
        self.merge(&self.scratch_commit(onto_tree, from).await?, to).await
    }

    /// The tree that the base and `commit` give together.
    async fn merge_with_base(&self, standing: &Standing, commit: &str) -> Merged<String> {
        match standing.is_rewritten {
            true => self.apply([&standing.fork, commit], &standing.tree).await,
            false => self.merge(&standing.tip, commit).await,
        }
    }

    /// The tree that the base would have with all of the task's work, committed or not.
    pub async fn landed_tree(&self, work: &Work, standing: &Standing) -> Merged<String> {
        if standing.fork == standing.tip {
            return Ok(Ok(work.files.clone()));
        }
        let commit = match work.files == work.committed {
            true => work.head.clone(),
            false => self.scratch_commit(&work.files, &work.head).await?,
        };
        let merged = self.merge_with_base(standing, &commit).await?;
        // The base may have taken the task in, and changed its lines again since.
        if merged.is_err() && self.is_merged_into(&commit, &standing.tip).await {
            return Ok(Ok(standing.tree.clone()));
        }
        Ok(merged)
    }

    /// A rebase would rewrite commits that a remote has, or drop what was decided in a merge.
    pub async fn method(&self, head: &str, standing: &Standing) -> Result<Method, Failure> {
        let own = [head, "--not", &standing.fork, &standing.tip];
        let plain =
            [&["rev-list", "--count", "--no-merges"], &own[..], &["--remotes", "--"]].concat();
        let all = [&["rev-list", "--count"], &own[..], &["--"]].concat();
        let (plain, all) = tokio::try_join!(self.git.text(&plain), self.git.text(&all))?;
        let is_short = all.parse().is_ok_and(|count: usize| count <= MAX_REPLAYED);
        Ok(if plain == all && is_short { Method::Rebase } else { Method::Merge })
    }

    /// The switch that puts the task on top of its base, and carries its uncommitted work along.
    pub async fn plan_update(&self, work: &Work, standing: &Standing) -> Merged<(Switch, Method)> {
        let (head, tree, method) = merged!(self.updated_head(&work.head, standing));
        let carry = async |changed: &str| match changed == work.committed {
            true => Ok(Ok(tree.clone())),
            false => {
                let commit = self.scratch_commit(changed, &work.head).await?;
                self.apply([&work.head, &commit], &tree).await
            }
        };
        let (files, staged) = (merged!(carry(&work.files)), merged!(carry(&work.staged)));
        let switch = Switch {
            checkout: Some(self.layout.root.clone()),
            branch: self.branch.clone(),
            commits: [work.head.clone(), head],
            staged: [work.staged.clone(), staged],
            files: [work.files.clone(), files],
            reason: format!("holdfast: update onto {}", standing.tip),
        };
        Ok(Ok((switch, method)))
    }

    /// The branch's next commit, its tree, and how it was made.
    async fn updated_head(
        &self,
        head: &str,
        standing: &Standing,
    ) -> Merged<(String, String, Method)> {
        let at_base = (standing.tip.clone(), standing.tree.clone(), Method::Rebase);
        if head == standing.fork {
            return Ok(Ok(at_base));
        }
        let (merged, method) =
            tokio::try_join!(self.merge_with_base(standing, head), self.method(head, standing))?;
        let may_be_merged = merged.as_ref().map_or(true, |tree| *tree == standing.tree);
        let tree = match merged {
            _ if may_be_merged && self.is_merged_into(head, &standing.tip).await => match method {
                Method::Rebase => return Ok(Ok(at_base)),
                Method::Merge => standing.tree.clone(),
            },
            Ok(tree) => tree,
            Err(conflicts) => return Ok(Err(conflicts)),
        };
        if method == Method::Rebase {
            self.run_hook("pre-rebase", &[&standing.base]).await?;
            match self.replay((head, &tree), standing).await? {
                Ok(commit) => return Ok(Ok((commit, tree, method))),
                // A merge would bring back the commits that the base has dropped.
                Err(conflicts) if standing.is_rewritten => return Ok(Err(conflicts)),
                // Only a step on the way conflicts, and a later commit has taken that back.
                Err(_) => {}
            }
        }
        let message = format!("Merge branch '{}' into {}", standing.base, self.branch);
        let commit = self.new_commit(&tree, &[head, &standing.tip], &message).await?;
        Ok(Ok((commit, tree, Method::Merge)))
    }

    /// Makes each of the task's own commits again on the base, with its author and its message.
    /// Gives the last, which has the tree `merged`. A commit whose change the base has already is left out.
    async fn replay(&self, (head, merged): (&str, &str), standing: &Standing) -> Merged<String> {
        let format = "--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00";
        let list =
            ["rev-list", "--reverse", "--topo-order", "--no-commit-header", "--date=raw", format];
        let range = [head, "--not", &standing.fork, &standing.tip, "--"];
        let args = [&list[..], &range].concat();
        let (printed, signing) = tokio::try_join!(self.git.bytes(&args, &[]), self.signing())?;
        let fields: Vec<_> = printed.split(|byte| *byte == 0).collect();
        let (mut last, mut tree) = (standing.tip.clone(), standing.tree.clone());
        for fields in fields.chunks_exact(6) {
            let [commit, parent] =
                [0, 1].map(|at| String::from_utf8_lossy(fields[at].trim_ascii()));
            let next = match commit == head {
                true => merged.to_owned(),
                false => merged!(self.apply([&parent, &commit], &tree)),
            };
            let is_empty = ["diff-tree", "--quiet", &parent, &commit, "--"];
            if next == tree && self.git.text(&is_empty).await.is_err() {
                continue;
            }
            let author = [fields[2], fields[3], fields[4]];
            last = self.copy_commit(&next, &last, (author, fields[5]), signing).await?;
            tree = next;
        }
        Ok(Ok(last))
    }
}
