//! Pushing a task's branch for a pull request. Nothing is ever forced.

use holdfast_protocol::Failure;
use holdfast_protocol::prs::Repo;

use super::task::{Task, full_name};
use crate::config::{Config, repo_at};
use crate::made::Made;
use crate::refusing::refused;

/// Where a task's pull request comes from, and where it goes.
#[derive(Debug, PartialEq)]
pub struct Destination {
    /// The remote that is pushed to, its repository, and the branch's name there.
    pub remote: String,
    pub head_repo: Repo,
    pub head: String,
    pub base_repo: Repo,
    pub base: String,
}

impl Destination {
    fn choose(config: &Config, made: &Made, is_base_local: bool) -> Result<Destination, Failure> {
        let remote_of =
            |key: &'_ str| Some(key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned());
        let mut remotes: Vec<_> =
            config.all().filter_map(|(key, _)| remote_of(key.to_str()?)).collect();
        remotes.dedup();
        let known = |name: &str| remotes.iter().find(|remote| *remote == name);
        let setting = |branch: &str, key: &str| config.get(&format!("branch.{branch}.{key}"));
        let remote = (setting(&made.branch, "pushremote").or(config.get("remote.pushdefault")))
            .or(setting(&made.branch, "remote"))
            .and_then(known)
            .or(known("origin"))
            .or(remotes.first().filter(|_| remotes.len() == 1));
        let remote = remote.ok_or_else(|| match remotes.is_empty() {
            true => refused("the repository has no remote to push to"),
            false => {
                refused("the repository has several remotes and no origin; set remote.pushDefault")
            }
        })?;
        let (base_remote, base) = match is_base_local {
            // In a clone of a fork, pull requests are on `upstream`.
            true => {
                let followed = setting(&made.base, "remote").and_then(known);
                (known("upstream").or(followed).or(known("origin")).unwrap_or(remote), &*made.base)
            }
            false => (remotes.iter())
                .find_map(|it| Some((it, made.base.strip_prefix(it)?.strip_prefix('/')?)))
                .ok_or_else(|| refused(format!("its base {} is not a branch", made.base)))?,
        };
        let repo = |remote: &str, keys: &[&str]| {
            let url = |key| config.get(&format!("remote.{remote}.{key}"));
            let repo = keys.iter().find_map(|key| repo_at(url(key)?)).filter(|it| !it.is_nested());
            repo.ok_or_else(|| {
                refused(format!("the remote {remote} is not a repository on GitHub"))
            })
        };
        // The worktree of a pull request may have that request's branch under another name.
        let followed = setting(&made.branch, "merge").and_then(|it| it.strip_prefix("refs/heads/"));
        let destination = Destination {
            remote: remote.clone(),
            head_repo: repo(remote, &["pushurl", "url"])?,
            head: followed.filter(|_| made.pr_head.is_some()).unwrap_or(&made.branch).to_owned(),
            base_repo: repo(base_remote, &["url"])?,
            base: base.to_owned(),
        };
        if destination.head == base && destination.head_repo == destination.base_repo {
            return Err(refused(format!("a push would move {base} itself, which is its base")));
        }
        Ok(destination)
    }
}

impl Task {
    pub async fn destination(
        &self,
        made: &Made,
        is_base_local: bool,
    ) -> Result<Destination, Failure> {
        Destination::choose(&self.user.config().await?, made, is_base_local)
    }

    /// Pushes the branch, which is at `commit`, and has it follow its copy on the remote.
    pub async fn push(&self, to: &Destination, commit: &str) -> Result<(), Failure> {
        let (remote, target) = (&*to.remote, full_name(&to.head));
        let refspec = format!("{}:{target}", full_name(&self.branch));
        let args = ["push", "--porcelain", "--set-upstream", "--end-of-options", remote, &refspec];
        let done = self.user.output(&args, &[]).await?;
        if done.code == Some(0) {
            return Ok(());
        }
        let report = String::from_utf8_lossy(&done.bytes);
        if report.contains("(non-fast-forward)") || report.contains("(fetch first)") {
            return Err(refused(format!(
                "the push was rejected, because {} on {remote} has commits that the task lacks; \
                 have them merged into it first, as nothing is ever forced",
                to.head
            )));
        }
        // The connection may have broken only after the remote took it.
        let listed = self.user.text(&["ls-remote", "--end-of-options", remote, &target]).await;
        if listed.is_ok_and(|listed| listed.starts_with(commit)) {
            return Ok(());
        }
        Err(Failure::failed(format!("the push to {remote} failed:\n{}", done.complaint)))
    }
}
