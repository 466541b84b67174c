//! Deciding whether `HEAD` goes back with the files.

use std::collections::HashSet;

use holdfast_protocol::{Failure, text};
use jiff::Timestamp;

use crate::access::Access;
use crate::failures::refusal;
use crate::reflog::Trail;
use crate::state::{BranchMove, Head, Id};
use crate::{commits, objects};

/// With no reflog, a commit counts as a turn's by its time. A turn is seen to start a moment late.
const CLOCK_SLACK_SECONDS: i64 = 2;
const COMMITS_STAY: &str = "the commits stay, and the files go back as an uncommitted change";

fn short(name: &str) -> String {
    let short =
        ["refs/heads/", "refs/remotes/", "refs/"].iter().find_map(|it| name.strip_prefix(it));
    text::line(short.unwrap_or(name), 200)
}

fn abbreviated(commit: Id) -> String {
    commit.to_string()[..10].to_owned()
}

fn place(head: &Head) -> String {
    match (&head.branch, head.commit) {
        (Some(branch), _) => short(branch),
        (None, commit) => commit.map(abbreviated).unwrap_or_default(),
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
    let trail = at.and_then(|at| Trail::read(access.layout(), [before.commit, after.commit], at));
    let turn = Turn { access, before, at, trail };
    let obstacle = if !is_same(after, head) {
        Some("HEAD has moved again".to_owned())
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
        let stays =
            (before.branch != head.branch).then(|| format!("HEAD stays on {}, ", place(head)));
        return Ok(Some(format!("{}{COMMITS_STAY}, since {why}", stays.unwrap_or_default())));
    }
    *head = before.clone();
    Ok(None)
}

/// Says what becomes of `HEAD` and of the branches.
pub fn notes([now, target]: &[Head; 2], moved: Option<&BranchMove>, is_redo: bool) -> Vec<String> {
    let goes = if is_redo { "goes to" } else { "goes back to" };
    let moves_to = |branch: &str, commit: Option<Id>| {
        let commit = commit.map(abbreviated);
        let commit = commit.as_deref().unwrap_or("having no commit");
        format!("{} {goes} {commit}", short(branch))
    };
    let of_head = match &now.branch {
        _ if (now.commit, &now.branch) == (target.commit, &target.branch) => None,
        Some(branch) if now.branch == target.branch => Some(moves_to(branch, target.commit)),
        Some(branch) if moved.is_none_or(|(name, _)| name != branch) => {
            Some(format!("HEAD {goes} {}, and the branch {} stays", place(target), place(now)))
        }
        _ => Some(format!("HEAD {goes} {}", place(target))),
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
    /// The commits that the turn put on its branch, up to `tip`: its own, and those from before it.
    async fn commits(&self, tip: Id, at: Timestamp, option: &str) -> Result<[Vec<Id>; 2], Failure> {
        let mut args =
            ["rev-list", "--timestamp", option, &tip.to_string()].map(str::to_owned).to_vec();
        args.extend(self.before.commit.map(|commit| format!("^{commit}")));
        let printed = self.access.private.git.text(&args).await?;
        let parse = |line: &str| {
            let (time, id) = line.split_once(' ')?;
            Some((time.parse::<i64>().ok()? - at.as_second(), Id::parse(id)?))
        };
        let (mut own, mut earlier) = (Vec::new(), Vec::new());
        for (seconds_later, id) in printed.lines().filter_map(parse) {
            let is_new = seconds_later >= -CLOCK_SLACK_SECONDS;
            if self.trail.as_ref().map_or(is_new, |trail| trail.made.contains(&id)) {
                own.push(id);
            } else if seconds_later <= 0 {
                earlier.push(id);
            }
        }
        Ok([own, earlier])
    }

    async fn why_commits_stay(&self, tip: Option<Id>) -> Result<Option<String>, Failure> {
        let Some((tip, at)) = tip.zip(self.at) else { return Ok(None) };
        match self.why_shared(tip, at).await? {
            None => self.why_last_copy(tip, at).await,
            why => Ok(why),
        }
    }

    /// Names an earlier commit that the turn brought in and that no other ref has, as when it merged
    /// a branch and deleted it.
    async fn why_last_copy(&self, tip: Id, at: Timestamp) -> Result<Option<String>, Failure> {
        let [_, earlier] = self.commits(tip, at, "--topo-order").await?;
        if earlier.is_empty() {
            return Ok(None);
        }
        let own = format!("--exclude={}", self.before.branch.as_deref().unwrap_or("HEAD"));
        let range = [&tip.to_string(), "--not", &own, "--glob=refs/*"];
        let alone = commits::list(&self.access.private.refs, &range).await.unwrap_or_default();
        let alone = HashSet::<Id>::from_iter(alone);
        let found = earlier.into_iter().find(|id| alone.contains(id));
        Ok(found.map(|id| format!("no other branch has the earlier commit {}", abbreviated(id))))
    }

    /// Names another ref that has one of the turn's own commits.
    async fn why_shared(&self, tip: Id, at: Timestamp) -> Result<Option<String>, Failure> {
        let ([commits, _], private) =
            (self.commits(tip, at, "--first-parent").await?, &self.access.private);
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
        if !worktree.is_empty() && self.access.layout().root != *worktree {
            Ok(Some(format!("{} is checked out in another worktree", short(branch))))
        } else if tip == self.before.commit {
            Ok(None)
        } else if self
            .trail
            .as_ref()
            .zip(tip)
            .is_some_and(|(trail, tip)| trail.visited.contains(&tip))
        {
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
