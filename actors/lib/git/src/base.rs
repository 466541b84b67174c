//! Choosing the branch that a checkout is compared with.

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::made::Made;
use crate::private::PrivateGit;

const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

pub struct Base {
    pub name: String,
    pub ahead: u32,
    pub behind: u32,
    /// The commit at which the checkout left it, if the two have one in common.
    pub fork_point: Option<String>,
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
        let base = nearest_copy(private, &made.base, branch, head).await?;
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
    let mut nearest: Option<(&str, String, u32, u32)> = None;
    for (name, commit) in names.iter().zip(commits) {
        let Some(commit) = commit else { continue };
        if let Some((behind, ahead)) = distance(private, &commit, head).await
            && nearest.as_ref().is_none_or(|(_, _, fewest, _)| ahead < *fewest)
        {
            nearest = Some((name, commit, ahead, behind));
        }
    }
    let Some((name, commit, ahead, behind)) = nearest else { return Ok(None) };
    let fork_point = match (ahead, behind) {
        (0, _) => Some(head.to_owned()),
        (_, 0) => Some(commit),
        _ => private.git.text(&["merge-base", &commit, head]).await.ok(),
    };
    Ok(Some(Base { name: name.to_owned(), ahead, behind, fork_point }))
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
