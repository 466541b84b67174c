//! Making a worktree: its name, its branch, and the ignored files that it needs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use holdfast_protocol::{Failure, FailureKind, crash};

use crate::command::{Git, items};
use crate::layout::Layout;
use crate::made::Made;

const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_COPIED_FILES: usize = 1000;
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
    /// For a pull request: the remote, and the ref there that a new branch follows.
    pub upstream: Option<(String, String)>,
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
        let main = checkout
            .as_ref()
            .filter(|layout| !layout.is_linked())
            .map_or_else(|| crate::owner(&common), |layout| layout.root.clone());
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

    /// A branch that starts at `base`, or else at what is checked out.
    pub async fn branch_from(
        &self,
        branch: Option<String>,
        base: Option<String>,
    ) -> Result<Wanted, Failure> {
        if let Some(name) = &branch
            && (name.starts_with('-')
                || self
                    .git
                    .text(&["check-ref-format", &format!("refs/heads/{name}")])
                    .await
                    .is_err())
        {
            return Err(usage(format!("{name:?} cannot be the name of a branch")));
        }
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
        let full = self
            .git
            .text(&["rev-parse", "--verify", "--abbrev-ref", "--end-of-options", &name])
            .await
            .unwrap_or_default();
        let base =
            if matches!(&*full, "" | "HEAD") { start.chars().take(12).collect() } else { full };
        Ok(Wanted { branch, base, start, ..Wanted::default() })
    }

    /// Chooses a free path and branch, and changes nothing. `parent` holds every project's worktrees.
    pub async fn plan(
        &self,
        name: &str,
        parent: Option<&Path>,
        wanted: &Wanted,
    ) -> Result<Made, Failure> {
        let project = crate::name(&self.main);
        let parent = parent.map_or_else(
            || self.main.with_file_name(format!("{project}.worktrees")),
            |parent| parent.join(&project),
        );
        let real = parent.ancestors().find_map(|above| {
            Some(above.canonicalize().ok()?.join(parent.strip_prefix(above).ok()?))
        });
        let (parent, branches) = (
            real.unwrap_or(parent),
            self.git.text(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?,
        );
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
            pr_head: wanted.upstream.as_ref().map(|_| wanted.start.clone()),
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
        } else if wanted.upstream.is_some() {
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

    /// Copies the ignored files that the main checkout's `.worktreeinclude` names.
    pub async fn copy_included(&self, made: &mut Made) -> Result<(), Failure> {
        let roots =
            [&self.main].into_iter().chain(self.checkout.as_ref().map(|layout| &layout.root));
        let Some(source) = roots.into_iter().find(|root| root.join(INCLUDE_FILE).is_file()) else {
            return Ok(());
        };
        let git = self.git.at(source);
        let named = git
            .bytes(
                &[
                    "ls-files",
                    "-z",
                    "--others",
                    "--ignored",
                    &format!("--exclude-from={INCLUDE_FILE}"),
                ],
                &[],
            )
            .await?;
        let ignored = git.output(&["check-ignore", "-z", "--stdin"], &named).await?.bytes;
        let paths = items(&ignored)
            .flat_map(str::from_utf8)
            .filter(|path| !path.contains('\n') && source.join(path).is_file());
        let mut paths: Vec<_> = paths.collect();
        if paths.len() > MAX_COPIED_FILES {
            return Err(Failure::failed(format!(
                "{INCLUDE_FILE} names {} files, and at most {MAX_COPIED_FILES} are copied",
                paths.len()
            )));
        }
        // The branch may have a file of that name, or a symlink that leads out of the worktree.
        paths.retain(|path| {
            let target = made.path.join(path);
            target.symlink_metadata().is_err()
                && !target.ancestors().take_while(|above| *above != made.path).any(Path::is_symlink)
        });
        for path in &paths {
            let (original, target) = (source.join(path), made.path.join(path));
            let copied = holdfast_runtime::task::blocking(move || {
                target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                std::fs::copy(original, &target)
            })
            .await;
            copied.map_err(|error| Failure::failed(format!("cannot copy {path}: {error}")))?;
        }
        let hashes = hashes(&git.at(&made.path), &paths).await?;
        made.copied = paths.into_iter().map(str::to_owned).zip(hashes).collect();
        Ok(())
    }
}

pub(crate) async fn hashes(git: &Git, paths: &[&str]) -> Result<Vec<String>, Failure> {
    let lines: String = paths.iter().map(|path| format!("./{path}\n")).collect();
    let printed =
        git.bytes(&["hash-object", "--no-filters", "--stdin-paths"], lines.as_bytes()).await?;
    Ok(String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect())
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
