//! Completing a switch that was cut off, with some of its files written and some not.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdfast_protocol::Failure;

use super::switch::{Change, changes};
use super::task::{full_name, scratch_folder};
use crate::command::{Git, items, path_list};
use crate::layout::Layout;
use crate::made::{Made, Switch};
use crate::refusing::{listed, refused};

/// How one file of a switch is found.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Before,
    /// git deletes a file, makes it anew and then fills it.
    Begun,
    After,
    Edited,
}

fn names<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<u8> {
    path_list(changes.map(|change| change.path.as_os_str().as_bytes()))
}

impl Switch {
    /// Leaves the checkout wholly before the switch or wholly after it. A switch that has written no
    /// file is given up, and so is one whose branch has been moved or left since. It refuses only
    /// if a file that it has to write has been edited since.
    pub async fn complete(&self, made: &Made, scratch: &Path) -> Result<(), Failure> {
        let Some(root) = &self.checkout else { return Ok(()) };
        let is_it = |it: &Layout| it.root == *root && it.common == made.common;
        let Some(layout) = Layout::of(root).filter(is_it) else { return Ok(()) };
        let mut git = Git::new(root).with_umask(made.umask);
        if made.is_foreign {
            git = git.guarded().await?;
        }
        let head = git.text(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]).await?;
        let is_unmoved = head == format!("{}\n{}", self.commits[0], full_name(&self.branch));
        if !is_unmoved || layout.operation().is_some() {
            return Ok(());
        }
        let lock = layout.own.join("index.lock");
        if lock.exists() {
            return Err(refused(format!(
                "git is at work in {}, or was killed there; if none is running, delete {}",
                root.display(),
                lock.display()
            )));
        }
        let folder = scratch_folder(scratch)?;
        let trial = git.clone().with("GIT_INDEX_FILE", folder.path().join("index"));
        let mut files = changes(&git, self.files.each_ref()).await?;
        files.retain(|change| !change.is_submodule());
        let found = find(&trial, root, &files).await?;
        let those = |wanted: &'static [Found]| {
            files.iter().zip(&found).filter(|(_, it)| wanted.contains(it)).map(|(change, _)| change)
        };
        if those(&[Found::Begun, Found::After]).next().is_none() {
            return Ok(());
        }
        let edited: Vec<_> =
            those(&[Found::Edited]).map(|it| it.path.display().to_string()).collect();
        if !edited.is_empty() {
            return Err(refused(format!(
                "{} is partly at {}, and files that have yet to change were edited since ({}); move those out of it",
                root.display(),
                &self.commits[1][..12],
                listed(&edited)
            )));
        }
        let left = || those(&[Found::Before, Found::Begun]);
        for change in left().filter(|change| is_file(root, &change.path)) {
            let path = root.join(&change.path);
            fs::remove_file(&path).map_err(Failure::failed)?;
            let mut folders = path.ancestors().skip(1).take_while(|folder| folder != root);
            folders.all(|folder| fs::remove_dir(folder).is_ok());
        }
        trial.text(&["read-tree", &self.files[1]]).await?;
        // Without `--force`, git overwrites nothing.
        let wanted = names(left().filter(|change| !change.is_deleted()));
        trial.bytes(&["checkout-index", "-z", "--stdin"], &wanted).await?;
        let entry = |change: Change| {
            let fields = format!("{} {}\t", change.modes[1], change.ids[1]);
            [fields.as_bytes(), change.path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let staged = changes(&git, self.staged.each_ref()).await?;
        let entries: Vec<_> = staged.into_iter().flat_map(entry).collect();
        git.bytes(&["update-index", "-z", "--index-info"], &entries).await?;
        Switch::refresh(&git).await?;
        self.move_branch(&git).await
    }
}

/// Whether a file or a link is at the path, and is not reached through a link.
fn is_file(root: &Path, path: &Path) -> bool {
    let is_folder = |path: &Path| root.join(path).symlink_metadata().map(|it| it.is_dir()).ok();
    is_folder(path) == Some(false) && path.ancestors().skip(1).all(|it| is_folder(it) == Some(true))
}

/// Compares each file with both of its versions. `trial` has an empty index.
async fn find(trial: &Git, root: &Path, files: &[Change]) -> Result<Vec<Found>, Failure> {
    let present = names(files.iter().filter(|change| is_file(root, &change.path)));
    trial.bytes(&["update-index", "--add", "-z", "--stdin"], &present).await?;
    let printed = trial.bytes(&["ls-files", "--stage", "-z"], &[]).await?;
    // Each is `MODE ID 0`, a tab, and the path.
    let entries: HashMap<_, _> = items(&printed)
        .filter_map(|line| {
            let (fields, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            Some((&path[1..], str::from_utf8(fields).ok()?.strip_suffix(" 0")?.split_once(' ')?))
        })
        .collect();
    let state = |change: &Change| {
        let Some((mode, id)) = entries.get(change.path.as_os_str().as_bytes()) else {
            return match change {
                _ if change.is_added() => Found::Before,
                _ if change.is_deleted() => Found::After,
                _ => Found::Begun,
            };
        };
        let is_empty = || root.join(&change.path).symlink_metadata().is_ok_and(|it| it.len() == 0);
        match change.ids.each_ref().map(|own| own == id) {
            [true, true] if change.modes[1] != *mode => Found::Before,
            [_, true] => Found::After,
            [true, _] => Found::Before,
            _ if is_empty() => Found::Begun,
            _ => Found::Edited,
        }
    };
    Ok(files.iter().map(state).collect())
}
