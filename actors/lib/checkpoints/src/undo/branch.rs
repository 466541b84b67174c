//! Deciding whether `HEAD` goes back with the files.

use holdfast_protocol::{Failure, text};
use jiff::Timestamp;

use super::reflog::Trail;
use crate::access::Access;
use crate::failures::refusal;
use crate::objects;
use crate::state::{BranchMove, Head, Id};

/// With no reflog, a commit counts as a turn's by its time. A turn is seen to start a moment late.
const CLOCK_SLACK_SECONDS: i64 = 2;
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

/// Sets `head` back to the old side of a change that began `at`, if nothing forbids that. Otherwise it
/// says why the commits stay.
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
    let turn = Turn {
        access,
        before,
        at,
        trail: Trail::read(access.layout(), before.commit, after.commit),
    };
    let obstacle = if !is_same(after, head) {
        Some("HEAD has moved since".to_owned())
    } else if !is_whole(access, before.commit, after.commit).await? {
        Some("git has deleted the earlier commit".to_owned())
    } else if before.branch == after.branch {
        turn.why_commits_stay(after.commit).await?
    } else {
        turn.why_not_switch().await?
    };
    if let Some(why) = obstacle {
        // All that two branches differ in would otherwise become a change on the wrong one.
        if before.branch != after.branch && !is_ancestor(access, before.commit, after.commit).await
        {
            let (old, new) = (place(before), place(after));
            return Err(refusal(format!(
                "HEAD went from {old} to {new}, and cannot go back, since {why}"
            )));
        }
        return Ok(Some(format!("{COMMITS_STAY}, since {why}")));
    }
    *head = before.clone();
    Ok(None)
}

/// Says what becomes of `HEAD` and of the branches.
pub fn notes([now, target]: &[Head; 2], moved: Option<&BranchMove>) -> Vec<String> {
    let moves_to = |branch: &str, commit: Option<Id>| {
        let commit = commit.map(|commit| place(&Head { commit: Some(commit), ..Head::default() }));
        let commit = commit.as_deref().unwrap_or("having no commit");
        format!("{} goes back to {commit}", short(branch))
    };
    let of_head = match &now.branch {
        _ if (now.commit, &now.branch) == (target.commit, &target.branch) => None,
        Some(branch) if now.branch == target.branch => Some(moves_to(branch, target.commit)),
        Some(branch) if moved.is_none_or(|(name, _)| name != branch) => Some(format!(
            "HEAD goes back to {}, and the branch {} stays",
            place(target),
            place(now)
        )),
        _ => Some(format!("HEAD goes back to {}", place(target))),
    };
    of_head.into_iter().chain(moved.map(|(name, [_, commit])| moves_to(name, *commit))).collect()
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

async fn is_ancestor(access: &Access, old: Option<Id>, new: Option<Id>) -> bool {
    let Some((old, new)) = old.zip(new) else { return old.is_none() };
    let args = ["merge-base", "--is-ancestor", &old.to_string(), &new.to_string()];
    access.private.git.text(&args).await.is_ok()
}

/// A change that has moved `HEAD` away from `before`.
struct Turn<'a> {
    access: &'a Access,
    before: &'a Head,
    at: Option<Timestamp>,
    trail: Option<Trail>,
}

impl Turn<'_> {
    /// Names another ref that has one of the commits which the turn made on its branch, up to `tip`.
    async fn why_commits_stay(&self, tip: Option<Id>) -> Result<Option<String>, Failure> {
        let (Some((tip, at)), private) = (tip.zip(self.at), &self.access.private) else {
            return Ok(None);
        };
        let mut args = ["rev-list", "--first-parent", "--timestamp", &tip.to_string()]
            .map(str::to_owned)
            .to_vec();
        args.extend(self.before.commit.map(|commit| format!("^{commit}")));
        let printed = private.git.text(&args).await?;
        let own = |line: &str| {
            let (time, id) = line.split_once(' ')?;
            let is_new = time.parse::<i64>().ok()? + CLOCK_SLACK_SECONDS >= at.as_second();
            Id::parse(id).filter(|id| self.trail.as_ref().map_or(is_new, |it| it.made.contains(id)))
        };
        let commits: Vec<_> = printed.lines().filter_map(own).collect();
        // No ref has a commit that git has deleted.
        let present = objects::sizes(&private.refs, &commits).await?;
        let Some(oldest) = commits.iter().rfind(|id| present.contains_key(id)) else {
            return Ok(None);
        };
        let args = ["for-each-ref", "--format=%(refname)", "--contains", &oldest.to_string()];
        let is_other =
            |name: &&str| Some(*name) != self.before.branch.as_deref() && !name.ends_with("/HEAD");
        let holders = private.refs.text(&args).await?;
        Ok(holders.lines().find(is_other).map(|name| format!("{} has them too", short(name))))
    }

    async fn why_not_switch(&self) -> Result<Option<String>, Failure> {
        let Some(branch) = &self.before.branch else { return Ok(None) };
        let args = ["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", branch];
        let printed = self.access.private.refs.text(&args).await?;
        // A branch that has been deleted is made again.
        let own = printed.lines().find_map(|line| line.strip_prefix(branch)?.strip_prefix(' '));
        let Some((tip, worktree)) = own.and_then(|rest| rest.split_once(' ')) else {
            return Ok(None);
        };
        let tip = Id::parse(tip);
        let trail = self.trail.as_ref().filter(|_| self.at.is_some());
        if !worktree.is_empty() && self.access.layout().root != *worktree {
            Ok(Some(format!("{} is checked out in another worktree", short(branch))))
        } else if tip == self.before.commit {
            Ok(None)
        } else if trail.zip(tip).is_some_and(|(trail, tip)| trail.visited.contains(&tip)) {
            // The turn committed on the branch before it left.
            self.why_commits_stay(tip).await
        } else {
            Ok(Some(format!("{} has moved", short(branch))))
        }
    }
}

/// How a branch other than the present one has to move so that `HEAD` can go from `now` to `target`.
/// `undone` is such a move that the last undo made, and that is to be taken back.
pub async fn other_branch(
    access: &Access,
    [now, target]: &[Head; 2],
    undone: Option<BranchMove>,
) -> Result<Option<BranchMove>, Failure> {
    if now.branch == target.branch {
        return Ok(None);
    }
    if let Some((branch, [old, new])) = undone {
        return Ok(Some((branch, [new, old])));
    }
    let Some(branch) = &target.branch else { return Ok(None) };
    let tip = access.commit_named(branch).await?;
    Ok((tip.is_some() && tip != target.commit).then(|| (branch.clone(), [tip, target.commit])))
}
