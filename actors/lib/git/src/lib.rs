//! git checkouts: their project and remotes, what they have changed, and worktrees.

pub mod adding;
mod base;
mod branches;
pub mod changes;
pub mod command;
mod comparison;
mod config;
mod contents;
mod filters;
mod including;
pub mod index;
pub mod keeping;
pub mod landing;
pub mod layout;
pub mod made;
mod overlap;
pub mod private;
pub mod pull_request;
pub mod refusing;
pub mod removing;
mod status;
pub mod tree;
mod unsaved_work;
pub mod version;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use holdfast_protocol::prs::Repo;

use self::command::Git;
use self::config::repo_at;
use self::layout::{Layout, name, owner};

/// More than a folder's name ever needs.
const MAX_NAME_CHARS: usize = 255;
/// git reads one small file for this, so it takes longer only if that file is a pipe or hangs.
const CONFIG_TIMEOUT: Duration = Duration::from_secs(2);

/// What a folder's files say of the checkout that it is in, without running git.
#[derive(Clone, Debug, Default)]
pub struct Checkout {
    pub project: String,
    /// The folder of the repository, which its worktrees share; else the folder itself.
    pub project_path: PathBuf,
    /// The repository's config file, if the folder is in one.
    pub config: Option<PathBuf>,
    pub layout: Option<Layout>,
}

impl Checkout {
    pub fn of(folder: &Path) -> Checkout {
        let layout = Layout::of(folder);
        let project_path =
            layout.as_ref().map_or_else(|| folder.to_owned(), |layout| owner(&layout.common));
        Checkout {
            project: holdfast_protocol::text::line(&name(&project_path), MAX_NAME_CHARS),
            project_path,
            config: layout.as_ref().map(|layout| layout.common.join("config")),
            layout,
        }
    }
}

/// The repository of each remote in a config file. None if git cannot say.
pub async fn remotes(config: &Path) -> Vec<Repo> {
    let mut repos = Vec::new();
    for (_, repo) in named_remotes(config).await {
        repos.extend(repo.filter(|repo| !repos.contains(repo)));
    }
    repos
}

async fn named_remotes(config: &Path) -> Vec<(String, Option<Repo>)> {
    let read = ["config", "--null", "--file"].map(OsStr::new);
    let urls = ["--get-regexp", r"^remote\..*\.(push)?url$"].map(OsStr::new);
    let args = [&read[..], &[config.as_os_str()], &urls].concat();
    let git = Git::new(Path::new("/")).for_reading();
    let printed = tokio::time::timeout(CONFIG_TIMEOUT, git.text(&args)).await;
    let remote = |entry: &str| {
        let (key, url) = entry.split_once('\n')?;
        Some((key.strip_prefix("remote.")?.rsplit_once('.')?.0.to_owned(), repo_at(url)))
    };
    printed.ok().and_then(Result::ok).unwrap_or_default().split('\0').filter_map(remote).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn remotes_are_read_from_every_kind_of_address() {
        let config = "[remote \"origin\"]\r\n\turl = git@github.com:Acme/API.git\r\n[submodule \"x\"]\nurl = https://h/a/b\n\
                      [remote \"fork\"]\nurl=https://user:pw@github.com/dev/api/\n[remote \"disk\"]\nurl = ../other/api";
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, config).unwrap();
        assert_eq!(
            remotes(file.path()).await.iter().map(Repo::address).collect::<Vec<_>>(),
            ["github.com/acme/api", "github.com/dev/api"]
        );
    }

    #[test]
    fn a_worktree_and_a_subfolder_are_named_after_their_repository() {
        let root = tempfile::tempdir().unwrap();
        let at = |path| root.path().join(path);
        for folder in ["api/.git/worktrees/fix", "api/src", "fix/src", "notes"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        fs::write(at("fix/.git"), "gitdir: ../api/.git/worktrees/fix\r\n").unwrap();
        fs::write(at("api/.git/worktrees/fix/commondir"), "../..\n").unwrap();
        assert_eq!(Checkout::of(&at("api/src")).project, "api");
        assert_eq!(Checkout::of(&at("fix/src")).project, "api");
        assert_eq!(name(Path::new("/no such/notes")), "notes");
    }
}
