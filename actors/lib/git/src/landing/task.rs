//! A task's checkout, and the two ways in which git is run there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use holdfast_protocol::Failure;
use tempfile::TempDir;

use crate::command::Git;
use crate::layout::Layout;
use crate::made::Made;
use crate::refusing::refused;

/// A task's checkout, with git as the user has it.
pub struct Task {
    pub layout: Layout,
    pub branch: String,
    /// Works results out. It runs the repository's filters and merge drivers, but no hook.
    pub(super) git: Git,
    /// Makes commits, moves branches and pushes, with the user's identity, hooks and signing.
    pub(super) user: Git,
    pub(super) scratch: PathBuf,
}

impl Task {
    /// A fork's code that the user has not said to trust gets no hook and no filter, since those may
    /// be files of the checkout.
    pub async fn open(
        made: &Made,
        environment: &[(OsString, OsString)],
        scratch: &Path,
    ) -> Result<Task, Failure> {
        let layout = made.layout().ok_or_else(|| {
            let path = made.path.display();
            refused(format!("{path} is no longer the worktree that Holdfast made"))
        })?;
        let mut git = Git::new(&made.path).with_all(environment).with_umask(made.umask);
        let mut user = Git::of_user(&made.path, environment).with_umask(made.umask);
        if made.is_foreign {
            git = git.guarded().await?;
            user = git.clone();
        }
        Ok(Task { layout, branch: made.branch.clone(), git, user, scratch: scratch.to_owned() })
    }

    /// Runs one of the user's hooks, if they have it, and fails with what it printed if it fails.
    pub(super) async fn run_hook(&self, name: &str, arguments: &[&str]) -> Result<(), Failure> {
        let args = [&["hook", "run", "--ignore-missing", name, "--"], arguments].concat();
        match self.user.output(&args, &[]).await? {
            done if done.code == Some(0) => Ok(()),
            done => Err(Failure::failed(format!("the {name} hook failed:\n{}", done.complaint))),
        }
    }

    /// Runs a command that prints one line, such as an object's id.
    pub(super) async fn line(git: &Git, args: &[&str], input: &[u8]) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&git.bytes(args, input).await?).trim_end().to_owned())
    }
}

pub(super) fn scratch_folder(parent: &Path) -> Result<TempDir, Failure> {
    std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .map_err(|error| Failure::failed(format!("cannot write in {}: {error}", parent.display())))
}

pub(super) fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
