//! Making commits as the user: with their identity, their hooks and their signature.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use holdfast_protocol::{Failure, crash};

use super::task::{Task, full_name, scratch_folder};
use super::work::Work;
use crate::command::items;
use crate::refusing::{listed, refused};

impl Task {
    /// Commits all that is not ignored, and gives the checkout as it is then. git works on a copy of
    /// the index, so a hook that fails leaves what was staged as it was.
    pub async fn commit_all(&self, work: &Work, message: &str) -> Result<Work, Failure> {
        if self.layout.own.join("index.lock").exists() {
            let lock = self.layout.own.join("index.lock");
            return Err(refused(format!("another git is at work, or has left {}", lock.display())));
        }
        if work.files != work.committed {
            self.check_no_new_repository(work).await?;
            let user = self.user.clone().with("GIT_INDEX_FILE", work.full_index());
            let args = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
            let done = user.output(&args, message.as_bytes()).await?;
            if done.code != Some(0) {
                let why = done.complaint;
                return Err(Failure::failed(format!("git has not made the commit:\n{why}")));
            }
            crash::point("land-committed");
        }
        self.install_index(&work.full_index())?;
        let after = self.work().await?;
        if !after.is_clean() {
            return Err(refused(format!(
                "the commit was made, but {} changed meanwhile, perhaps by a hook; look at that, and try again",
                self.changed_since(&after.committed, &after).await?
            )));
        }
        Ok(after)
    }

    /// git would commit a repository inside the checkout as a link to a commit that nobody else has.
    async fn check_no_new_repository(&self, work: &Work) -> Result<(), Failure> {
        let changes = super::switch::changes(&self.git, [&work.staged, &work.files]).await?;
        let added = changes.iter().filter(|it| it.is_added() && it.is_submodule());
        match added.map(|it| it.path.display().to_string()).collect::<Vec<_>>() {
            names if names.is_empty() => Ok(()),
            names => Err(refused(format!(
                "it has other repositories inside it ({}); ignore them, or move them out",
                listed(&names)
            ))),
        }
    }

    /// The names of the files in which `work` differs from a tree.
    pub async fn changed_since(&self, tree: &str, work: &Work) -> Result<String, Failure> {
        let args = ["diff-tree", "-r", "-z", "--name-only", tree, &work.files, "--"];
        let printed = self.git.bytes(&args, &[]).await?;
        let names: Vec<_> = items(&printed).map(|it| String::from_utf8_lossy(it).into()).collect();
        Ok(if names.is_empty() { "its index or its commit".into() } else { listed(&names) })
    }

    /// Takes back [`Task::commit_all`]. The files stay as they are.
    pub async fn take_commit_back(&self, before: &Work, after: &Work) -> Result<(), Failure> {
        let (branch, why) = (full_name(&self.branch), "reset: its push has failed");
        self.git.text(&["update-ref", "-m", why, &branch, &before.head, &after.head]).await?;
        self.install_index(&before.first_index())
    }

    /// Takes back the commit `made`, which an update may since have copied to `head`. Its changes
    /// are then staged. It stays if a merge has followed it, or the branch has moved.
    pub async fn uncommit(&self, made: &str, head: &str) -> Result<(), Failure> {
        let describe = async |commit| {
            self.git
                .text(&[
                    "rev-list",
                    "-1",
                    "--no-commit-header",
                    "--format=%P%x00%at %B",
                    commit,
                    "--",
                ])
                .await
        };
        let (own, last) = tokio::try_join!(describe(made), describe(head))?;
        if let Some(((_, own), (parent, last))) = own.split_once('\0').zip(last.split_once('\0'))
            && own == last
        {
            let (branch, why) = (full_name(&self.branch), "reset: its check has failed");
            self.git.output(&["update-ref", "-m", why, &branch, parent, head], &[]).await?;
        }
        Ok(())
    }

    /// The option that signs a commit, if the user's settings ask for that. Unlike `git commit`,
    /// `git commit-tree` does not look.
    pub(super) async fn signing(&self) -> Result<&'static str, Failure> {
        let ask = ["config", "--type=bool", "--default=false", "commit.gpgSign"];
        Ok(if self.user.text(&ask).await? == "true" { "--gpg-sign" } else { "--no-gpg-sign" })
    }

    /// A merge or a squash, which no branch has yet. Its message passes the `commit-msg` hook.
    pub async fn new_commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String, Failure> {
        let folder = scratch_folder(&self.scratch)?;
        let file = folder.path().join("COMMIT_EDITMSG");
        std::fs::write(&file, format!("{}\n", message.trim())).map_err(Failure::failed)?;
        let file = file.to_string_lossy();
        self.run_hook("commit-msg", &[&file]).await?;
        let mut args = vec!["commit-tree", self.signing().await?, "-F", &file];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]).chain([tree]));
        self.user.text(&args).await
    }

    /// A commit with the message of another, and its author's name, address and date.
    pub(super) async fn copy_commit(
        &self,
        tree: &str,
        parent: &str,
        (author, message): ([&[u8]; 3], &[u8]),
        signing: &str,
    ) -> Result<String, Failure> {
        let [name, address, date] = author;
        let user = (self.user.clone())
            .with("GIT_AUTHOR_NAME", OsStr::from_bytes(name))
            .with("GIT_AUTHOR_EMAIL", OsStr::from_bytes(address))
            .with("GIT_AUTHOR_DATE", OsStr::from_bytes(&[b"@", date].concat()));
        Task::line(&user, &["commit-tree", signing, "-p", parent, tree], message).await
    }
}
