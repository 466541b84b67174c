//! Listing the branches that a worktree can start from.

use holdfast_protocol::Failure;

use crate::adding::Repository;

impl Repository {
    /// What is checked out, and every branch: the repository's own, then those of its remotes, each
    /// with the newest commit first. There is nothing before the first commit.
    pub async fn branches(&self) -> Result<Option<(String, Vec<String>)>, Failure> {
        // A remote's `HEAD` only points to another of its branches.
        let format = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2)%(end)";
        let mut names = Vec::new();
        for kind in ["refs/heads", "refs/remotes"] {
            let listed =
                self.git.text(&["for-each-ref", "--sort=-committerdate", format, kind]).await?;
            names.extend(listed.lines().filter(|name| !name.is_empty()).map(str::to_owned));
        }
        match self.git.commit("HEAD").await {
            Some(_) => Ok(Some((self.current().await, names))),
            None => Ok(None),
        }
    }
}
