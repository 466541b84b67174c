//! Making a worktree: its name and its branch.

pub mod carrying;
pub mod own_files;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use holdfast_protocol::{Failure, FailureKind, crash};

use crate::command::Git;
use crate::layout::{self, Layout};
use crate::made::Made;

const MAX_SLUG_CHARS: usize = 32;

/// The first words of a text, as a name for a folder and a branch.
pub fn slug(text: &str) -> Option<String> {
    let mut slug = String::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() && slug.chars().count() + word.chars().count() >= MAX_SLUG_CHARS {
            break;
        }
        slug.extend((!slug.is_empty()).then_some('-'));
        slug.extend(word.to_lowercase().chars().take(MAX_SLUG_CHARS));
    }
    Some(slug).filter(|slug| !slug.is_empty())
}

fn usage(message: String) -> Failure {
    Failure::new(FailureKind::Usage, message)
}

/// A repository, seen from one of its folders.
pub struct Repository {
    pub(crate) git: Git,
    /// `None` in a bare repository's own folder.
    pub checkout: Option<Layout>,
    pub common: PathBuf,
    /// The main checkout, or else the bare repository.
    pub main: PathBuf,
}

/// The branch that a worktree is to have.
#[derive(Default)]
pub struct Wanted {
    /// With none, a free name is found.
    pub branch: Option<String>,
    pub base: String,
    /// Where the branch starts if it is new.
    pub start: String,
    /// The remote, and the ref there, that a new branch follows.
    pub upstream: Option<(String, String)>,
    pub is_pr: bool,
    /// Whether its code is from a fork's pull request.
    pub is_fork: bool,
}

impl Repository {
    pub async fn open(git: Git, folder: &Path) -> Result<Repository, Failure> {
        let common = git.text(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await;
        let common = common.map_err(|cause| {
            Failure::failed(format!("cannot make a worktree of {}: {cause}", folder.display()))
        })?;
        let common = std::fs::canonicalize(common).map_err(Failure::failed)?;
        let checkout = Layout::of(folder).filter(|layout| layout.common == common);
        let main = match &checkout {
            Some(layout) if !layout.is_linked() => layout.root.clone(),
            _ => layout::owner(&common),
        };
        Ok(Repository { git, checkout, common, main })
    }

    pub(crate) async fn current(&self) -> String {
        let branch = match &self.checkout {
            Some(layout) => layout.branch(&self.git).await,
            None => self.git.text(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await.ok(),
        };
        match branch {
            Some(branch) => branch,
            None => self.git.commit("HEAD").await.unwrap_or_default(),
        }
    }

    /// A branch that starts at `base`. With none, it starts at a remote's branch of its name, or
    /// else at what is checked out.
    pub async fn branch_from(
        &self,
        branch: Option<String>,
        base: Option<String>,
    ) -> Result<Wanted, Failure> {
        if let Some(name) = &branch {
            let check = ["check-ref-format", &format!("refs/heads/{name}")];
            if name.starts_with('-') || self.git.text(&check).await.is_err() {
                return Err(usage(format!("{name:?} cannot be the name of a branch")));
            }
        }
        let followed = match (&branch, &base) {
            (Some(name), None) => self.remote_branch(name).await?,
            _ => None,
        };
        let name = match &base {
            Some(base) => base.clone(),
            None => self.current().await,
        };
        let start = self.git.commit(&name).await.ok_or_else(|| match base {
            Some(base) => {
                Failure::new(FailureKind::NotFound, format!("the base {base:?} names no commit"))
            }
            None => Failure::failed("the repository has no commits yet, and a worktree needs one"),
        })?;
        // A name such as `HEAD~2` would mean another commit inside the worktree.
        let abbreviate = ["rev-parse", "--verify", "--abbrev-ref", "--end-of-options", &name];
        let full = self.git.text(&abbreviate).await.unwrap_or_default();
        let base =
            if matches!(&*full, "" | "HEAD") { start.chars().take(12).collect() } else { full };
        let (start, upstream) = followed.map_or((start, None), |(at, it)| (at, Some(it)));
        Ok(Wanted { branch, base, start, upstream, ..Wanted::default() })
    }

    /// The commit, remote and ref of a branch that exists only on a remote. `origin` comes first.
    async fn remote_branch(
        &self,
        name: &str,
    ) -> Result<Option<(String, (String, String))>, Failure> {
        let source = format!("refs/heads/{name}");
        if self.git.commit(&source).await.is_some() {
            return Ok(None);
        }
        let listed = self.git.text(&["remote"]).await?;
        let mut remotes: Vec<_> = listed.lines().collect();
        remotes.sort_by_key(|remote| *remote != "origin");
        for remote in remotes {
            if let Some(own) = name.strip_prefix(remote).and_then(|rest| rest.strip_prefix('/'))
                && self.git.commit(&format!("refs/remotes/{name}")).await.is_some()
            {
                return Err(usage(format!("{name} names a remote's branch; give --branch {own}")));
            }
            if let Some(commit) = self.git.commit(&format!("refs/remotes/{remote}/{name}")).await {
                return Ok(Some((commit, (remote.to_owned(), source))));
            }
        }
        Ok(None)
    }

    /// `name`, unless that branch is checked out or `is_anothers`. A number then makes a new name.
    pub async fn usable_branch(&self, name: &str, is_anothers: bool) -> Result<String, Failure> {
        let format = "--format=%(refname:lstrip=2) %(worktreepath)";
        let printed = self.git.text(&["for-each-ref", format, "refs/heads"]).await?;
        let checkouts: HashMap<_, _> =
            printed.lines().filter_map(|line| line.split_once(' ')).collect();
        if checkouts.get(name).is_none_or(|checkout| checkout.is_empty() && !is_anothers) {
            return Ok(name.to_owned());
        }
        let mut numbered = (2..).map(|number| format!("{name}-{number}"));
        Ok(numbered.find(|name| !checkouts.contains_key(&**name)).unwrap_or_default())
    }

    /// Chooses a free path and branch, and changes nothing. `parent` holds every project's worktrees.
    pub async fn plan(
        &self,
        name: &str,
        parent: Option<&Path>,
        wanted: &Wanted,
    ) -> Result<Made, Failure> {
        let project = layout::name(&self.main);
        let parent = parent.map_or_else(
            || self.main.with_file_name(format!("{project}.worktrees")),
            |parent| parent.join(&project),
        );
        let real = parent.ancestors().find_map(|above| {
            Some(above.canonicalize().ok()?.join(parent.strip_prefix(above).ok()?))
        });
        let parent = real.unwrap_or(parent);
        let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        let branches = self.git.text(&list).await?;
        let is_taken = |name: &str| {
            branches.lines().any(|branch| branch == name || branch.split('/').next() == Some(name))
        };
        let is_free = |name: &String| {
            parent.join(name).symlink_metadata().is_err()
                && (wanted.branch.is_some() || !is_taken(name))
        };
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let branch = wanted.branch.clone().unwrap_or_else(|| name.clone());
        Ok(Made {
            path: parent.join(name),
            common: self.common.clone(),
            has_made_branch: !branches.lines().any(|one| one == branch),
            branch,
            base: wanted.base.clone(),
            pr_head: wanted.is_pr.then(|| wanted.start.clone()),
            ..Made::default()
        })
    }

    /// Makes the worktree, which must have been recorded. After a failure, `made` says whether the
    /// branch is Holdfast's to remove.
    pub async fn add(&self, made: &mut Made, wanted: &Wanted) -> Result<(), Failure> {
        let (git, branch) = (&self.git, format!("refs/heads/{}", made.branch));
        if git.commit(&branch).await.is_none() {
            let making =
                git.text(&["branch", "--no-track", "--", &made.branch, &wanted.start]).await;
            made.has_made_branch = making.is_ok();
            making?;
            if let Some((remote, source)) = &wanted.upstream {
                for (key, value) in [("remote", remote), ("merge", source)] {
                    git.text(&["config", &format!("branch.{}.{key}", made.branch), value]).await?;
                }
            }
        } else if wanted.is_pr {
            // With no `+`, git only fast-forwards, and only a branch that is not checked out.
            let forward = format!("{}:{branch}", wanted.start);
            let quietly = ["--quiet", "--no-recurse-submodules", "--no-write-fetch-head"];
            git.text(&[&["fetch"][..], &quietly, &[".", &forward]].concat()).await?;
        }
        crash::point("start-branched");
        let git = if made.is_foreign { git.clone().guarded().await? } else { git.clone() };
        let reason = made.lock_reason();
        let add = ["worktree", "add", "--quiet", "--lock", "--reason", &reason].map(OsStr::new);
        git.text(&[&add[..], &[made.path.as_os_str(), OsStr::new(&made.branch)]].concat()).await?;
        crash::point("start-added");
        let layout = made.layout().ok_or_else(|| Failure::failed("git has made no worktree"))?;
        made.mark(&layout).map_err(Failure::failed)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slug_has_whole_words_and_nothing_that_git_or_a_shell_would_read() {
        let slugs = [
            "Fix the login!",
            "--force ../x; $(id)",
            "Répare l’été",
            "Make the session list scroll without flicker",
            "?!",
        ]
        .map(super::slug);
        let right =
            ["fix-the-login", "force-x-id", "répare-l-été", "make-the-session-list-scroll", ""];
        assert_eq!(slugs.map(Option::unwrap_or_default), right);
    }
}
