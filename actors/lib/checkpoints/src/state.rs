//! What a checkpoint knows of a checkout, and how two checkpoints differ.

use std::collections::BTreeMap;
use std::fmt;

use ring::digest;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

/// A path from the top of the checkout. A folder's ends with a slash.
pub type Name = ByteBuf;

pub fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

/// The names of the folders that a path is in, from the top.
pub fn folders_above(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let inner = name.strip_suffix(b"/").unwrap_or(name);
    (0..inner.len()).filter(|at| inner[*at] == b'/').map(|at| &inner[..=at])
}

/// The id of a git object.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    bytes: [u8; 32],
    length: u8,
}

impl Id {
    fn new(given: &[u8]) -> Option<Id> {
        let mut bytes = [0; 32];
        bytes.get_mut(..given.len())?.copy_from_slice(given);
        matches!(given.len(), 20 | 32).then_some(Id { bytes, length: given.len() as u8 })
    }

    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Id> {
        let (hex, mut bytes) = (hex.as_ref(), [0; 32]);
        let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
        for (byte, pair) in bytes.iter_mut().zip(hex.chunks_exact(2)) {
            *byte = digit(pair[0])? << 4 | digit(pair[1])?;
        }
        Id::new(bytes.get(..hex.len() / 2)?)
    }

    /// The id that git gives a file with this content.
    pub fn of_blob(content: &[u8], is_sha256: bool) -> Id {
        let algorithm = if is_sha256 { &digest::SHA256 } else { &digest::SHA1_FOR_LEGACY_USE_ONLY };
        let mut hash = digest::Context::new(algorithm);
        hash.update(format!("blob {}\0", content.len()).as_bytes());
        hash.update(content);
        Id::new(hash.finish().as_ref()).expect("both hashes have the length of an id")
    }

    fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(self.as_bytes())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Id, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Id;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object's id")
            }

            fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Id, E> {
                Id::new(bytes).ok_or_else(|| E::invalid_length(bytes.len(), &self))
            }
        }
        from.deserialize_bytes(Bytes)
    }
}

/// What is at a path on the disk. The stored names are short because a listing has one for each file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum File {
    /// Its permissions, and its bytes as they are on the disk, with no filter applied.
    #[serde(rename = "f")]
    Regular(u32, Id),
    #[serde(rename = "l")]
    Link(Id),
    /// Its permissions.
    #[serde(rename = "d")]
    Folder(u32),
    /// It is ignored, or is inside another repository.
    #[serde(rename = "i")]
    Ignored,
    /// It is too large, secret or unreadable. The number changes when the file does.
    #[serde(rename = "u")]
    Uncovered(u64),
}

impl File {
    pub fn id(self) -> Option<Id> {
        match self {
            File::Regular(_, id) | File::Link(id) => Some(id),
            File::Folder(_) | File::Ignored | File::Uncovered(_) => None,
        }
    }

    /// Whether a path with this on it, or with nothing, can be put back as it was.
    pub fn is_covered(file: Option<File>) -> bool {
        !matches!(file, Some(File::Ignored | File::Uncovered(_)))
    }
}

pub const SUBMODULE_MODE: u32 = 0o160000;

/// What git's index has for a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Staged {
    /// git's mode, the object, and any of the flags below.
    #[serde(rename = "e")]
    Entry(u32, Id, u8),
    /// The stage, mode and object of each side of a conflict.
    #[serde(rename = "c")]
    Unmerged(Vec<(u8, u32, Id)>),
}

impl Staged {
    pub const ASSUME_UNCHANGED: u8 = 1;
    pub const SKIP_WORKTREE: u8 = 2;
    pub const INTENT_TO_ADD: u8 = 4;

    /// The stage, mode and object of each of its entries.
    pub fn stages(&self) -> Vec<(u8, u32, Id)> {
        match self {
            Staged::Entry(mode, id, _) => vec![(0, *mode, *id)],
            Staged::Unmerged(stages) => stages.clone(),
        }
    }

    /// git shows an intent to add only while the file is there and has content.
    pub fn without_intent(&self) -> Staged {
        match self {
            Staged::Entry(mode, id, flags) => {
                Staged::Entry(*mode, *id, flags & !Self::INTENT_TO_ADD)
            }
            unmerged => unmerged.clone(),
        }
    }

    /// Its blobs. A submodule's commit is in another repository.
    pub fn blobs(&self) -> impl Iterator<Item = Id> + use<> {
        self.stages().into_iter().filter(|(_, mode, _)| *mode != SUBMODULE_MODE).map(|(.., id)| id)
    }

    pub fn id(&self) -> Option<Id> {
        match self {
            Staged::Entry(_, id, _) => Some(*id),
            Staged::Unmerged(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// There is none before a branch's first commit.
    pub commit: Option<Id>,
    /// The whole name of the branch's ref, unless `HEAD` is detached.
    pub branch: Option<String>,
    /// The rebase, merge or the like that was under way.
    pub operation: Option<String>,
}

/// The old and the new version of each path that differs.
pub type Changes<T> = BTreeMap<Name, [Option<T>; 2]>;

/// A branch's ref, with its old and its new commit.
pub type BranchMove = (String, [Option<Id>; 2]);

/// How a checkout changed from one checkpoint to a later one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delta {
    pub files: Changes<File>,
    pub staged: Changes<Staged>,
    pub head: [Head; 2],
    /// An undo that switches branches may also move the one that it goes to, and its redo moves that back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<BranchMove>,
}

impl Delta {
    /// No change, in a checkout with this `HEAD`.
    pub fn none(head: Head) -> Delta {
        Delta { head: [head.clone(), head], ..Delta::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.staged.is_empty() && self.head[0] == self.head[1]
    }

    /// Adds the changes that came next.
    pub fn extend(&mut self, next: Delta) {
        fn follow<T: PartialEq>(earlier: &mut Changes<T>, next: Changes<T>) {
            for (name, [old, new]) in next {
                let old = earlier.remove(&name).map_or(old, |[first, _]| first);
                earlier.extend((old != new).then_some((name, [old, new])));
            }
        }
        follow(&mut self.files, next.files);
        follow(&mut self.staged, next.staged);
        ([_, self.head[1]], self.moved) = (next.head, next.moved);
    }

    pub fn reversed(mut self) -> Delta {
        self.files.values_mut().for_each(|sides| sides.reverse());
        self.staged.values_mut().for_each(|sides| sides.reverse());
        self.head.reverse();
        self.moved.iter_mut().for_each(|(_, sides)| sides.reverse());
        self
    }

    /// The blobs of both sides.
    pub fn blobs(&self) -> impl Iterator<Item = Id> {
        let files = self.files.values().flatten().flatten().filter_map(|file| file.id());
        files.chain(self.staged.values().flatten().flatten().flat_map(Staged::blobs))
    }

    /// Whether a diff would show anything.
    pub fn has_changed_files(&self) -> bool {
        self.files.values().any(is_shown)
    }
}

/// Whether a change is one of a file that is not ignored.
pub fn is_shown(sides: &[Option<File>; 2]) -> bool {
    !sides.iter().any(|side| matches!(side, Some(File::Ignored | File::Folder(_))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_is_changed_back_is_no_change() {
        let version = |text: &str| Some(File::Regular(0o644, Id::of_blob(text.as_bytes(), false)));
        let change = |old, new| Delta {
            files: [(Name::from("a"), [version(old), version(new)])].into(),
            ..Delta::default()
        };
        let mut delta = change("1", "2");
        delta.extend(change("2", "3"));
        assert_eq!(delta, change("1", "3"));
        delta.extend(change("1", "3").reversed());
        assert!(delta.is_empty());
    }

    #[test]
    fn an_id_is_the_one_that_git_gives() {
        let empty = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
        assert_eq!(Id::of_blob(b"", false).to_string(), empty);
        assert_eq!(Id::parse(empty), Some(Id::of_blob(b"", false)));
        assert_eq!([Id::parse("e69de2"), Id::parse("g".repeat(40))], [None, None]);
    }
}
