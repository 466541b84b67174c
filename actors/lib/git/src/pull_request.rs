//! Fetching a pull request's own head and base, and choosing the branch for them.

use holdfast_protocol::prs::{PrKey, Reference, Repo};
use holdfast_protocol::{Failure, FailureKind};

use crate::adding::{Repository, Wanted};

/// The names of a pull request's branches, as its host gives them.
pub struct Branches {
    pub base: String,
    pub head: String,
}

/// What `git ls-remote` printed: a commit, or a symbolic ref's target, and then a name.
struct Listing<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Listing<'a> {
    fn default_branch(&self) -> Option<&'a str> {
        self.0.iter().find_map(|(target, _)| target.strip_prefix("ref: refs/heads/"))
    }

    /// The commit and the name of a pull request's `head` or `merge` ref.
    fn of_pr(&self, ending: &str) -> Option<(&'a str, &'a str)> {
        let is_it = |name: &str| !name.starts_with("refs/heads/") && name.ends_with(ending);
        self.0.iter().find(|(_, name)| is_it(name)).copied()
    }

    /// The name and the commit of each branch.
    fn branches(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let branches = self.0.iter();
        branches.filter_map(|(commit, name)| Some((name.strip_prefix("refs/heads/")?, *commit)))
    }
}

impl Repository {
    /// The remote that has this pull request, and the repository that its address names.
    pub async fn remote_for(
        &self,
        reference: &Reference,
    ) -> Result<(String, Option<Repo>), Failure> {
        let mut remotes = crate::named_remotes(&self.common.join("config")).await;
        if remotes.is_empty() {
            return Err(Failure::failed(
                "the repository has no remote to fetch a pull request from",
            ));
        }
        let is_it = |repo| reference.matches(&PrKey { repo, number: reference.number });
        remotes.retain(|(_, repo)| reference.name().is_none() || repo.clone().is_some_and(is_it));
        // In a clone of a fork, pull requests are on `upstream`.
        remotes.sort_by_key(|(name, _)| (name != "upstream", name != "origin"));
        remotes.into_iter().next().ok_or_else(|| {
            let main = self.main.display();
            let message = format!("no remote of {main} is that pull request's repository");
            Failure::new(FailureKind::NotFound, message)
        })
    }

    /// Fetches a pull request. It is a fork's unless a branch of the remote is at its head.
    pub async fn branch_of(
        &self,
        remote: &str,
        reference: &Reference,
        named: Option<Branches>,
    ) -> Result<Wanted, Failure> {
        let number = reference.number;
        let of_pr = ["pull", "merge-requests"].map(|kind| format!("refs/{kind}/{number}/*"));
        let list = ["ls-remote", "--symref", "--end-of-options", remote, "HEAD", "refs/heads/*"];
        let printed = self.git.text(&[&list[..], &[&of_pr[0], &of_pr[1]]].concat()).await?;
        let listing = Listing(printed.lines().filter_map(|line| line.split_once('\t')).collect());
        let (listed_head, head_ref) = listing.of_pr("/head").ok_or_else(|| {
            let message = format!("the remote {remote} has no pull request {number}");
            Failure::new(FailureKind::NotFound, message)
        })?;
        let base = self.fetch_base(remote, &listing, named.as_ref()).await?;
        let is_its_branch = |name: &str| match &named {
            Some(named) => named.head == name,
            None => Some(name) != listing.default_branch(),
        };
        let own = listing.branches().find_map(|(name, commit)| {
            (commit == listed_head && is_its_branch(name) && !name.starts_with('-')).then_some(name)
        });
        let (source, tracking) = match own {
            Some(name) => (format!("refs/heads/{name}"), format!("refs/remotes/{remote}/{name}")),
            None => (head_ref.to_owned(), format!("refs/remotes/{remote}/pull/{number}")),
        };
        self.fetch(remote, &format!("+{source}:{tracking}")).await?;
        let head = self.git.commit(&tracking).await;
        let head = head.ok_or_else(|| Failure::failed(format!("git has not fetched {source}")))?;
        Ok(Wanted {
            branch: Some(self.local_branch(own, &format!("pr-{number}"), &head).await?),
            base,
            start: head,
            is_pr: true,
            is_fork: own.is_none(),
            upstream: Some((remote.to_owned(), source)),
        })
    }

    async fn fetch(&self, remote: &str, refspec: &str) -> Result<(), Failure> {
        let quietly = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
        let args = [&["fetch"][..], &quietly, &["--end-of-options", remote, refspec]].concat();
        self.git.text(&args).await.map(drop)
    }

    /// Brings a branch of the remote up to date here, and gives its name here.
    async fn fetch_branch(&self, remote: &str, name: &str) -> Result<String, Failure> {
        self.fetch(remote, &format!("+refs/heads/{name}:refs/remotes/{remote}/{name}")).await?;
        Ok(format!("{remote}/{name}"))
    }

    /// Fetches the base. Where the host has not named it, the first parent of the host's trial merge
    /// shows it. With neither, it is taken to be the default branch.
    async fn fetch_base(
        &self,
        remote: &str,
        listing: &Listing<'_>,
        named: Option<&Branches>,
    ) -> Result<String, Failure> {
        let exists = |named: &&Branches| listing.branches().any(|(name, _)| name == named.base);
        if let Some(named) = named.filter(exists) {
            return self.fetch_branch(remote, &named.base).await;
        }
        let default = match listing.default_branch() {
            Some(name) => self.fetch_branch(remote, name).await?,
            None => self.current().await,
        };
        let Some((merge, merge_ref)) = listing.of_pr("/merge") else { return Ok(default) };
        self.fetch(remote, merge_ref).await?;
        let Some(parent) = self.git.commit(&format!("{merge}^1")).await else { return Ok(default) };
        let at_parent = listing.branches().filter(|(_, commit)| *commit == parent);
        match at_parent.min_by_key(|(name, _)| Some(*name) != listing.default_branch()) {
            Some((name, _)) => self.fetch_branch(remote, name).await,
            // The base has moved on since the host merged.
            None if self.is_ancestor(&parent, &default).await => Ok(default),
            None => Ok(parent.chars().take(12).collect()),
        }
    }

    async fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        let args = ["merge-base", "--is-ancestor", "--end-of-options", commit, of];
        self.git.text(&args).await.is_ok()
    }

    /// A branch that is new, or that can be fast-forwarded to `head`. One that has commits of its own,
    /// or is checked out, is left as it is.
    async fn local_branch(
        &self,
        own: Option<&str>,
        plain: &str,
        head: &str,
    ) -> Result<String, Failure> {
        let format = "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)";
        let printed = self.git.text(&["for-each-ref", format, "refs/heads"]).await?;
        let branches: Vec<Vec<_>> =
            printed.lines().map(|line| line.splitn(3, ' ').collect()).collect();
        let numbered = (2..=branches.len() + 2).map(|count| format!("{plain}-{count}"));
        for name in own.into_iter().chain([plain]).map(str::to_owned).chain(numbered) {
            let is_usable = match branches.iter().find(|branch| branch[0] == name).map(|it| &it[..])
            {
                None => true,
                Some([_, commit, ""]) if Some(&*name) == own => {
                    self.is_ancestor(commit, head).await
                }
                Some([_, commit, ""]) => *commit == head,
                Some(_) => false,
            };
            if is_usable {
                return Ok(name);
            }
        }
        Err(Failure::failed(format!("no name like {plain} is free for a branch")))
    }
}
