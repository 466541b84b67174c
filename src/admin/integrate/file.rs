//! One change to a file that belongs to someone else: planned, shown, then made all at once.

use std::fs;
use std::fs::{DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use holdfast_agents::integration::jsonc;
use holdfast_protocol::text;

use super::originals::{Original, Originals};
use crate::output;

/// Far more than any settings file, and little enough to parse and compare at once.
const MAX_BYTES: u64 = 16 << 20;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub struct Change {
    /// The file as the agent names it.
    pub path: PathBuf,
    /// The folder of Holdfast's own that it is in, if it is.
    pub own_folder: Option<PathBuf>,
    /// Where its symlinks lead, which is what is replaced.
    target: PathBuf,
    before: Option<String>,
    after: Option<String>,
    /// What to note of the file for `--remove`, or with `None` that its note is to be forgotten.
    note: Option<(Originals, Option<Original>)>,
}

type Undo = fn(&str) -> anyhow::Result<String>;

impl Change {
    /// What `add` would do to the file, if anything. `undo` is its reverse.
    pub(super) fn addition(
        path: PathBuf,
        add: impl FnOnce(&str) -> anyhow::Result<String>,
        undo: Undo,
        originals: &Originals,
    ) -> anyhow::Result<Option<Change>> {
        let Some(mut change) = Change::plan(path, add)? else { return Ok(None) };
        let [before, after] =
            [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
        let is_first_addition = undo(before).is_ok_and(|undone| undone == before);
        if is_first_addition {
            let is_ambiguous = undo(after).is_ok_and(|undone| undone.is_empty())
                && (change.before.is_some() || change.is_linked());
            change.note = Some((originals.clone(), is_ambiguous.then(|| change.before.clone())));
        }
        Ok(Some(change))
    }

    /// What `undo` would do to the file, if anything.
    pub(super) fn removal(
        path: PathBuf,
        undo: Undo,
        originals: &Originals,
    ) -> anyhow::Result<Option<Change>> {
        let Some(mut change) = Change::plan(path, undo)? else { return Ok(None) };
        if change.after.is_none() {
            // With no note of what it was, a linked file stays, and stays valid.
            let is_json =
                change.path.extension().is_some_and(|end| end == "json" || end == "jsonc");
            let blank = change.is_linked().then(|| if is_json { jsonc::EMPTY } else { "" }.into());
            change.after = originals.get(&change.path).unwrap_or(blank);
        }
        change.note = Some((originals.clone(), None));
        Ok(Some(change))
    }

    /// What `edit` would do to the file, if anything. To `edit`, no file is the empty text.
    fn plan(
        path: PathBuf,
        edit: impl FnOnce(&str) -> anyhow::Result<String>,
    ) -> anyhow::Result<Option<Change>> {
        let planned = || {
            let target = follow_links(&path)?;
            let before = read(&target)?;
            let whole = before.as_deref().unwrap_or_default();
            let text = text::decode(whole.as_bytes());
            let byte_order_mark = &whole[..whole.len() - text.len()];
            let after = byte_order_mark.to_owned() + &edit(&text)?;
            if after == whole {
                return Ok(None);
            }
            let locked = fs::metadata(&target).is_ok_and(|file| file.permissions().readonly());
            ensure!(!locked, "it is read-only");
            let after = (!after.is_empty()).then_some(after);
            Ok(Some(Change {
                path: path.clone(),
                own_folder: None,
                target,
                before,
                after,
                note: None,
            }))
        };
        planned().with_context(|| format!("{} was left as it is", path.display()))
    }

    pub(super) fn within(self, own_folder: Option<PathBuf>) -> Change {
        let note = self.note.filter(|_| own_folder.is_none());
        Change { own_folder, note, ..self }
    }

    pub fn is_of_whole_file(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    /// The change as a unified diff.
    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let sides = [&self.before, &self.after];
        let [from, to] = sides.map(|text| if text.is_some() { &*path } else { "/dev/null" });
        let [before, after] = sides.map(|text| text.as_deref().unwrap_or_default());
        format!("--- {from}\n+++ {to}\n{}", super::unified::hunks(before, after))
    }

    pub fn apply(&self) -> anyhow::Result<()> {
        let applied = match &self.after {
            Some(text) if self.has_hard_links() => self.overwrite(text),
            Some(text) => self.replace(text),
            None => self.ensure_unchanged().and_then(|()| Ok(fs::remove_file(&self.target)?)),
        };
        applied.with_context(|| format!("cannot write {}", self.target.display()))?;
        if let Some(own) = self.own_folder.as_ref().filter(|_| self.after.is_none()) {
            // Only an empty folder can be removed.
            let folders =
                self.path.ancestors().skip(1).take_while(|folder| folder.starts_with(own));
            folders.for_each(|folder| _ = fs::remove_dir(folder));
        }
        if let Some((originals, original)) = &self.note
            && let Err(error) = originals.set(&self.path, original.clone())
        {
            output::note(&format!("{error:#}"));
        }
        Ok(())
    }

    fn is_linked(&self) -> bool {
        self.target != self.path || self.has_hard_links()
    }

    fn has_hard_links(&self) -> bool {
        fs::metadata(&self.target).is_ok_and(|file| file.nlink() > 1)
    }

    /// Writes in place, since a new file would leave the other names with the old one. If that
    /// fails, as on a full disk, the old text goes back into the room that it had.
    fn overwrite(&self, text: &str) -> anyhow::Result<()> {
        let file = OpenOptions::new().write(true).open(&self.target)?;
        let write = |text: &str| {
            file.write_all_at(text.as_bytes(), 0)?;
            file.set_len(text.len() as u64)?;
            file.sync_all()
        };
        self.ensure_unchanged()?;
        Ok(write(text).inspect_err(|_| _ = write(self.before.as_deref().unwrap_or_default()))?)
    }

    fn replace(&self, text: &str) -> anyhow::Result<()> {
        let folder = self.target.parent().context("it is in no folder")?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = tempfile::Builder::new().prefix(".holdfast-").tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        if self.before.is_some() {
            let (old, new) = (fs::metadata(&self.target)?, draft.as_file().metadata()?);
            if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
                fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))
                    .context("its owner cannot be kept")?;
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        self.ensure_unchanged()?;
        draft.persist(&self.target).map_err(|failure| failure.error)?;
        Ok(())
    }

    /// Agents write their own settings while they run.
    fn ensure_unchanged(&self) -> anyhow::Result<()> {
        let same = read(&self.target)? == self.before;
        ensure!(same, "another program changed it meanwhile; run this again");
        Ok(())
    }
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> anyhow::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    bail!("its symlinks form a loop")
}

fn read(path: &Path) -> anyhow::Result<Option<String>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    String::from_utf8(fs::read(path)?).map(Some).context("it is not UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_another_program_wrote_meanwhile_is_not_lost() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings");
        for planned in ["ours", ""] {
            fs::write(&path, "old").unwrap();
            let change = Change::plan(path.clone(), |_| Ok(planned.into())).unwrap().unwrap();
            fs::write(&path, "theirs").unwrap();
            assert!(format!("{:#}", change.apply().unwrap_err()).contains("changed it meanwhile"));
            assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }
}
