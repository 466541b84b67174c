//! The branches and stashes that a turn deletes. An undo does not make them again, but says how to.

use holdfast_os::shell::quoted;
use holdfast_protocol::Failure;
use serde::{Deserialize, Serialize};

use crate::access::Access;
use crate::reflog;

/// How many of the newest branches, and of the newest stashes, are followed through a turn.
const MAX_FOLLOWED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OtherRef {
    /// There is none for a stash.
    branch: Option<String>,
    commit: String,
}

impl OtherRef {
    /// Says that it went in this turn, and how to get it back.
    pub fn note(&self, turn: u32) -> String {
        let commit = &self.commit;
        match &self.branch {
            Some(name) => format!(
                "the branch {name} was deleted in turn {turn}; `git branch {} {commit:.10}` brings it back",
                quoted(name)
            ),
            None => format!(
                "a stash was dropped in turn {turn}; `git stash apply {commit:.10}` gives its changes back"
            ),
        }
    }
}

impl Access {
    /// The local branches, the newest first, each with whether `HEAD` is on it.
    async fn branches(&self) -> Result<Vec<(bool, OtherRef)>, Failure> {
        let format = "--format=%(HEAD):%(objectname):%(refname:lstrip=2)";
        let args = ["for-each-ref", "--sort=-committerdate", format, "refs/heads"];
        let parse = |line: &str| {
            let (mark, rest) = line.split_once(':')?;
            let (commit, name) = rest.split_once(':')?;
            Some((mark == "*", OtherRef { branch: Some(name.into()), commit: commit.into() }))
        };
        Ok(self.private.refs.text(&args).await?.lines().filter_map(parse).collect())
    }

    /// The stashes, and the branches but for the one that is checked out.
    pub async fn other_refs(&self) -> Result<Vec<OtherRef>, Failure> {
        let branches = self.branches().await?.into_iter().filter(|(is_own, _)| !is_own);
        let stashes = reflog::stashes(self.layout()).into_iter().take(MAX_FOLLOWED);
        let stashes = stashes.map(|commit| OtherRef { branch: None, commit });
        Ok(branches.map(|(_, it)| it).take(MAX_FOLLOWED).chain(stashes).collect())
    }

    /// Those of `earlier` that have gone.
    pub async fn deleted_refs(&self, mut earlier: Vec<OtherRef>) -> Result<Vec<OtherRef>, Failure> {
        let (branches, stashes) = (self.branches().await?, reflog::stashes(self.layout()));
        earlier.retain(|old| match old.branch {
            Some(_) => branches.iter().all(|(_, it)| it.branch != old.branch),
            None => !stashes.contains(&old.commit),
        });
        Ok(earlier)
    }
}
