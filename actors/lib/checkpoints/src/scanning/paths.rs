//! What git says of a checkout's paths: which are on the disk, and what is staged.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use holdfast_git::command::{items, with_pathspecs};
use holdfast_git::index::{Index, split_entry};
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::access::Access;
use crate::disk::Disk;
use crate::listing::Entry;
use crate::state::{Id, Staged, folders_above};

/// More would not fit on git's command line, and then it is asked about every path.
const MAX_PATHSPECS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It is ignored, or is another repository. A folder stands for all that is in it.
    Ignored,
    Covered,
}

/// Paths, kept as parts of one buffer because there may be very many.
#[derive(Default)]
pub struct Found {
    bytes: Vec<u8>,
    paths: Vec<(Range<usize>, Kind)>,
}

impl Found {
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Kind)> {
        self.paths.iter().map(|(range, kind)| (&self.bytes[range.clone()], *kind))
    }

    /// Adds the folders that its own files and the `tracked` ones are in, and puts all in order.
    pub fn in_order<'a>(mut self, tracked: impl Iterator<Item = &'a [u8]>) -> Found {
        let (mut folders, mut last) = (HashSet::<Vec<u8>>::new(), Vec::new());
        let mut note = |name: &[u8]| {
            let Some(parent) = folders_above(name).next_back().filter(|it| *it != last) else {
                return;
            };
            last = parent.to_vec();
            folders.extend(folders_above(name).map(<[u8]>::to_vec));
        };
        self.iter().filter(|(_, kind)| *kind == Kind::Covered).for_each(|(name, _)| note(name));
        tracked.for_each(note);
        for folder in folders {
            self.paths.push((self.bytes.len()..self.bytes.len() + folder.len(), Kind::Covered));
            self.bytes.extend(folder);
        }
        let Found { bytes, paths } = &mut self;
        paths.sort_by(|a, b| (&bytes[a.0.clone()], a.1).cmp(&(&bytes[b.0.clone()], b.1)));
        paths.dedup_by(|a, b| bytes[a.0.clone()] == bytes[b.0.clone()]);
        self
    }
}

/// Every path on the disk. The private git folder has no index, so git lists each file as untracked
/// or ignored, and looks at none of them.
pub async fn on_disk(access: &Access) -> Result<Found, Failure> {
    if !access.readable.has_untracked {
        return Ok(Found::default());
    }
    let words = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching"];
    let args = with_pathspecs(&words, &access.readable.pathspecs);
    let bytes = access.private.git.bytes(&args, &[]).await?;
    Ok(blocking(move || {
        let (mut paths, mut start) = (Vec::new(), 0);
        for item in bytes.split(|byte| *byte == 0) {
            let is_covered = item.starts_with(b"?? ") && !item.ends_with(b"/");
            let kind = if is_covered { Kind::Covered } else { Kind::Ignored };
            paths.extend((item.len() > 3).then(|| (start + 3..start + item.len(), kind)));
            start += item.len() + 1;
        }
        Found { bytes, paths }
    })
    .await)
}

/// The entries of the index, in order. They say nothing of the files.
pub async fn staged(access: &Access) -> Result<Vec<Entry>, Failure> {
    let index = Index::copy(&access.private).await?;
    let printed = index.git.bytes(&["ls-files", "-z", "-v", "--stage"], &[]).await?;
    let (root, empty) = (access.layout().root.clone(), access.id_of(b""));
    let state = access.state_inside.as_ref().map(|it| [it.as_os_str().as_bytes(), b"/"].concat());
    let (mut entries, doubtful) = blocking(move || {
        let mut entries = parse_index(&printed);
        entries.retain(|entry| state.as_ref().is_none_or(|state| !entry.name.starts_with(state)));
        // `git add --intent-to-add` shows as an empty file, and only a comparison tells the two apart.
        let mut disk = Disk::open(&root).ok();
        let mut has_content = |name: &[u8]| {
            disk.as_mut().and_then(|disk| disk.stat(name).ok()?).is_some_and(|stat| stat.size > 0)
        };
        let is_empty = |entry: &&Entry| entry.staged.as_ref().and_then(Staged::id) == Some(empty);
        let doubtful = entries.iter().filter(is_empty).filter(|entry| has_content(&entry.name));
        let literal = |entry: &Entry| {
            OsString::from_iter([":(literal)".as_ref(), OsStr::from_bytes(&entry.name)])
        };
        let doubtful: Vec<_> = doubtful.map(literal).collect();
        (entries, doubtful)
    })
    .await;
    if !doubtful.is_empty() {
        let words =
            ["diff-files", "-z", "--name-only", "--diff-filter=A", "--ignore-submodules=all"];
        let pathspecs = if doubtful.len() > MAX_PATHSPECS { &[] } else { &doubtful[..] };
        for name in items(&index.git.bytes(&with_pathspecs(&words, pathspecs), &[]).await?) {
            if let Ok(place) = entries.binary_search_by(|entry| entry.name[..].cmp(name))
                && let Some(Staged::Entry(.., flags)) = &mut entries[place].staged
            {
                *flags |= Staged::INTENT_TO_ADD;
            }
        }
    }
    Ok(entries)
}

/// Each item is `TAG MODE ID STAGE\tPATH`. A tag in lower case marks a file that is assumed unchanged.
fn parse_index(printed: &[u8]) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for (fields, name) in items(printed).filter_map(split_entry) {
        let [tag, b' ', rest @ .., b' ', stage] = fields else { continue };
        let Some((mode, Some(id))) = rest.split_at_checked(7).map(|it| (it.0, Id::parse(it.1)))
        else {
            continue;
        };
        let mode = mode[..6].iter().fold(0, |mode, digit| mode << 3 | u32::from(digit & 7));
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let flags = flag(tag.is_ascii_lowercase(), Staged::ASSUME_UNCHANGED)
            | flag(tag.eq_ignore_ascii_case(&b'S'), Staged::SKIP_WORKTREE);
        let earlier = entries.last_mut().filter(|last| last.name == name);
        let staged = match (stage & 3, earlier.and_then(|last| last.staged.as_mut())) {
            (stage, Some(Staged::Unmerged(sides))) => {
                sides.push((stage, mode, id));
                continue;
            }
            (0, _) => Staged::Entry(mode, id, flags),
            (stage, _) => Staged::Unmerged(vec![(stage, mode, id)]),
        };
        entries.push(Entry {
            name: name.to_vec().into(),
            staged: Some(staged),
            ..Entry::default()
        });
    }
    entries
}
