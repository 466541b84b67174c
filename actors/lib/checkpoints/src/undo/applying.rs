//! Changing a checkout's files, index and `HEAD`. Each step looks first, so all can be repeated.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use holdfast_git::command::{Git, path_list};
use holdfast_protocol::{Failure, crash};
use holdfast_runtime::task::blocking;
use rustix::fs::FileType;

use super::branch;
use crate::access::Access;
use crate::disk::Disk;
use crate::objects::{self, id_lines};
use crate::scanning::paths;
use crate::state::{
    BranchMove, Changes, Delta, File, Head, Id, Name, Staged, folders_above, shown,
};

/// How many files' contents are in memory at once.
const FILES_AT_ONCE: usize = 64;
/// For a folder that no checkpoint describes.
const USUAL_PERMISSIONS: u32 = 0o755;
const REFLOG_MESSAGE: &str = "holdfast: undo";

/// Gives the files that were left, since they are on neither side of their change.
pub async fn apply(access: &Access, delta: Delta) -> Result<Vec<String>, Failure> {
    let Delta { files, staged, head, moved } = delta;
    let is_git_changed = !staged.is_empty() || head[0] != head[1];
    let git = Git::new(&access.layout().root);
    let git = if is_git_changed { git.guarded().await? } else { git };
    let tips = [[head[0].commit, head[1].commit]].into_iter().chain(moved.as_ref().map(|it| it.1));
    give_back_objects(access, &git, &staged, tips.collect()).await?;
    crash::point("undo-objects");
    let mut left = write_files(access, files).await?;
    crash::point("undo-files");
    left.extend(write_index(access, &git, staged).await?);
    crash::point("undo-index");
    move_refs(access, &git, head, moved).await?;
    crash::point("undo-head");
    Ok(left)
}

/// Puts into the repository what the index and the refs are about to name, if git has deleted it.
async fn give_back_objects(
    access: &Access,
    git: &Git,
    staged: &Changes<Staged>,
    tips: Vec<[Option<Id>; 2]>,
) -> Result<(), Failure> {
    let mut ids: Vec<_> =
        staged.values().flat_map(|[_, new]| new).flat_map(Staged::blobs).collect();
    for (from, to) in tips.into_iter().filter_map(|[from, to]| Some((from, to?))) {
        ids.extend(branch::objects_of(access, to, from).await.unwrap_or_default());
    }
    let present = objects::sizes(&access.private.refs, &ids).await?;
    ids.retain(|id| !present.contains_key(id));
    for batch in objects::batches(objects::sizes(&access.objects.git, &ids).await?) {
        let args = ["pack-objects", "--quiet", "--stdout", "--window=0"];
        let pack = access.objects.git.bytes(&args, &id_lines(&batch)).await?;
        git.bytes(&["unpack-objects", "-q"], &pack).await?;
    }
    Ok(())
}

struct Writer {
    root: PathBuf,
    disk: Disk,
    is_sha256: bool,
    changes: Changes<File>,
    left: Vec<String>,
}

async fn write_files(access: &Access, changes: Changes<File>) -> Result<Vec<String>, Failure> {
    let written = changes.iter().filter_map(|(name, [_, new])| Some((name.clone(), (*new)?.id()?)));
    let written: Vec<_> = written.collect();
    let (root, is_sha256) = (access.layout().root.clone(), access.private.is_sha256());
    let disk = Disk::open(&root).map_err(Failure::failed)?;
    let mut writer = Writer { root, disk, is_sha256, changes, left: Vec::new() };
    writer = blocking(move || writer.clear_the_way().and(Ok(writer))).await?;
    for some in written.chunks(FILES_AT_ONCE).map(<[_]>::to_vec) {
        let contents = access.read(&Vec::from_iter(some.iter().map(|(_, id)| *id))).await?;
        writer = blocking(move || writer.write(some, &contents).and(Ok(writer))).await?;
    }
    blocking(move || writer.finish_folders().and(Ok(writer.left))).await
}

fn failure_at(name: &[u8]) -> impl FnOnce(io::Error) -> Failure {
    let name = holdfast_protocol::text::line(&shown(name), 500);
    move |error| Failure::failed(format!("cannot change {name}: {error}"))
}

impl Writer {
    /// Whether a file is still on the old side of its change. One that is on neither is noted.
    fn is_due(&mut self, name: &Name) -> bool {
        let [old, new] = self.changes[name];
        let present = match self.disk.stat(name) {
            Ok(Some(stat)) if stat.kind != FileType::Directory => {
                self.disk.read(name, self.is_sha256).ok().map(|(file, _)| Some(file))
            }
            found => found.ok().and(Some(None)),
        };
        self.left.extend((present != Some(old) && present != Some(new)).then(|| shown(name)));
        present == Some(old)
    }

    /// The folders that change, with the deepest first.
    fn folders(&self) -> Vec<(Name, Option<File>)> {
        let folders = self.changes.iter().rev().filter(|(name, _)| name.ends_with(b"/"));
        folders.map(|(name, [_, new])| (name.clone(), *new)).collect()
    }

    /// Removes the files and folders that go.
    fn clear_the_way(&mut self) -> Result<(), Failure> {
        for (name, new) in self.folders() {
            let permissions = match new {
                Some(File::Folder(permissions)) => Some(permissions),
                _ => self.disk.stat(&name).ok().flatten().map(|stat| stat.permissions),
            };
            // A turn may have made it read-only. If it is not there, there is nothing to do yet.
            let _ = permissions.map(|it| self.disk.set_folder_permissions(&name, it | 0o700));
        }
        for name in self.changes.keys().cloned().collect::<Vec<_>>() {
            self.disk.remove_draft(&name);
            if !name.ends_with(b"/") && self.changes[&name][1].is_none() && self.is_due(&name) {
                self.disk.remove(&name).map_err(failure_at(&name))?;
                crash::point("undo-removed");
            }
        }
        let gone = self.folders().into_iter().filter(|(_, new)| new.is_none());
        gone.for_each(|(name, _)| self.disk.remove_folder(&name));
        Ok(())
    }

    fn make_folders<'a>(&mut self, folders: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        for folder in folders {
            if self.disk.stat(folder)?.is_none() {
                let permissions = match self.changes.get(serde_bytes::Bytes::new(folder)) {
                    Some([_, Some(File::Folder(permissions))]) => permissions | 0o700,
                    _ => USUAL_PERMISSIONS,
                };
                self.disk.make_folder(folder, permissions)?;
            }
        }
        Ok(())
    }

    /// Removes a folder that has nothing in it but empty folders, which no checkpoint lists.
    fn remove_empty_folders(&mut self, name: &[u8]) -> io::Result<()> {
        if self.disk.stat(name)?.is_some_and(|stat| stat.kind == FileType::Directory) {
            let top = self.root.join(OsStr::from_bytes(name));
            for found in walkdir::WalkDir::new(top).contents_first(true).into_iter().flatten() {
                let inside = found.path().strip_prefix(&self.root).map_err(io::Error::other)?;
                self.disk.remove_folder(inside.as_os_str().as_bytes());
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        files: Vec<(Name, Id)>,
        contents: &HashMap<Id, Vec<u8>>,
    ) -> Result<(), Failure> {
        for (name, id) in files {
            let Some(file) = self.changes[&name][1].filter(|_| self.is_due(&name)) else {
                continue;
            };
            let written = (self.make_folders(folders_above(&name)))
                .and_then(|()| self.remove_empty_folders(&name))
                .and_then(|()| contents.get(&id).ok_or(io::Error::other("its copy has gone")))
                .and_then(|content| self.disk.write(&name, file, content));
            written.map_err(failure_at(&name))?;
            crash::point("undo-written");
        }
        Ok(())
    }

    fn finish_folders(&mut self) -> Result<(), Failure> {
        for (name, new) in self.folders() {
            if let Some(File::Folder(permissions)) = new {
                (self.make_folders(folders_above(&name).chain([&name[..]])))
                    .and_then(|()| self.disk.set_folder_permissions(&name, permissions))
                    .map_err(failure_at(&name))?;
            }
        }
        Ok(())
    }
}

async fn write_index(
    access: &Access,
    git: &Git,
    changes: Changes<Staged>,
) -> Result<Vec<String>, Failure> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let entries = paths::staged(access).await?;
    let (mut removals, mut additions, mut left) = (Vec::new(), Vec::new(), Vec::new());
    let mut flagged = Vec::<(&[u8], u8)>::new();
    let no_object = "0".repeat(access.id_of(b"").to_string().len());
    for (name, [old, new]) in &changes {
        let place = entries.binary_search_by(|entry| entry.name.cmp(name));
        let present = place.ok().and_then(|place| entries[place].staged.as_ref());
        let stages = |staged: Option<&Staged>| staged.map(Staged::stages);
        let flags = if let Some(Staged::Entry(.., flags)) = new { *flags } else { 0 };
        // Flags are set by further commands, so a kill can leave an entry without them.
        let is_halfway = stages(present) == stages(new.as_ref())
            || present.is_none() && flags & Staged::INTENT_TO_ADD != 0;
        let is_old =
            present.map(Staged::without_intent) == old.as_ref().map(Staged::without_intent);
        if present == new.as_ref() || !is_old && !is_halfway {
            left.extend((present != new.as_ref()).then(|| shown(name)));
            continue;
        }
        removals.extend([format!("0 {no_object}\t").as_bytes(), name, b"\0"].concat());
        let can_be_intended = flags & Staged::INTENT_TO_ADD != 0
            && access.layout().root.join(OsStr::from_bytes(name)).symlink_metadata().is_ok();
        for (stage, mode, id) in
            stages(new.as_ref()).into_iter().flatten().filter(|_| !can_be_intended)
        {
            additions.extend([format!("{mode:o} {id} {stage}\t").as_bytes(), name, b"\0"].concat());
        }
        flagged.push((name, if can_be_intended { flags } else { flags & !Staged::INTENT_TO_ADD }));
    }
    if !removals.is_empty() {
        git.bytes(&["update-index", "-z", "--index-info"], &[removals, additions].concat()).await?;
    }
    let add =
        ["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
    for (flag, args) in [
        (Staged::INTENT_TO_ADD, &add[..]),
        (Staged::ASSUME_UNCHANGED, &["update-index", "--assume-unchanged", "-z", "--stdin"]),
        (Staged::SKIP_WORKTREE, &["update-index", "--skip-worktree", "-z", "--stdin"]),
    ] {
        let names = path_list(flagged.iter().filter(|it| it.1 & flag != 0).map(|(name, _)| *name));
        if !names.is_empty() {
            git.clone().with("GIT_LITERAL_PATHSPECS", "1").bytes(args, &names).await?;
        }
    }
    Ok(left)
}

/// Moves a ref if it is still at its old commit. `None` stands for no ref.
async fn move_ref(
    access: &Access,
    git: &Git,
    name: &str,
    sides: [Option<Id>; 2],
) -> Result<(), Failure> {
    if sides[0] == sides[1] && name != "HEAD" || access.commit_named(name).await? != sides[0] {
        return Ok(());
    }
    let [old, new] = sides.map(|id| id.map(|id| id.to_string()).unwrap_or_default());
    let change = if new.is_empty() { ["-d", name, &old] } else { [name, &new, &old] };
    git.text(&[&["update-ref", "-m", REFLOG_MESSAGE, "--no-deref"], &change[..]].concat())
        .await
        .map(drop)
}

/// Leaves `HEAD` alone if it is no longer on the old side.
async fn move_refs(
    access: &Access,
    git: &Git,
    [from, to]: [Head; 2],
    moved: Option<BranchMove>,
) -> Result<(), Failure> {
    if from != to && access.head().await? == from {
        let commits = [from.commit, to.commit];
        match &to.branch {
            None => move_ref(access, git, "HEAD", commits).await?,
            Some(branch) if from.branch == to.branch => {
                move_ref(access, git, branch, commits).await?
            }
            Some(branch) => {
                // The branch may have to be moved first, or to be made again.
                let old = moved.as_ref().filter(|it| it.0 == *branch).and_then(|it| it.1[0]);
                move_ref(access, git, branch, [old, to.commit]).await?;
                if access.commit_named(branch).await? == to.commit {
                    git.text(&["symbolic-ref", "-m", REFLOG_MESSAGE, "HEAD", branch]).await?;
                }
            }
        }
    }
    match moved {
        Some((branch, tips)) if access.head().await?.branch.as_ref() != Some(&branch) => {
            move_ref(access, git, &branch, tips).await
        }
        _ => Ok(()),
    }
}
