//! Replacing a database that was damaged, deleted or swapped, and telling the user.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use redb::ReadableDatabase;

use crate::damage::catching_damage;
use crate::file::{OpenFile, Revision};
use crate::{file, tables};

/// How long the board shows a recovery: long enough to be seen after a weekend.
const NOTICE_LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);

/// The files of one database.
pub struct Paths {
    pub database: PathBuf,
    pub backup: PathBuf,
    /// The database as it was before its migration from format 1, which an older build can open.
    pub first_format_copy: PathBuf,
    /// Describes the last recovery. It is a file, so that no restart hides the loss.
    notice: PathBuf,
}

/// What happened to the database's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Missing,
    Damaged,
    /// It is sound, but is an older copy or another database.
    Replaced,
}

impl Paths {
    pub fn in_folder(state: &Path) -> Paths {
        Paths {
            database: state.join("store.redb"),
            backup: state.join("backup/store.redb"),
            first_format_copy: state.join("store.format-1.redb"),
            notice: state.join("store-recovery.txt"),
        }
    }

    /// What the user should know of a recent recovery.
    pub fn notice(&self) -> Option<String> {
        let age = fs::metadata(&self.notice).ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let text = fs::read_to_string(&self.notice).ok().filter(|_| age < NOTICE_LIFETIME)?;
        let text = if text.is_empty() { "the database was lost, and replaced" } else { &text };
        Some(format!("{}. Delete {} to dismiss this", text.trim(), self.notice.display()))
    }

    /// Deletes the copies that a migration, a recovery or a crash has left, none of which is read again.
    pub fn delete_old_copies(&self) -> anyhow::Result<()> {
        const DRAFTS: [&str; 3] = ["store.new", "store.format-1.new", "store.redb.salvage"];
        let is_copy = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            *path == self.first_format_copy
                || DRAFTS.contains(&&*name)
                || name.starts_with("store.redb.corrupt-")
        };
        let folders = [&self.database, &self.backup].into_iter().filter_map(|file| file.parent());
        for folder in folders.filter(|folder| folder.is_dir()) {
            let delete = || {
                let paths = fs::read_dir(folder)?.flatten().map(|file| file.path());
                paths
                    .filter(|path| is_copy(path) && path.is_file())
                    .try_for_each(fs::remove_file)?;
                // This also makes the new database's and backup's names outlast a power cut.
                fs::File::open(folder)?.sync_all()
            };
            delete()
                .with_context(|| format!("cannot delete old copies in {}", folder.display()))?;
        }
        Ok(())
    }

    /// On a full disk the file is left empty, which [`Paths::notice`] still reports.
    fn tell(&self, text: &str) {
        tracing::error!("{text}");
        if let Err(error) = fs::write(&self.notice, text) {
            tracing::warn!("cannot write {}: {error}", self.notice.display());
        }
    }
}

/// Makes a new database from the backup, if there is a sound one at the revision `backup`, and
/// from whatever else the old files still hold. Neither file may be open.
pub fn recover(paths: &Paths, loss: Loss, backup: Option<Revision>) -> anyhow::Result<OpenFile> {
    let mut story = String::from(match loss {
        Loss::Missing => "the database was deleted or emptied",
        Loss::Damaged => "the database was corrupt",
        Loss::Replaced => "the database was replaced by an older or a different one",
    });
    let mut remains = Vec::new();
    if loss != Loss::Missing {
        let aside = set_aside(&paths.database)?;
        story += &format!(" (that file is now {})", aside.display());
        remains.push(aside);
    }
    // The user is told first, in case this process dies in what follows.
    paths.tell(&format!("{story}, and records may be missing"));
    if backup.is_some() {
        file::copy(&paths.backup, &paths.database).context("cannot restore the backup")?;
    } else if paths.backup.exists() {
        remains.push(set_aside(&paths.backup)?);
    }
    let mut database = OpenFile::create(&paths.database)?;
    database.write(tables::migrate)?;
    let salvaged: u64 = remains.iter().map(|old| salvage(old, &mut database, backup)).sum();
    paths.tell(&match (backup, salvaged) {
        (Some(_), 0) => format!("{story}, and has been restored from its backup"),
        (Some(_), _) => format!(
            "{story}, and has been restored from its backup, with {salvaged} more entries from \
             that file"
        ),
        (None, _) => format!(
            "{story}, and had no usable backup. {salvaged} entries could still be read, and what \
             the service had in memory is saved again; other records are lost"
        ),
    });
    Ok(database)
}

fn set_aside(path: &Path) -> anyhow::Result<PathBuf> {
    let stamp = jiff::Timestamp::now().as_microsecond();
    let aside = path.with_extension(format!("redb.corrupt-{stamp}"));
    fs::rename(path, &aside)
        .with_context(|| format!("{} is corrupt and cannot be moved", path.display()))?;
    Ok(aside)
}

/// Adds the rows that can be read from `old`, and counts them.
fn salvage(old: &Path, database: &mut OpenFile, backup: Option<Revision>) -> u64 {
    // Opening a file can write to it, so a copy is opened.
    let scratch = old.with_extension("salvage");
    let salvaged = catching_damage(|| {
        anyhow::ensure!(old.is_file(), "it is not a file");
        fs::copy(old, &scratch)?;
        // Opening for reading looks at the fewest pages, but refuses a file that was left open.
        let source: Box<dyn ReadableDatabase> = match file::builder().open_read_only(&scratch) {
            Ok(source) => Box::new(source),
            Err(_) => Box::new(file::builder().open(&scratch)?),
        };
        let from = source.begin_read()?;
        // A row that a later backup lacks was deleted on purpose, and must not come back.
        if let Some(backup) = backup
            && backup.includes(Revision::read(&from)?)
        {
            return Ok(0);
        }
        let rows = database.write(|into| tables::salvage(&from, into))?;
        let _ = catching_damage(|| {
            drop((from, source));
            Ok(())
        });
        Ok(rows)
    });
    let _ = fs::remove_file(scratch);
    salvaged.unwrap_or_else(|error| {
        tracing::warn!("nothing can be read from {}: {error:#}", old.display());
        0
    })
}
