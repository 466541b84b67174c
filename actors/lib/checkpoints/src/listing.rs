//! Every path of a checkout at its latest checkpoint.
//!
//! The file is written now and then, and the log has what has changed since. After its first line
//! it is a [`Listing`] in MessagePack.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::log::{Log, check_version};
use crate::state::{Delta, File, Head, Name, Staged};

const FIRST_LINE: &[u8] = b"holdfast checkpoint listing 1\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: Name,
    pub file: Option<File>,
    /// While the disk gives this stamp, the file need not be read again. 0 if there is none.
    pub stamp: u64,
    pub staged: Option<Staged>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    /// The checkpoint that it describes.
    pub number: u64,
    pub head: Head,
    /// In the order of their names.
    pub entries: Vec<Entry>,
    /// How many checkpoints the file is behind.
    #[serde(skip)]
    pub behind: usize,
}

impl Listing {
    /// The listing at the log's last checkpoint. There is none if the file is missing or damaged.
    pub fn read(folder: &Path, log: &Log) -> io::Result<Option<Listing>> {
        let path = folder.join("listing");
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        check_version(&bytes, FIRST_LINE, &path)?;
        let stored = bytes.strip_prefix(FIRST_LINE).map(rmp_serde::from_slice::<Listing>);
        let Some(mut listing) = stored.and_then(Result::ok).filter(|it| log.has(it.number)) else {
            return Ok(None);
        };
        let mut since = Delta::none(listing.head.clone());
        for (number, frame) in log.read(listing.number, u64::MAX)? {
            if frame.is_first {
                return Ok(None);
            }
            // A path that has changed and changed back keeps its new side, so that it loses its stamp.
            since.files.extend(frame.delta.files);
            since.staged.extend(frame.delta.staged);
            since.head = frame.delta.head;
            (listing.number, listing.behind) = (number, listing.behind + 1);
        }
        listing.apply(since);
        Ok(Some(listing))
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let mut bytes = FIRST_LINE.to_vec();
        rmp_serde::encode::write(&mut bytes, self).map_err(io::Error::other)?;
        holdfast_os::file::replace_durably(&folder.join("listing"), bytes)
    }

    fn place(&self, name: &[u8]) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok()
    }

    pub fn get(&self, name: &[u8]) -> Option<&Entry> {
        Some(&self.entries[self.place(name)?])
    }

    /// Takes the new side of each change.
    pub fn apply(&mut self, delta: Delta) {
        let mut added = BTreeMap::<Name, Entry>::new();
        let mut change = |name: Name, set: &mut dyn FnMut(&mut Entry)| match self.place(&name) {
            Some(place) => set(&mut self.entries[place]),
            None => set(added.entry(name.clone()).or_insert(Entry { name, ..Entry::default() })),
        };
        for (name, [_, new]) in delta.files {
            change(name, &mut |entry| (entry.file, entry.stamp) = (new, 0));
        }
        for (name, [_, mut new]) in delta.staged {
            change(name, &mut |entry| entry.staged = new.take());
        }
        [_, self.head] = delta.head;
        if !added.is_empty() {
            self.entries.extend(added.into_values());
            self.entries.sort_by(|a, b| a.name.cmp(&b.name));
        }
        self.entries.retain(|entry| entry.file.is_some() || entry.staged.is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Ledger;

    #[tokio::test]
    async fn version_1_of_the_ledger_the_log_and_the_listing_is_read_whole() {
        let folder = holdfast_golden::path("stored/3/checkpoints");
        let ledger = Ledger::read(&folder).await.unwrap();
        holdfast_golden::assert_kept(&holdfast_golden::json(&folder.join("ledger.json")), &ledger);

        let log = Log::open(&folder).unwrap();
        assert!(ledger.claims().0.iter().all(|number| log.has(*number)));
        let turn = &log.read(0, u64::MAX).unwrap()[1].1;
        let names: Vec<_> = turn.delta.files.keys().map(|name| crate::state::shown(name)).collect();
        assert_eq!(names, ["app.txt", "big", "link", "notes/", "notes/a"]);
        assert_eq!((turn.delta.staged.len(), turn.commits.len()), (1, 3));

        let listing = Listing::read(&folder, &log).unwrap().unwrap();
        let file = |name: &str| listing.get(name.as_bytes()).and_then(|entry| entry.file);
        assert_eq!([file(".env"), file("link")], [Some(File::Ignored), None]);
        assert_eq!(
            file("notes/a"),
            Some(File::Regular(0o644, crate::state::Id::of_blob(b"draft\n", false)))
        );
        assert_eq!(listing.head.branch.as_deref(), Some("refs/heads/main"));
    }
}
