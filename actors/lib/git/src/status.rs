//! What `git status` says of a checkout, found through a private git folder.

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::command::{Git, items};
use crate::filters::{self, Filtered};
use crate::index::Index;
use crate::private::PrivateGit;

/// Paths from the top of the checkout. A folder that is wholly untracked or ignored is one path.
#[derive(Default)]
pub struct Status {
    /// Staged, unstaged or unmerged. A submodule counts only if it is at another commit.
    pub changed: Vec<String>,
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
}

impl Status {
    pub async fn read(private: &PrivateGit) -> Result<Status, Failure> {
        if let Some(head) = private.commit_named("HEAD").await? {
            let file = private.path().join("HEAD");
            blocking(move || holdfast_os::file::replace(&file, head))
                .await
                .map_err(Failure::failed)?;
        }
        let index = Index::copy(private).await?;
        let candidates = index.candidates(false, &[]).await?;
        let filtered = filters::apply(private, &index, &candidates, |_| false).await?;
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
            // Otherwise git would run in each submodule, under that submodule's config.
            "--ignore-submodules=dirty",
        ];
        let printed = index.git.bytes(&args, &[]).await?;
        Ok(blocking(move || {
            let mut status = Status::default();
            for (mark, path) in items(&printed).filter_map(|line| line.split_at_checked(3)) {
                let list = match mark {
                    b" M " if matches!(filtered.get(path), Some(Filtered::Unchanged)) => continue,
                    b"?? " => &mut status.untracked,
                    b"!! " => &mut status.ignored,
                    _ => &mut status.changed,
                };
                list.push(String::from_utf8_lossy(path).into_owned());
            }
            status
        })
        .await)
    }
}

/// Prepares `git` for `git worktree remove`, or gives `None` if a tracked file has changed.
///
/// That command runs `git status` under the repository's config, which would run its filters. So
/// tracked files are compared here, and git gets a copy of the index that vouches for them. git
/// still refuses if anything is staged or untracked. The copy lasts as long as `private`.
pub async fn git_for_removal(private: &PrivateGit, git: &Git) -> Result<Option<Git>, Failure> {
    let index = Index::copy(private).await?;
    let candidates = index.candidates(false, &[]).await?;
    let filtered = filters::apply(private, &index, &candidates, |_| false).await?;
    if !candidates.iter().all(|one| matches!(filtered.get(&one.path), Some(Filtered::Unchanged))) {
        return Ok(None);
    }
    let paths = index.git.bytes(&["ls-files", "-z"], &[]).await?;
    index.git.bytes(&["update-index", "--assume-unchanged", "-z", "--stdin"], &paths).await?;
    Ok(Some(git.clone().offline().with("GIT_INDEX_FILE", &index.path)))
}
