//! Choosing the branch that a checkout is compared with.

use std::path::Path;

use holdfast_os::small_file;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::made::{MARK_FILE, Made};
use crate::private::PrivateGit;

pub const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

pub struct Base {
    pub name: String,
    pub commit: String,
    /// The commit of its other copy, here or on `origin`, if that has more that the checkout lacks.
    pub newer_copy: Option<String>,
    pub ahead: u32,
    pub behind: u32,
    /// The commit at which the checkout left it, if the two have one in common.
    pub fork_point: Option<String>,
    /// Whether it no longer has that commit.
    pub is_rewritten: bool,
}

/// The branch that `start` used, or else the default branch: here or on `origin`, whichever `head`
/// is the fewest commits ahead of.
pub async fn nearest(
    private: &PrivateGit,
    branch: Option<&str>,
    head: &str,
) -> Result<Option<Base>, Failure> {
    let layout = private.layout.clone();
    if let Some(made) = blocking(move || Made::marked_in(&layout)).await {
        let mut base = nearest_copy(private, &made.base, branch, head).await?;
        if let Some(base) = base.as_mut().filter(|base| base.ahead > 0 && base.behind > 0) {
            follow_rewrite(private, base, made.stood_on.as_deref(), head).await;
        }
        if base.is_some() || branch == Some(&made.base) {
            return Ok(base);
        }
    }
    let default = private.refs.text(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).await;
    let default =
        default.as_deref().ok().and_then(|name| name.strip_prefix("refs/remotes/origin/"));
    for trunk in default.into_iter().chain(USUAL_BRANCHES) {
        let base = nearest_copy(private, trunk, branch, head).await?;
        if base.is_some() || branch == Some(trunk) {
            return Ok(base);
        }
    }
    Ok(None)
}

/// A task that builds on another may stand on commits which that one has since lost, by a rebase or a
/// squash. Those are not the task's own.
async fn follow_rewrite(private: &PrivateGit, base: &mut Base, stood_on: Option<&str>, head: &str) {
    let (common, name) = (private.layout.common.clone(), base.name.clone());
    let ask = ["merge-base", "--fork-point", "--end-of-options", &base.name, head];
    let from_reflog = match blocking(move || is_branch_of_task(&common, &name)).await {
        true => private.refs.text(&ask).await.ok(),
        false => None,
    };
    let is_id = |name: &&str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
    for commit in from_reflog.as_deref().into_iter().chain(stood_on).filter(is_id) {
        if Some(commit) != base.fork_point.as_deref()
            && let Some((0, own)) = distance(private, commit, head).await
            && own < base.ahead
        {
            (base.ahead, base.fork_point, base.is_rewritten) = (own, Some(commit.to_owned()), true);
        }
    }
}

fn is_branch_of_task(common: &Path, branch: &str) -> bool {
    let head = format!("ref: refs/heads/{branch}");
    common.join("worktrees").read_dir().into_iter().flatten().flatten().any(|own| {
        let has_it = small_file::read(&own.path().join("HEAD")).is_ok_and(|it| it.trim() == head);
        has_it && own.path().join(MARK_FILE).exists()
    })
}

/// The nearer of `trunk` and `origin/trunk`. A branch is not compared with itself.
async fn nearest_copy(
    private: &PrivateGit,
    trunk: &str,
    branch: Option<&str>,
    head: &str,
) -> Result<Option<Base>, Failure> {
    let remote = format!("origin/{trunk}");
    let names = &[trunk, &remote][usize::from(branch == Some(trunk))..];
    let mut commits = private.resolve(names).await?;
    commits.dedup();
    let mut copies = Vec::new();
    for (name, commit) in names.iter().zip(commits) {
        let Some(commit) = commit else { continue };
        if let Some((behind, ahead)) = distance(private, &commit, head).await {
            copies.push((*name, commit, ahead, behind));
        }
    }
    copies.sort_by_key(|(_, _, ahead, _)| *ahead);
    let mut copies = copies.into_iter();
    let Some((name, commit, ahead, behind)) = copies.next() else { return Ok(None) };
    let newer_copy = copies.find(|other| other.3 > behind).map(|other| other.1);
    let fork_point = match (ahead, behind) {
        (0, _) => Some(head.to_owned()),
        (_, 0) => Some(commit.clone()),
        _ => private.git.text(&["merge-base", &commit, head]).await.ok(),
    };
    Ok(Some(Base {
        name: name.to_owned(),
        commit,
        newer_copy,
        ahead,
        behind,
        fork_point,
        is_rewritten: false,
    }))
}

/// How many commits only `base` has, and how many only `head` has.
async fn distance(private: &PrivateGit, base: &str, head: &str) -> Option<(u32, u32)> {
    if base == head {
        return Some((0, 0));
    }
    let range = format!("{base}...{head}");
    let counts =
        private.git.text(&["rev-list", "--left-right", "--count", &range, "--"]).await.ok()?;
    let (behind, ahead) = counts.split_once('\t')?;
    behind.parse().ok().zip(ahead.parse().ok())
}
