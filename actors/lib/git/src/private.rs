//! A git folder of Holdfast's own, through which a checkout is read.
//!
//! Whoever can write in a checkout can name programs in its config: filters, hooks, drivers, a file
//! monitor, a way to fetch. An agent in a sandbox can. So git never reads files or compares them in
//! the repository's own git folder. This one borrows the repository's objects, keeps new objects to
//! itself, and has no refs. It reads no config file of the repository, the user or the system, and
//! is given only the settings that say how files are compared.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::command::{Git, items, path_list, quoted};
use crate::config::{Config, section_and_name};
use crate::layout::Layout;

/// The settings that are passed on, by section and name. None of them names a program.
const PASSED_SETTINGS: [(&str, &[&str]); 4] = [
    (
        "core",
        &[
            "attributesfile",
            "autocrlf",
            "checkroundtripencoding",
            "checkstat",
            "eol",
            "excludesfile",
            "filemode",
            "ignorecase",
            "precomposeunicode",
            "sparsecheckout",
            "sparsecheckoutcone",
            "symlinks",
            "trustctime",
        ],
    ),
    ("diff", &["binary", "funcname", "renamelimit", "xfuncname"]),
    ("merge", &["directoryrenames", "renamelimit", "renames", "renormalize"]),
    ("sparse", &["expectfilesoutsideofpatterns"]),
];

/// A folder that is deleted when it is dropped.
struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        // It may hold thousands of files, and whoever drops it has other work to do.
        let delete = move || drop(fs::remove_dir_all(path));
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(delete)),
            Err(_) => delete(),
        }
    }
}

/// A private git folder for one checkout.
pub struct PrivateGit {
    folder: Arc<Folder>,
    pub layout: Layout,
    /// Runs in the private folder, on the checkout's files. It knows commits only by their ids.
    pub git: Git,
    /// Runs in the repository's own git folder, and is only for looking names up.
    pub refs: Git,
    pub(crate) config: Config,
}

/// The result of a merge.
pub struct Merged {
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl PrivateGit {
    /// Makes a private git folder inside `parent`. It is deleted when it is dropped.
    pub async fn open(layout: &Layout, parent: &Path) -> Result<PrivateGit, Failure> {
        let config = read_config(layout).await?;
        let is_sha256 = config.is_sha256();
        let (checkout, inside) = (layout.clone(), parent.to_owned());
        let folder = blocking(move || make_folder(&checkout, &inside, is_sha256)).await;
        let folder = folder.map_err(|error| {
            Failure::failed(format!("cannot write in {}: {error}", parent.display()))
        })?;
        Ok(PrivateGit::in_folder(folder.into(), layout, config))
    }

    /// The same folder and objects, with the repository's settings as they are now.
    pub async fn reopen(&self) -> Result<PrivateGit, Failure> {
        let config = read_config(&self.layout).await?;
        Ok(PrivateGit::in_folder(self.folder.clone(), &self.layout, config))
    }

    fn in_folder(folder: Arc<Folder>, layout: &Layout, config: Config) -> PrivateGit {
        let refs = own_git(layout);
        let git = (refs.clone())
            .in_own_folder(&folder.0)
            .with("GIT_WORK_TREE", &layout.root)
            .set("core.fsync", "none");
        let passed = config.all().filter(|(key, _)| is_passed_on(key));
        let git = passed.fold(git, |git, (key, value)| git.set(key, value));
        PrivateGit { folder, layout: layout.clone(), git, refs, config }
    }

    pub fn path(&self) -> &Path {
        &self.folder.0
    }

    pub fn is_sha256(&self) -> bool {
        self.config.is_sha256()
    }

    /// Those of these files that git-crypt would encrypt.
    pub async fn secrets_among(&self, paths: &[&[u8]]) -> Result<HashSet<Vec<u8>>, Failure> {
        let is_encrypting = |filter: &[u8]| filter.starts_with(b"git-crypt");
        if paths.is_empty() || !self.config.clean_filters().into_iter().any(is_encrypting) {
            return Ok(HashSet::new());
        }
        let args = ["check-attr", "-z", "--stdin", "filter"];
        let printed = self.git.bytes(&args, &path_list(paths.iter().copied())).await?;
        // git prints each path, the attribute's name, and its value.
        let fields: Vec<_> = printed.split(|byte| *byte == 0).collect();
        let secrets = fields.chunks_exact(3).filter(|fields| is_encrypting(fields[2]));
        Ok(secrets.map(|fields| fields[0].to_vec()).collect())
    }

    /// The bytes of the objects that it has stored.
    pub(crate) async fn size(&self) -> u64 {
        let objects = self.path().join("objects");
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        blocking(move || {
            let files = entries(objects).flat_map(|folder| entries(folder.path()));
            files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
        })
        .await
    }

    /// The commit that each name stands for in the repository, if any.
    pub async fn resolve(&self, names: &[&str]) -> Result<Vec<Option<String>>, Failure> {
        let lines: String =
            names.iter().map(|name| format!("{}^{{commit}}\n", name.replace('\n', " "))).collect();
        let printed =
            self.refs.bytes(&["cat-file", "--batch-check=%(objectname)"], lines.as_bytes()).await?;
        // A name that stands for nothing is repeated, with a word after it.
        let commit = |line: &str| (!line.contains(' ')).then(|| line.to_owned());
        Ok(String::from_utf8_lossy(&printed).lines().map(commit).collect())
    }

    /// The commit that one name stands for in the repository, if any.
    pub async fn commit_named(&self, name: &str) -> Result<Option<String>, Failure> {
        Ok(self.resolve(&[name]).await?.pop().flatten())
    }

    /// Stores a commit of this tree, and gives its id.
    pub async fn commit(&self, tree: &str, parent: &str) -> Result<String, Failure> {
        let names =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let git = names.iter().fold(self.git.clone(), |git, name| git.with(name, "holdfast"));
        git.text(&["commit-tree", "-m", "scratch", "-p", parent, tree]).await
    }

    /// Merges two commits in memory. `theirs` may be one that `other` has stored.
    pub async fn merge(
        &self,
        ours: &str,
        theirs: &str,
        other: Option<&PrivateGit>,
    ) -> Option<Merged> {
        let mut git = self.git.clone();
        if let Some(other) = other {
            git = git.borrowing(&other.path().join("objects"));
        }
        let args =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let done =
            git.output(&args, &[]).await.ok().filter(|done| matches!(done.code, Some(0 | 1)))?;
        let mut names = items(&done.bytes).map(|item| String::from_utf8_lossy(item).into_owned());
        Some(Merged { tree: names.next()?, conflicts: names.collect() })
    }
}

/// git in the repository's own git folder.
fn own_git(layout: &Layout) -> Git {
    let git = Git::new(&layout.root).for_reading();
    if layout.has_files() { git } else { git.at(&layout.common) }
}

fn is_passed_on(key: &OsStr) -> bool {
    let (section, name) = section_and_name(key);
    PASSED_SETTINGS.iter().any(|(passed, names)| {
        passed.as_bytes() == section && names.iter().any(|passed| passed.as_bytes() == name)
    })
}

/// Fails if the config says that the checkout's files are not the ones beside its `.git`.
async fn read_config(layout: &Layout) -> Result<Config, Failure> {
    let config = own_git(layout).config().await?;
    if layout.is_linked() || !layout.has_files() {
        return Ok(config);
    }
    let root = layout.root.display();
    if config.get_of_repository("core.bare").is_some() && !config.is_false("core.bare") {
        return Err(Failure::failed(format!("{root} is a bare repository, which has no files")));
    }
    if let Some(named) = config.get_of_repository("core.worktree") {
        let named = layout.own.join(named);
        if blocking(move || named.canonicalize()).await.ok().as_ref() != Some(&layout.root) {
            return Err(Failure::failed(format!(
                "{root} is not read, because its setting core.worktree names another folder"
            )));
        }
    }
    Ok(config)
}

/// Makes the least that git takes for a git folder. It is complete once it has its `HEAD`.
pub fn make_git_folder(
    folder: &Path,
    is_sha256: bool,
    write: fn(&Path, &str) -> io::Result<()>,
) -> io::Result<()> {
    for name in ["objects/info", "objects/pack", "refs", "info"] {
        fs::create_dir_all(folder.join(name))?;
    }
    let format = if is_sha256 { "1\n[extensions]\nobjectformat = sha256" } else { "0" };
    write(&folder.join("config"), &format!("[core]\nrepositoryformatversion = {format}\n"))?;
    write(&folder.join("HEAD"), "ref: refs/heads/none\n")
}

fn make_folder(layout: &Layout, parent: &Path, is_sha256: bool) -> io::Result<Folder> {
    fs::create_dir_all(parent)?;
    let folder = Folder(tempfile::tempdir_in(parent)?.keep());
    let at = |name: &str| folder.0.join(name);
    make_git_folder(&folder.0, is_sha256, |path, text| fs::write(path, text))?;
    fs::write(at("objects/info/alternates"), quoted(&layout.common.join("objects")).as_bytes())?;
    // These hold patterns and ids. git takes a link that leads nowhere for a missing file.
    for (owner, name) in [
        (&layout.common, "info/attributes"),
        (&layout.common, "info/exclude"),
        (&layout.common, "shallow"),
        (&layout.own, "info/sparse-checkout"),
    ] {
        std::os::unix::fs::symlink(owner.join(name), at(name))?;
    }
    Ok(folder)
}
