//! Choosing the commits to copy, so that a rewrite followed by `git gc` cannot take them.

use holdfast_git::command::Git;

use crate::access::Access;
use crate::objects;
use crate::state::Id;

/// The most that is copied of the commits from before the first checkpoint, and of those that come
/// or go between two.
const MAX_EARLIER_BYTES: u64 = 2 << 20;
const MAX_CHANGED_BYTES: u64 = 64 << 20;
const MAX_OBJECTS: usize = 20_000;
/// How many of the newest commits are tried, if all are too much.
const DEPTHS: [usize; 3] = [50, 8, 1];

/// The ids in the output of `git rev-list`. Commits that have gone are passed over.
pub async fn list(git: &Git, arguments: &[&str]) -> Option<Vec<Id>> {
    let args = [&["rev-list", "--ignore-missing"], arguments, &["--"]].concat();
    Some(git.text(&args).await.ok()?.lines().filter_map(Id::parse).collect())
}

/// The objects of the commits that have come or gone as `HEAD` moved, and that no remote has.
/// This is a precaution, so whatever git cannot list is left out.
pub async fn at_risk(access: &Access, [old, new]: [Option<Id>; 2], is_first: bool) -> Vec<Id> {
    if is_first {
        return only_in(access, new, None, MAX_EARLIER_BYTES).await;
    }
    let (come, gone) = tokio::join!(
        only_in(access, new.filter(|_| old != new), old, MAX_CHANGED_BYTES),
        only_in(access, old.filter(|_| old != new), new, MAX_CHANGED_BYTES),
    );
    [come, gone].concat()
}

/// The objects of the newest commits of `tip` that are not in `other`, and fit in `room` bytes.
async fn only_in(access: &Access, tip: Option<Id>, other: Option<Id>, room: u64) -> Vec<Id> {
    let Some(tip) = tip.map(|tip| tip.to_string()) else { return Vec::new() };
    let (git, other) = (&access.private.refs, other.map(|other| other.to_string()));
    let range: Vec<_> = [&tip, "--not", "--remotes"].into_iter().chain(other.as_deref()).collect();
    let count = format!("--max-count={}", DEPTHS[0] + 1);
    let commits = list(git, &[&["--first-parent", &count], &range[..]].concat()).await;
    let commits = commits.unwrap_or_default();
    let mut ends: Vec<_> = DEPTHS.map(|depth| commits.get(depth).map(Id::to_string)).into();
    ends.dedup();
    for end in ends.iter().filter(|_| !commits.is_empty()) {
        let options = ["--objects", "--no-object-names", "--missing=allow-any"];
        let args: Vec<_> = options.iter().chain(&range).copied().chain(end.as_deref()).collect();
        if let Some(ids) = list(git, &args).await.filter(|ids| ids.len() <= MAX_OBJECTS)
            && let Ok(sizes) = objects::sizes(git, &ids).await
            && sizes.values().sum::<u64>() <= room
        {
            return ids;
        }
    }
    Vec::new()
}
