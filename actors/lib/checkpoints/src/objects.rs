//! The git objects that a checkout's checkpoints keep: contents of files, and commits at risk.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use holdfast_git::command::Git;
use holdfast_git::private::make_git_folder;
use holdfast_git::tree::MAX_FILE_BYTES;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::failures::cannot_store;
use crate::state::Id;

/// How many bytes of contents go to git, or come from it, in one command.
pub const BATCH_BYTES: u64 = 32 << 20;

pub fn id_lines<'a>(ids: impl IntoIterator<Item = &'a Id>) -> Vec<u8> {
    let mut lines = String::new();
    ids.into_iter().for_each(|id| _ = writeln!(lines, "{id}"));
    lines.into_bytes()
}

/// The size of each of these objects that `git` has.
pub async fn sizes(git: &Git, ids: &[Id]) -> Result<HashMap<Id, u64>, Failure> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let args = ["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"];
    let printed = git.bytes(&args, &id_lines(ids)).await?;
    let size = |line: &str| {
        let (id, size) = line.split_once(' ')?;
        Some((Id::parse(id)?, size.parse().ok()?))
    };
    Ok(String::from_utf8_lossy(&printed).lines().filter_map(size).collect())
}

/// The objects in groups of at most [`BATCH_BYTES`], or of one.
pub fn batches(sizes: HashMap<Id, u64>) -> Vec<Vec<Id>> {
    let (mut batches, mut room) = (Vec::<Vec<Id>>::new(), 0);
    for (id, size) in sizes {
        // git's header counts too.
        let size = size + 100;
        if size > room {
            batches.push(Vec::new());
            room = BATCH_BYTES;
        }
        room = room.saturating_sub(size);
        batches.last_mut().into_iter().for_each(|batch| batch.push(id));
    }
    batches
}

/// The contents of those of these blobs that `git` has, unless they are over the limit on a file.
pub async fn read(git: &Git, ids: &[Id]) -> Result<HashMap<Id, Vec<u8>>, Failure> {
    let (mut found, mut contents) = (sizes(git, ids).await?, HashMap::new());
    found.retain(|_, size| *size <= MAX_FILE_BYTES);
    for batch in batches(found) {
        let args = ["cat-file", "--buffer", "--batch=%(objectname) %(objectsize)"];
        let printed = git.bytes(&args, &id_lines(&batch)).await?;
        let mut rest = &printed[..];
        let next = || {
            let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
            let (id, size) = str::from_utf8(header).ok()?.split_once(' ')?;
            let (content, after) = after[1..].split_at_checked(size.parse().ok()?)?;
            rest = after.get(1..)?;
            Some((Id::parse(id)?, content.to_vec()))
        };
        contents.extend(std::iter::from_fn(next));
    }
    Ok(contents)
}

/// A git folder with packs and nothing else. It borrows nothing, so it outlasts the repository.
pub struct Objects {
    folder: PathBuf,
    pub git: Git,
}

impl Objects {
    pub fn in_folder(checkpoints: &Path) -> Objects {
        let folder = checkpoints.join("git");
        let git = (Git::new(&folder).for_reading().in_own_folder(&folder))
            .set("fastimport.unpackLimit", "0")
            .set("pack.writeReverseIndex", "false")
            .set("pack.threads", "1")
            .set("pack.windowMemory", "64m");
        Objects { folder, git }
    }

    pub fn exists(&self) -> bool {
        self.folder.join("HEAD").exists()
    }

    pub async fn create(&self, is_sha256: bool) -> Result<(), Failure> {
        if self.exists() {
            return Ok(());
        }
        let folder = self.folder.clone();
        let write = |path: &Path, text: &str| holdfast_os::file::replace_durably(path, text);
        blocking(move || make_git_folder(&folder, is_sha256, write)).await.map_err(cannot_store)
    }

    /// The folder for another git to borrow from.
    pub fn path(&self) -> PathBuf {
        self.folder.join("objects")
    }

    fn packs(&self) -> PathBuf {
        self.folder.join("objects/pack")
    }

    /// Stores blobs. git syncs the pack that it writes.
    pub async fn write(&self, contents: &[Vec<u8>]) -> Result<(), Failure> {
        if contents.is_empty() {
            return Ok(());
        }
        let mut input = Vec::new();
        for content in contents {
            input.extend(format!("blob\ndata {}\n", content.len()).as_bytes());
            input.extend(content);
        }
        input.extend(b"done\n");
        self.git.bytes(&["fast-import", "--quiet", "--done", "--depth=0"], &input).await?;
        self.sync().await
    }

    /// Copies from a repository those of these objects that it lacks, the smallest first, up to `room` bytes.
    pub async fn copy(&self, from: &Path, ids: BTreeSet<Id>, room: u64) -> Result<(), Failure> {
        let mut ids = Vec::from_iter(ids);
        let known = sizes(&self.git, &ids).await?;
        ids.retain(|id| !known.contains_key(id));
        let git = self.git.clone().borrowing(from);
        let mut found: Vec<_> = sizes(&git, &ids).await?.into_iter().collect();
        found.sort_by_key(|(_, size)| *size);
        let mut total = 0;
        found.retain(|(_, size)| {
            total += size;
            *size <= MAX_FILE_BYTES && total <= room
        });
        if !found.is_empty() {
            self.pack(&git, "--window=0", &id_lines(found.iter().map(|(id, _)| id))).await?;
        }
        Ok(())
    }

    /// Writes a pack of the objects that `list` names, and gives its name.
    async fn pack(&self, git: &Git, window: &str, list: &[u8]) -> Result<String, Failure> {
        let base = self.packs().join("pack");
        let args = ["pack-objects".as_ref(), "--quiet".as_ref(), window.as_ref(), base.as_os_str()];
        let printed = git.bytes(&args, list).await?;
        self.sync().await?;
        Ok(format!("pack-{}", String::from_utf8_lossy(&printed).trim()))
    }

    async fn sync(&self) -> Result<(), Failure> {
        let packs = self.packs();
        blocking(move || fs::File::open(packs)?.sync_all()).await.map_err(cannot_store)
    }

    /// Whether it has so many packs for its size that they are worth joining.
    pub fn is_scattered(&self) -> bool {
        let files = self.packs().read_dir().into_iter().flatten().flatten();
        let sizes: Vec<_> = files.filter_map(|file| Some(file.metadata().ok()?.len())).collect();
        sizes.len() as u64 > 128 + (sizes.iter().sum::<u64>() >> 20)
    }

    /// Deletes every object but these. Each comes with a hash of its path, by which git finds
    /// earlier versions to compress it against.
    pub async fn keep_only(&self, live: HashMap<Id, u64>) -> Result<(), Failure> {
        let args = ["cat-file", "--buffer", "--batch-all-objects", "--batch-check=%(objectname)"];
        let printed = self.git.bytes(&args, &[]).await?;
        let stored: HashSet<_> =
            printed.split(|byte| *byte == b'\n').filter_map(Id::parse).collect();
        let mut list = String::new();
        for (id, path) in live.iter().filter(|(id, _)| stored.contains(id)) {
            let _ = writeln!(list, "{id} {path:x}");
        }
        let kept = self.pack(&self.git, "--window=10", list.as_bytes()).await?;
        let packs = self.packs();
        let delete_others = move || {
            let mut others: Vec<_> = packs.read_dir()?.flatten().map(|file| file.path()).collect();
            others.retain(|path| path.file_stem().is_none_or(|stem| *stem != *kept));
            // git passes over a pack that has no index.
            others.sort_by_key(|path| path.extension().is_none_or(|ending| ending != "idx"));
            others.iter().try_for_each(fs::remove_file)
        };
        blocking(delete_others).await.map_err(cannot_store)?;
        self.sync().await
    }
}
