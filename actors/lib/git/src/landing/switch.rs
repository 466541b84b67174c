//! Moving a branch, and the checkout that has it, to a result that has been worked out.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use holdfast_protocol::{Failure, crash};

use super::task::{Task, full_name};
use super::work::Work;
use crate::command::{Git, items};
use crate::index::SUBMODULE_MODE;
use crate::made::Switch;
use crate::refusing::{listed, refused};

/// One path that differs between two trees.
pub(super) struct Change {
    pub path: PathBuf,
    pub modes: [String; 2],
    pub ids: [String; 2],
}

const NO_MODE: &str = "000000";

impl Change {
    pub fn is_added(&self) -> bool {
        self.modes[0] == NO_MODE
    }

    pub fn is_deleted(&self) -> bool {
        self.modes[1] == NO_MODE
    }

    pub fn is_submodule(&self) -> bool {
        self.modes.iter().any(|mode| mode == SUBMODULE_MODE)
    }
}

pub(super) async fn changes(git: &Git, [from, to]: [&String; 2]) -> Result<Vec<Change>, Failure> {
    if from == to {
        return Ok(Vec::new());
    }
    let args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
    let printed = git.bytes(&[&args[..], &[from, to, "--"]].concat(), &[]).await?;
    let fields: Vec<_> = items(&printed).collect();
    // Each is `:MODE MODE ID ID LETTER`, and then the path.
    let change = |pair: &[&[u8]]| {
        let mut words = str::from_utf8(pair[0]).ok()?.strip_prefix(':')?.split(' ');
        let mut next = || words.next().map(str::to_owned);
        let (modes, ids) = ([next()?, next()?], [next()?, next()?]);
        Some(Change { path: OsStr::from_bytes(pair[1]).into(), modes, ids })
    };
    let all: Option<_> = fields.chunks_exact(2).map(change).collect();
    all.ok_or_else(|| Failure::failed("git diff-tree printed something unexpected"))
}

/// A file at, above or below an added path that is not itself to be deleted. git would overwrite
/// an ignored one.
fn file_in_the_way(root: &Path, added: &Path, deleted: &HashSet<&Path>) -> Option<PathBuf> {
    let mut from_top: Vec<_> = added.ancestors().collect();
    from_top.reverse();
    for path in from_top.into_iter().skip(1) {
        if !root.join(path).symlink_metadata().ok()?.is_dir() {
            return (!deleted.contains(path)).then(|| path.to_owned());
        }
    }
    let mut entries = root.join(added).read_dir().ok()?.flatten();
    entries.find_map(|entry| file_in_the_way(root, &added.join(entry.file_name()), deleted))
}

impl Switch {
    fn reversed(&self) -> Switch {
        let mut back = self.clone();
        [&mut back.commits, &mut back.staged, &mut back.files]
            .into_iter()
            .for_each(|it| it.reverse());
        back
    }

    async fn read_tree(
        git: &Git,
        options: &[&str],
        [from, to]: &[String; 2],
    ) -> Result<(), Failure> {
        let args = [&["read-tree", "-m", "--no-recurse-submodules"], options, &[from, to]].concat();
        git.text(&args).await.map(drop)
    }

    /// Has the index note which files are as it has them. git takes any other for edited.
    pub(super) async fn refresh(git: &Git) -> Result<(), Failure> {
        git.output(&["update-index", "-q", "--refresh"], &[]).await.map(drop)
    }
}

impl Task {
    /// Refuses if the switch would overwrite anything. `work` is for the task's own checkout, whose
    /// uncommitted work the switch has taken into account. In any other, that is in the way.
    pub async fn check_switch(&self, switch: &Switch, work: Option<&Work>) -> Result<(), Failure> {
        let Some(root) = &switch.checkout else { return Ok(()) };
        let git = self.git.at(root);
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"];
        let edited = async {
            if work.is_some() {
                return Ok(Vec::new());
            }
            Switch::refresh(&git).await?;
            git.bytes(&[&status[..], &["--ignore-submodules=dirty"]].concat(), &[]).await
        };
        let (changes, edited) = tokio::try_join!(changes(&git, switch.files.each_ref()), edited)?;
        let edited: HashSet<_> = items(&edited).filter_map(|line| line.get(3..)).collect();
        let deleted = changes.iter().filter(|it| it.is_deleted()).map(|it| &*it.path).collect();
        let obstacle = |change: &Change| match change {
            _ if edited.contains(change.path.as_os_str().as_bytes()) => Some(change.path.clone()),
            _ if change.is_added() => file_in_the_way(root, &change.path, &deleted),
            _ => None,
        };
        let mut names: Vec<_> =
            changes.iter().filter_map(obstacle).map(|path| path.display().to_string()).collect();
        names.dedup();
        if !names.is_empty() {
            let (root, names) = (root.display(), listed(&names));
            return Err(refused(match work {
                Some(_) => format!(
                    "ignored files in {root} would be overwritten ({names}); move them away first"
                ),
                None => format!(
                    "{} is checked out in {root}, where it would overwrite what is not committed ({names}); commit that, or move it away",
                    switch.branch
                ),
            }));
        }
        let trial = async |git: &Git, options, trees| {
            Switch::read_tree(git, options, trees).await.map_err(|why| {
                refused(format!("the files in {} cannot be changed: {why}", root.display()))
            })
        };
        match work.filter(|_| switch.files != switch.staged) {
            Some(work) => {
                let full = git.clone().with("GIT_INDEX_FILE", work.full_index());
                trial(&full, &["-n", "-u"], &switch.files).await?;
                trial(&git, &["-n", "-i"], &switch.staged).await
            }
            None => {
                if work.is_some() {
                    Switch::refresh(&git).await?;
                }
                trial(&git, &["-n", "-u"], &switch.files).await
            }
        }
    }

    /// Carries out a switch that has been checked and recorded. If the branch cannot be moved, the
    /// checkout is put back. After any failure, [`Switch::complete`] deals with what is left.
    pub async fn switch(&self, switch: &Switch, work: Option<&Work>) -> Result<(), Failure> {
        self.switch_checkout(switch, work).await?;
        crash::point("switch-checked-out");
        let user = switch.checkout.as_ref().map_or(self.user.clone(), |root| self.user.at(root));
        if let Err(failure) = switch.move_branch(&user).await {
            self.switch_checkout(&switch.reversed(), work).await?;
            return Err(failure);
        }
        crash::point("switch-moved");
        Ok(())
    }

    async fn switch_checkout(&self, switch: &Switch, work: Option<&Work>) -> Result<(), Failure> {
        let Some(root) = &switch.checkout else { return Ok(()) };
        let git = self.git.at(root);
        let Some(work) = work.filter(|_| switch.files != switch.staged) else {
            return Switch::read_tree(&git, &["-u"], &switch.files).await;
        };
        let full = git.clone().with("GIT_INDEX_FILE", work.full_index());
        Switch::read_tree(&full, &["-u"], &switch.files).await?;
        crash::point("switch-written");
        Switch::read_tree(&git, &["-i"], &switch.staged).await?;
        Switch::refresh(&git).await
    }
}

impl Switch {
    /// Moves the branch only if it is still where it was. As after a merge or a rebase, the
    /// checkout's `ORIG_HEAD` is then the commit before.
    pub(super) async fn move_branch(&self, git: &Git) -> Result<(), Failure> {
        let [from, to] = &self.commits;
        let mut orders = format!("update {} {to} {from}\n", full_name(&self.branch));
        orders.extend(self.checkout.as_ref().map(|_| format!("update ORIG_HEAD {from}\n")));
        git.bytes(&["update-ref", "-m", &self.reason, "--stdin"], orders.as_bytes()).await.map(drop)
    }
}
