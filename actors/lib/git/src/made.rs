//! The record of a worktree that Holdfast has made.

use std::collections::BTreeMap;
use std::path::PathBuf;

use holdfast_os::{ProcessId, small_file};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::command::Git;
use crate::layout::{self, Layout};

/// A file in the worktree's own git folder. git deletes it with the worktree, so one that the user
/// makes later at the same path has none.
pub(crate) const MARK_FILE: &str = "holdfast.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Made {
    /// Random, and repeated in the mark.
    pub id: u64,
    /// The name that its session was given.
    pub name: String,
    pub path: PathBuf,
    /// The repository's shared git folder.
    pub common: PathBuf,
    pub branch: String,
    /// Whether the branch was made too, and so may be deleted.
    pub has_made_branch: bool,
    pub base: String,
    /// The head of the pull request that it was made for. The remote keeps those commits, whatever
    /// becomes of the refs here.
    pub pr_head: Option<String>,
    /// Whether it holds a fork's code that the user has not said to trust.
    pub is_foreign: bool,
    /// Each ignored file that was copied in, with git's hash of it.
    pub copied: BTreeMap<String, String>,
    /// The umask of the shell that started it.
    pub umask: Option<u32>,
    /// Each time that it was made, which tells it from other worktrees that have had its path.
    pub made_at: Vec<Timestamp>,
    /// The branch that was checked out when it was finished, if that was another than `branch`.
    pub ended_on: Option<String>,
    /// The operation that has begun and not ended. After a crash, this is what was cut off.
    pub under_way: Option<Operation>,
    /// The first process of the pane that was closed so that it could be removed.
    pub pane: Option<ProcessId>,
    /// The folder that its ignored files go to, once a removal has chosen one.
    pub kept: Option<PathBuf>,
    /// Once it has been finished: the commit that it was at, and when, in seconds since 1970.
    pub finished: Option<(String, i64)>,
    /// Whether it has landed, since it was last made.
    pub has_landed: bool,
    /// The port that its agent and its commands get as `$HOLDFAST_PORT`.
    pub port: Option<u16>,
    /// The base's commit that it was last known to stand on. Its own commits are those after it.
    pub stood_on: Option<String>,
    /// Whether it stands on another task's commits. Those are never its own, whatever becomes of them.
    pub is_stacked: bool,
    /// The update or land that has begun and not ended. After a crash, this is what was cut off.
    pub landing: Option<Landing>,
    /// The change to its own checkout, or to its base's, that has begun and not ended.
    pub switch: Option<Switch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Start,
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    Update,
    Land,
    Squash,
    PullRequest,
    Draft,
}

impl Landing {
    /// The words of the command that does it.
    pub fn command(self) -> &'static str {
        match self {
            Landing::Update => "update",
            Landing::Land => "land",
            Landing::Squash => "land --squash",
            Landing::PullRequest => "land --pr",
            Landing::Draft => "land --pr --draft",
        }
    }
}

/// A move of a branch, and of the checkout that has it.
///
/// Each pair is the state before and the state after. The files change first, then the index, and
/// the branch last, so a branch that has moved proves that the rest has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switch {
    /// The top of the checkout that has the branch, if one has.
    pub checkout: Option<PathBuf>,
    pub branch: String,
    pub commits: [String; 2],
    /// Trees. Only the paths in which the two differ are touched.
    pub staged: [String; 2],
    pub files: [String; 2],
    /// For the reflog.
    pub reason: String,
}

impl Made {
    /// The id, path and base that a checkout is marked with.
    pub fn marked_in(layout: &Layout) -> Option<Made> {
        let mark =
            small_file::read(&layout.own.join(MARK_FILE)).ok().filter(|_| layout.is_linked())?;
        serde_json::from_str(&mark).ok()
    }

    /// git in the repository's shared folder, which outlasts the worktree.
    pub fn repository(&self) -> Git {
        Git::new(&self.path).at(&self.common).with_umask(self.umask)
    }

    /// Takes the branch that is checked out for its own, if that is its branch under a new name, or
    /// goes on from it. A branch that the user has made is never deleted.
    pub async fn follow_branch(&mut self) {
        let Some(layout) = self.layout() else { return };
        let head = small_file::read(&layout.own.join("HEAD")).unwrap_or_default();
        let (own, git) =
            (format!("refs/heads/{}", self.branch), Git::new(&self.path).for_reading());
        if head.trim().strip_prefix("ref: ") == Some(&own) || self.switch.is_some() {
            return;
        }
        let now = layout.branch(&git).await;
        let Some(now) = now.filter(|now| ![&self.branch, &self.base].contains(&now)) else {
            return;
        };
        let goes_on = git.text(&["merge-base", "--is-ancestor", &own, "HEAD"]).await.is_ok();
        if goes_on || git.commit(&own).await.is_none() {
            (self.branch, self.has_made_branch) = (now, false);
        }
    }

    /// The name of its repository.
    pub fn project(&self) -> String {
        layout::name(&layout::owner(&self.common))
    }

    /// Whether `finish` may still have something to remove.
    pub fn is_open(&self) -> bool {
        self.finished.is_none() || self.under_way.is_some()
    }

    /// Its checkout, unless that has been moved, replaced or removed.
    pub fn layout(&self) -> Option<Layout> {
        Layout::of(&self.path).filter(|layout| {
            layout.root == self.path
                && layout.common == self.common
                && (self.is_locked_in(layout)
                    || Made::marked_in(layout).is_some_and(|mark| mark.id == self.id))
        })
    }

    /// Whether nothing is at its path, and git has it at no other.
    pub fn is_gone(&self) -> bool {
        let is_ours = |own: PathBuf| {
            let layout = Layout { root: PathBuf::new(), own, common: self.common.clone() };
            Made::marked_in(&layout).is_some_and(|mark| mark.id == self.id)
        };
        let mut listed = self.common.join("worktrees").read_dir().into_iter().flatten().flatten();
        self.path.symlink_metadata().is_err() && !listed.any(|entry| is_ours(entry.path()))
    }

    /// git locks the worktree with this reason as it makes it. That proves whose it is if Holdfast
    /// dies before it has written the mark.
    pub(crate) fn lock_reason(&self) -> String {
        format!("Holdfast is making it ({})", self.id)
    }

    fn is_locked_in(&self, layout: &Layout) -> bool {
        small_file::read(&layout.own.join("locked"))
            .is_ok_and(|reason| reason.trim() == self.lock_reason())
    }

    /// Replaces the lock that it was made with by the mark, unless that has been done.
    pub(crate) fn mark(&self, layout: &Layout) -> std::io::Result<()> {
        if !self.is_locked_in(layout) {
            return Ok(());
        }
        self.write_mark(layout)?;
        std::fs::remove_file(layout.own.join("locked"))
    }

    /// Writes the mark, which repeats what a reader of the checkout needs of the record.
    pub fn write_mark(&self, layout: &Layout) -> std::io::Result<()> {
        let Made { id, path, base, port, .. } = self;
        // What an ordinary base has dropped may land with the task, so a diff must not hide it.
        let stood_on = self.stood_on.as_ref().filter(|_| self.is_stacked);
        let mark = serde_json::json!({ "version": 1, "id": id, "path": path, "base": base, "stood_on": stood_on, "port": port });
        holdfast_os::file::replace_durably(&layout.own.join(MARK_FILE), mark.to_string())
    }
}
