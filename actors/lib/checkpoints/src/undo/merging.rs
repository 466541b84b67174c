//! Reversing one path's change while keeping what has been done to it since.
//!
//! Each function takes the version that the change left, the present one, and the one from before
//! the change. It gives the version to have, or `None` if the two changes overlap.

use std::collections::HashMap;

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::access::Access;
use crate::failures::cannot_store;
use crate::state::{File, Id, Staged};

pub struct Merger<'a> {
    access: &'a Access,
    merged: HashMap<Id, Vec<u8>>,
}

/// The result where at most one of the two has changed the value, or both in the same way.
fn simple<T: PartialEq + Clone>(left: &T, present: &T, before: &T) -> Option<T> {
    if present == left {
        Some(before.clone())
    } else {
        (present == before || left == before).then(|| present.clone())
    }
}

impl<'a> Merger<'a> {
    pub fn new(access: &'a Access) -> Merger<'a> {
        Merger { access, merged: HashMap::new() }
    }

    pub fn into_contents(self) -> Vec<Vec<u8>> {
        self.merged.into_values().collect()
    }

    pub async fn file(
        &mut self,
        left: Option<File>,
        present: Option<File>,
        before: Option<File>,
    ) -> Result<Option<Option<File>>, Failure> {
        use File::{Folder, Regular};
        Ok(match (left, present, before) {
            _ if let Some(result) = simple(&left, &present, &before) => Some(result),
            (Some(Regular(a, left)), Some(Regular(b, present)), Some(Regular(c, before))) => {
                // Each permission is merged alone, so they cannot overlap.
                let permissions = b & !(a ^ c) | c & (a ^ c);
                self.content([left, present, before])
                    .await?
                    .map(|id| Some(Regular(permissions, id)))
            }
            // An editor or git may have brought the same content back with other permissions.
            (_, Some(Regular(_, id)), Some(Regular(_, old))) if id == old => Some(present),
            // A folder that has been made, removed or given other permissions since stays so.
            (Some(Folder(_)), ..) | (.., Some(Folder(_))) => Some(present),
            _ => None,
        })
    }

    pub async fn staged(
        &mut self,
        left: &Option<Staged>,
        present: Option<Staged>,
        before: &Option<Staged>,
    ) -> Result<Option<Option<Staged>>, Failure> {
        use Staged::Entry;
        Ok(match (left, &present, before) {
            _ if let Some(result) = simple(left, &present, before) => Some(result),
            (Some(Entry(a, left, _)), Some(Entry(b, id, flags)), Some(Entry(c, before, _))) => {
                let id = self.content([*left, *id, *before]).await?;
                simple(a, b, c).zip(id).map(|(mode, id)| Some(Entry(mode, id, *flags)))
            }
            _ => None,
        })
    }

    async fn content(&mut self, ids: [Id; 3]) -> Result<Option<Id>, Failure> {
        if let Some(id) = simple(&ids[0], &ids[1], &ids[2]) {
            return Ok(Some(id));
        }
        let stored = self.access.read(&ids).await?;
        let versions = ids.map(|id| self.merged.get(&id).or(stored.get(&id)).cloned());
        let [Some(left), Some(present), Some(before)] = versions else { return Ok(None) };
        let paths = ["present", "left", "before"].map(|name| self.access.private.path().join(name));
        let files = paths.clone().into_iter().zip([present, left, before]);
        let write_all = move || files.into_iter().try_for_each(|it| std::fs::write(it.0, it.1));
        blocking(write_all).await.map_err(cannot_store)?;
        let words = ["merge-file", "--stdout", "--quiet"].map(std::path::PathBuf::from);
        // git exits with the count of conflicts, or with an error for a binary file.
        let done = self.access.private.git.output(&[words, paths].concat(), &[]).await?;
        let fits = done.bytes.len() as u64 <= holdfast_git::tree::MAX_FILE_BYTES;
        Ok((done.code == Some(0) && fits).then(|| {
            let id = self.access.id_of(&done.bytes);
            self.merged.insert(id, done.bytes);
            id
        }))
    }
}
