//! Finding the checkout that has the base, whose files move with it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdfast_protocol::Failure;

use super::standing::Standing;
use super::task::{Task, full_name};
use crate::command::items;
use crate::layout::Layout;
use crate::made::Switch;
use crate::refusing::refused;

impl Task {
    /// The switch that moves the base to `target`. To check it beforehand, that may be a tree.
    pub async fn plan_landing(&self, standing: &Standing, target: &str) -> Result<Switch, Failure> {
        let ends = [standing.tip.clone(), target.to_owned()];
        Ok(Switch {
            checkout: self.checkout_of(&standing.base).await?.map(|layout| layout.root),
            branch: standing.base.clone(),
            commits: ends.clone(),
            staged: ends.clone(),
            files: ends,
            reason: format!("holdfast: land {}", self.branch),
        })
    }

    /// Refuses if the branch is being rebased or merged into, or is checked out twice.
    async fn checkout_of(&self, branch: &str) -> Result<Option<Layout>, Failure> {
        let list = self.git.bytes(&["worktree", "list", "--porcelain", "-z"], &[]).await?;
        let (own, mut root, mut found) =
            (format!("branch {}", full_name(branch)), None, Vec::new());
        for item in items(&list) {
            root = item.strip_prefix(b"worktree ").map(OsStr::from_bytes).map(Path::new).or(root);
            let Some(root) = root.filter(|_| item == own.as_bytes() || item == b"detached") else {
                continue;
            };
            let is_it = |layout: &Layout| {
                layout.common == self.layout.common
                    && root.canonicalize().is_ok_and(|root| root == layout.root)
            };
            match Layout::of(root).filter(is_it) {
                Some(layout) if item != b"detached" => found.push(layout),
                Some(layout) if layout.operation().is_some() => {
                    let has_it = layout.branch(&self.git.at(root)).await.as_deref() == Some(branch);
                    found.extend(has_it.then_some(layout));
                }
                None if item != b"detached" => {
                    return Err(refused(format!(
                        "git has {branch} checked out in {}, where there is no checkout; `git worktree prune` or `git worktree repair` mends that",
                        root.display()
                    )));
                }
                _ => {}
            }
        }
        if found.len() > 1 {
            return Err(refused(format!("{branch} is checked out in several worktrees")));
        }
        match found.first().and_then(|layout| layout.operation().zip(Some(layout.root.display()))) {
            Some((operation, root)) => Err(refused(format!(
                "a {operation} of {branch} has stopped in {root}; complete or abort it first"
            ))),
            None => Ok(found.pop()),
        }
    }

    /// Runs the `post-merge` hook where the base is checked out. As in git, its outcome changes nothing.
    pub async fn announce_landing(&self, switch: &Switch) {
        if let Some(root) = &switch.checkout {
            let args = ["hook", "run", "--ignore-missing", "post-merge", "--", "0"];
            let _ = self.user.at(root).output(&args, &[]).await;
        }
    }
}
