//! Deciding whether `HEAD` goes back with the files.

use holdfast_protocol::{Failure, text};
use jiff::Timestamp;

use crate::access::Access;
use crate::objects;
use crate::state::{Head, Id};

/// A commit's time is in whole seconds, and a turn is seen to start a moment late.
const CLOCK_SLACK_SECONDS: i64 = 5;
const COMMITS_STAY: &str = "the commits stay, and the files go back as an uncommitted change";

fn short(name: &str) -> String {
    let short =
        ["refs/heads/", "refs/remotes/", "refs/"].iter().find_map(|it| name.strip_prefix(it));
    text::line(short.unwrap_or(name), 200)
}

fn place(head: &Head) -> String {
    match (&head.branch, head.commit) {
        (Some(branch), _) => short(branch),
        (None, commit) => commit.map(|id| id.to_string()[..10].to_owned()).unwrap_or_default(),
    }
}

/// Sets `head` back to the old side of a change that began `at`, if nothing forbids that. Gives a
/// sentence for the user if the change moved `HEAD`.
pub async fn reverse(
    access: &Access,
    [before, after]: &[Head; 2],
    at: Option<Timestamp>,
    head: &mut Head,
) -> Result<Option<String>, Failure> {
    let is_same = |a: &Head, b: &Head| (a.commit, &a.branch) == (b.commit, &b.branch);
    if is_same(before, after) || is_same(before, head) {
        return Ok(None);
    }
    let obstacle = if !is_same(after, head) {
        Some("HEAD has moved since".to_owned())
    } else if !is_whole(access, before.commit, after.commit).await? {
        Some("git has deleted the earlier commit".to_owned())
    } else if before.branch == after.branch {
        holder(access, before, after, at).await?.map(|name| format!("{name} has them too"))
    } else {
        why_not_switch(access, before).await?
    };
    if let Some(why) = obstacle {
        return Ok(Some(format!("{COMMITS_STAY}, since {why}")));
    }
    *head = before.clone();
    let commit = place(&Head { branch: None, ..before.clone() });
    Ok(Some(match (&after.branch, before.commit) {
        (Some(_), _) if before.branch != after.branch => {
            format!("HEAD goes back to {}, and the branch {} stays", place(before), place(after))
        }
        (None, _) => format!("HEAD goes back to {}", place(before)),
        (Some(_), Some(_)) => format!("{} goes back to {commit}", place(before)),
        (Some(_), None) => format!("{} goes back to having no commit", place(before)),
    }))
}

/// The objects that `commit` needs beyond those of `known`, or `None` if some commit or tree has gone.
pub async fn objects_of(access: &Access, commit: Id, known: Option<Id>) -> Option<Vec<Id>> {
    let mut args = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any"]
        .map(str::to_owned)
        .to_vec();
    args.extend([commit.to_string()].into_iter().chain(known.map(|known| format!("^{known}"))));
    Some(access.private.git.text(&args).await.ok()?.lines().filter_map(Id::parse).collect())
}

/// Whether the repository has a commit, or the checkpoints can give it back whole.
async fn is_whole(access: &Access, commit: Option<Id>, known: Option<Id>) -> Result<bool, Failure> {
    let Some(commit) = commit else { return Ok(true) };
    if !objects::sizes(&access.private.refs, &[commit]).await?.is_empty() {
        return Ok(true);
    }
    let mut args =
        ["rev-list", "--objects", "--quiet", &commit.to_string()].map(str::to_owned).to_vec();
    args.extend(known.map(|known| format!("^{known}")));
    Ok(access.private.git.text(&args).await.is_ok())
}

/// Another ref that has one of the commits made since `at`. Those that a pull or a rebase only
/// brought in are older, and do not count.
async fn holder(
    access: &Access,
    before: &Head,
    after: &Head,
    at: Option<Timestamp>,
) -> Result<Option<String>, Failure> {
    let Some((tip, at)) = after.commit.zip(at) else { return Ok(None) };
    let mut args =
        ["rev-list", "--first-parent", "--timestamp", &tip.to_string()].map(str::to_owned).to_vec();
    args.extend(before.commit.map(|commit| format!("^{commit}")));
    let printed = access.private.git.text(&args).await?;
    let is_new =
        |time: &str| time.parse().is_ok_and(|it: i64| it + CLOCK_SLACK_SECONDS >= at.as_second());
    let mut commits = printed.lines().filter_map(|line| line.split_once(' '));
    let Some((_, oldest)) = commits.rfind(|(time, _)| is_new(time)) else { return Ok(None) };
    let args = ["for-each-ref", "--format=%(refname)", "--contains", oldest];
    let holders = access.private.refs.text(&args).await?;
    let is_other = |name: &&str| Some(*name) != after.branch.as_deref() && !name.ends_with("/HEAD");
    Ok(holders.lines().find(is_other).map(short))
}

async fn why_not_switch(access: &Access, to: &Head) -> Result<Option<String>, Failure> {
    let Some(branch) = &to.branch else { return Ok(None) };
    let args = ["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", branch];
    let printed = access.private.refs.text(&args).await?;
    // A branch that has been deleted is made again.
    let own = printed.lines().find_map(|line| line.strip_prefix(branch)?.strip_prefix(' '));
    let Some((commit, worktree)) = own.and_then(|rest| rest.split_once(' ')) else {
        return Ok(None);
    };
    let is_elsewhere = !worktree.is_empty() && access.layout().root != *worktree;
    Ok(if is_elsewhere {
        Some(format!("{} is checked out in another worktree", short(branch)))
    } else {
        (Id::parse(commit) != to.commit).then(|| format!("{} has moved", short(branch)))
    })
}
