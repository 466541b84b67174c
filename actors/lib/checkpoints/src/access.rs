//! What one operation needs to read a checkout and its checkpoints' objects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use holdfast_git::changes::scratch_folder;
use holdfast_git::layout::Layout;
use holdfast_git::private::PrivateGit;
use holdfast_git::tree::Readable;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::objects::{self, Objects};
use crate::state::{Head, Id};

pub struct Access {
    /// Reads the repository's objects and the checkpoints', and runs none of the repository's programs.
    pub(crate) private: PrivateGit,
    pub(crate) objects: Objects,
    pub(crate) readable: Readable,
    /// The state folder's path in the checkout, if it is inside it.
    pub(crate) state_inside: Option<PathBuf>,
}

impl Access {
    pub(crate) async fn open(root: &Path, state: &Path, folder: &Path) -> Result<Access, Failure> {
        let (root, own_state) = (root.to_owned(), state.to_owned());
        let (layout, readable, state_inside) = blocking(move || {
            let layout =
                Layout::of(&root).filter(|layout| layout.root == root).ok_or_else(|| {
                    Failure::failed(format!("{} is not a git checkout any more", root.display()))
                })?;
            let state = own_state.canonicalize().map_err(Failure::failed)?;
            let inside = state.strip_prefix(&root).ok().map(Path::to_owned);
            Readable::of(&layout, &state).map(|readable| (layout, readable, inside))
        })
        .await?;
        let mut private = PrivateGit::open(&layout, &scratch_folder(state)).await?;
        let objects = Objects::in_folder(folder);
        objects.create(private.is_sha256()).await?;
        private.git = private.git.clone().borrowing(&objects.path());
        Ok(Access { private, objects, readable, state_inside })
    }

    pub fn layout(&self) -> &Layout {
        &self.private.layout
    }

    pub(crate) fn repository_objects(&self) -> PathBuf {
        self.layout().common.join("objects")
    }

    pub(crate) fn id_of(&self, content: &[u8]) -> Id {
        Id::of_blob(content, self.private.is_sha256())
    }

    pub(crate) async fn read(&self, ids: &[Id]) -> Result<HashMap<Id, Vec<u8>>, Failure> {
        objects::read(&self.private.git, ids).await
    }

    pub(crate) async fn commit_named(&self, name: &str) -> Result<Option<Id>, Failure> {
        Ok(self.private.commit_named(name).await?.and_then(Id::parse))
    }

    pub(crate) async fn head(&self) -> Result<Head, Failure> {
        let branch = self.private.refs.output(&["symbolic-ref", "--quiet", "HEAD"], &[]);
        let (commit, branch) = tokio::try_join!(self.commit_named("HEAD"), branch)?;
        let branch = match branch.code {
            Some(0) => Some(String::from_utf8_lossy(&branch.bytes).trim_end().to_owned()),
            Some(1) => None,
            _ => return Err(Failure::failed(format!("git symbolic-ref: {}", branch.complaint))),
        };
        Ok(Head { commit, branch, operation: self.layout().operation().map(str::to_owned) })
    }

    /// The object that a commit has at each of these paths.
    pub(crate) async fn committed(
        &self,
        commit: Option<Id>,
        paths: &[&[u8]],
    ) -> Result<Vec<Option<Id>>, Failure> {
        let Some(commit) = commit.filter(|_| !paths.is_empty()) else {
            return Ok(vec![None; paths.len()]);
        };
        let mut lines = Vec::new();
        for path in paths {
            // git reads a line for each. No file has the name that stands in for one with a line break.
            let path = if path.contains(&b'\n') { &b".git"[..] } else { path };
            lines.extend([format!("{commit}:").as_bytes(), path, b"\n"].concat());
        }
        let args = ["cat-file", "--buffer", "--batch-check=%(objectname)"];
        let printed = self.private.git.bytes(&args, &lines).await?;
        let id = |line: &[u8]| Id::parse(line).filter(|_| !line.contains(&b' '));
        Ok(printed.split(|byte| *byte == b'\n').take(paths.len()).map(id).collect())
    }
}
