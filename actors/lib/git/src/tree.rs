//! Storing a checkout's files, committed or not, as a tree in a private git folder.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::command::{Git, items, path_list};
use crate::filters::{self, Filtered};
use crate::index::{Candidate, Index, OnDisk, entry_line, split_entry};
use crate::layout::Layout;
use crate::private::PrivateGit;
use crate::status::Status;

/// An uncommitted file over this size is counted but not read, and so is any past this total.
pub const MAX_FILE_BYTES: u64 = 8 << 20;
pub const MAX_READ_BYTES: u64 = 256 << 20;
/// From this many files or bytes, it is worth remembering what one reading found for the next.
pub const MANY_FILES: usize = 200;
const MANY_BYTES: u64 = 4 << 20;
/// The most submodules that are checked for uncommitted changes.
const MAX_SUBMODULES: usize = 32;

/// The parts of a checkout that may be read.
#[derive(Clone)]
pub struct Readable {
    /// A home folder is full of untracked secrets, so there only tracked files are read.
    pub has_untracked: bool,
    /// Leaves out Holdfast's state folder, if that is inside the checkout.
    pub pathspecs: Vec<OsString>,
}

impl Readable {
    pub fn of(layout: &Layout, state: &Path) -> Result<Readable, Failure> {
        let state = state.canonicalize().map_err(Failure::failed)?;
        if state == layout.root {
            let state = state.display();
            return Err(Failure::failed(format!(
                "{state} is Holdfast's state folder, which is never read"
            )));
        }
        let exclude = |inside: &Path| {
            OsString::from_iter([":(exclude,literal)".as_ref(), inside.as_os_str()])
        };
        let pathspecs = state.strip_prefix(&layout.root).into_iter().map(exclude).collect();
        Ok(Readable { has_untracked: !layout.holds_home(), pathspecs })
    }
}

pub struct Tree {
    pub id: String,
    /// The changed paths whose content is not in the tree.
    pub unread: Vec<String>,
    /// Whether it took many files or bytes to make.
    pub is_costly: bool,
}

/// How the copy of the index is brought up to date.
#[derive(Default)]
struct Plan {
    /// Input for `update-index --index-info`.
    entries: Vec<u8>,
    /// The files that git is to read.
    tracked: Vec<Vec<u8>>,
    untracked: Vec<Vec<u8>>,
    unread: Vec<String>,
    is_costly: bool,
}

/// The bytes that may still be read.
struct ReadBudget(u64);

impl ReadBudget {
    fn take(&mut self, size: u64) -> bool {
        let fits = size <= MAX_FILE_BYTES.min(self.0);
        self.0 -= if fits { size } else { 0 };
        fits
    }
}

impl Tree {
    /// `git add` is not used, because it runs `git status` in submodules under their own settings.
    pub async fn write(private: &PrivateGit, readable: &Readable) -> Result<Tree, Failure> {
        let index = Index::copy(private).await?;
        let candidates = index.candidates(readable.has_untracked, &readable.pathspecs).await?;
        let mut room = ReadBudget(MAX_READ_BYTES);
        let filtered = filters::apply(private, &index, &candidates, |size| room.take(size)).await?;
        let mut plan = blocking(move || plan(candidates, &filtered, room)).await;

        if plan.is_costly && !plan.untracked.is_empty() {
            plan.entries.extend(read_untracked(private, plan.untracked).await?);
        } else {
            plan.tracked.append(&mut plan.untracked);
        }
        if !plan.entries.is_empty() {
            let args = ["update-index", "--replace", "-z", "--index-info"];
            index.git.bytes(&args, &plan.entries).await?;
        }
        if !plan.tracked.is_empty() {
            read_files(&index.git, path_list(plan.tracked.iter().map(Vec::as_slice))).await?;
        }
        let id = index.git.text(&["write-tree", "--missing-ok"]).await?;
        plan.unread.extend(changed_submodules(private, &index).await?);
        Ok(Tree { id, unread: plan.unread, is_costly: plan.is_costly })
    }
}

fn plan(
    candidates: Vec<Candidate>,
    filtered: &HashMap<Vec<u8>, Filtered>,
    mut room: ReadBudget,
) -> Plan {
    let mut plan = Plan::default();
    for Candidate { path, entry, on_disk } in candidates {
        match &entry {
            Some(entry) if on_disk == OnDisk::Nothing => {
                plan.entries.extend(entry_line("0", &entry.id, &path));
            }
            // A tree cannot hold the sides of a conflict, so one stands in until the file is read.
            Some(entry) if entry.is_unmerged => {
                plan.entries.extend(entry_line(&entry.mode, &entry.id, &path));
            }
            _ => {}
        }
        let is_read = match (filtered.get(&path), on_disk) {
            (Some(Filtered::Unchanged), _) | (_, OnDisk::Nothing) => continue,
            (Some(Filtered::Stored { mode, id }), _) => {
                plan.entries.extend(entry_line(mode, id, &path));
                continue;
            }
            (Some(Filtered::Unread), _) | (_, OnDisk::Unreadable) => false,
            (None, OnDisk::Repository) => entry.is_some(),
            (None, OnDisk::Link) => true,
            (None, OnDisk::File { size, .. }) => room.take(size),
        };
        match (is_read, entry) {
            (false, _) => plan.unread.push(String::from_utf8_lossy(&path).into_owned()),
            (true, Some(_)) => plan.tracked.push(path),
            (true, None) => plan.untracked.push(path),
        }
    }
    plan.is_costly = plan.tracked.len() + plan.untracked.len() >= MANY_FILES
        || MAX_READ_BYTES - room.0 >= MANY_BYTES;
    plan
}

async fn read_files(git: &Git, paths: Vec<u8>) -> Result<(), Failure> {
    let args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    git.bytes(&args, &paths).await.map(drop)
}

/// Gives the entries of untracked files. They have an index of their own, which lasts from
/// one reading to the next, so git reads only those that have changed.
async fn read_untracked(private: &PrivateGit, paths: Vec<Vec<u8>>) -> Result<Vec<u8>, Failure> {
    let mut git = private.git.clone().with("GIT_INDEX_FILE", private.path().join("untracked"));
    // git puts big files in a pack, and one pack is far cheaper to write and to delete than a file
    // for each. An older git would make a pack for each.
    if git.version().await?.check().is_ok() {
        git = git.set("core.bigFileThreshold", "1");
    }
    read_files(&git, path_list(paths.iter().map(Vec::as_slice))).await?;
    let printed = git.bytes(&["ls-files", "-z", "--stage"], &[]).await?;
    Ok(blocking(move || {
        let wanted: HashSet<_> = paths.iter().map(Vec::as_slice).collect();
        let is_wanted =
            |line: &&[u8]| split_entry(line).is_some_and(|(_, path)| wanted.contains(path));
        path_list(items(&printed).filter(is_wanted))
    })
    .await)
}

/// The submodules that have uncommitted changes, each read through a private folder of its own.
async fn changed_submodules(private: &PrivateGit, index: &Index) -> Result<Vec<String>, Failure> {
    let root = private.layout.root.clone();
    let list = root.join(".gitmodules");
    if !blocking(move || list.exists()).await {
        return Ok(Vec::new());
    }
    let paths = index.submodules().await?;
    let checked_out: Vec<_> = blocking(move || {
        let with_layout = |path: std::path::PathBuf| {
            let folder = root.join(&path);
            Some((path, Layout::of(&folder).filter(|layout| layout.root == folder)?))
        };
        paths.into_iter().filter_map(with_layout).take(MAX_SUBMODULES).collect()
    })
    .await;
    let mut changed = Vec::new();
    for (path, layout) in checked_out {
        if let Ok(submodule) = PrivateGit::open(&layout, private.path()).await
            && let Ok(status) = Status::read(&submodule).await
            && !(status.changed.is_empty() && status.untracked.is_empty())
        {
            changed.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(changed)
}
