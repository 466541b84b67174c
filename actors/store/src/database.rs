//! The database and its backup: a second file that gets every write, and so is as recent.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use holdfast_protocol::crash;
use redb::{ReadTransaction, WriteTransaction};

use crate::damage::is_damage;
use crate::file::{Found, OpenFile, Revision};
use crate::recovery::{Loss, Paths};
use crate::{file, recovery, tables};

/// How soon a backup that could not be written is made again. Each try reads the whole database.
const BACKUP_RETRY: Duration = Duration::from_secs(10);

/// The database, opened when it is needed and again after any error or outside change.
pub struct Database {
    paths: Paths,
    main: Option<OpenFile>,
    backup: Option<OpenFile>,
    backup_tried: Option<Instant>,
    /// The last revision that this process saw, which shows a loss even if the backup went too.
    revision: Option<Revision>,
    file_id: u64,
}

impl Database {
    pub fn in_folder(state: &Path) -> Database {
        Database {
            paths: Paths::in_folder(state),
            main: None,
            backup: None,
            backup_tried: None,
            revision: None,
            file_id: fastrand::u64(..),
        }
    }

    /// A number that changes whenever the file may have lost what was written to it.
    pub fn file_id(&self) -> u64 {
        self.file_id
    }

    /// What the user should know about how this database came to be.
    pub fn notice(&self) -> Option<String> {
        self.paths.notice()
    }

    pub fn read<T>(
        &mut self,
        work: impl Fn(&ReadTransaction) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.with(|main| main.read(&work))
    }

    /// Does `work` in one transaction on each file, and returns once it is on disk. A failure of
    /// the backup alone fails nothing.
    pub fn write(
        &mut self,
        work: impl Fn(&WriteTransaction) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.with(|main| {
            main.write(|transaction| {
                work(transaction).inspect(|()| crash::point("store-before-commit"))
            })
        })?;
        if let Some(Err(error)) = self.backup.as_mut().map(|backup| backup.write(&work)) {
            tracing::warn!("cannot write {}: {error:#}", self.paths.backup.display());
            self.backup.take().into_iter().for_each(OpenFile::close);
        }
        crash::point("store-before-ack");
        Ok(())
    }

    /// Copies the records to a new file, which replaces both the database and its backup, and then
    /// deletes the older copies.
    pub fn purge(&mut self) -> anyhow::Result<()> {
        let draft = self.paths.database.with_extension("purged");
        let copied = self.with(|main| {
            let _ = fs::remove_file(&draft);
            let mut copy = OpenFile::create(&draft)?;
            copy.revision = main.revision;
            main.read(|from| copy.write(|into| tables::salvage(from, into)))?;
            copy.close();
            Ok(())
        });
        self.close();
        crash::point("forget-database-copied");
        let replaced = copied.and_then(|()| Ok(fs::rename(&draft, &self.paths.database)?));
        replaced.inspect_err(|_| _ = fs::remove_file(&draft))?;
        crash::point("forget-database-replaced");
        self.backup_tried = None;
        self.with(|_| Ok(()))?;
        crash::point("forget-backup-replaced");
        // An old backup that could not be replaced has what was deleted, and stays until it can be.
        anyhow::ensure!(
            self.backup.is_some() || !self.paths.backup.is_file(),
            "{} cannot be written anew",
            self.paths.backup.display()
        );
        self.paths.delete_old_copies()
    }

    pub fn close(&mut self) {
        [self.main.take(), self.backup.take()].into_iter().flatten().for_each(OpenFile::close);
    }

    fn with<T>(&mut self, work: impl Fn(&mut OpenFile) -> anyhow::Result<T>) -> anyhow::Result<T> {
        if [&self.main, &self.backup].into_iter().flatten().any(OpenFile::was_changed) {
            self.backup_tried = None;
            self.close();
        } else if self.backup.is_none() && self.is_backup_due() {
            self.close();
        }
        let mut outcome = self.attempt(&work);
        if outcome.as_ref().is_err_and(is_damage) {
            outcome = self.attempt(&work);
        }
        outcome.with_context(|| self.paths.database.display().to_string())
    }

    /// After a failed write redb accepts no other, so the files stay open only on success.
    fn attempt<T>(
        &mut self,
        work: impl Fn(&mut OpenFile) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut main = self.main.take().map_or_else(|| self.open(), Ok)?;
        let done = work(&mut main);
        self.revision = Some(main.revision);
        self.main = Some(main);
        done.inspect_err(|_| self.close())
    }

    /// Opens the database, recovering it if need be, and then copies it to the backup.
    fn open(&mut self) -> anyhow::Result<OpenFile> {
        let found = OpenFile::find(&self.paths.database)?;
        let has_backup_file = self.paths.backup.exists();
        let backup = match OpenFile::find(&self.paths.backup) {
            Ok(Found::Sound(backup)) => {
                let revision = backup.revision;
                backup.close();
                Some(revision)
            }
            // The backup may be all that is left, so it is not given up over a passing error.
            Err(error) if !matches!(found, Found::Sound(_)) => return Err(error),
            _ => None,
        };
        let expected = backup.or(self.revision);
        let mut main = match found {
            Found::Sound(main) if expected.is_none_or(|known| main.revision.includes(known)) => {
                main
            }
            Found::Sound(other) => {
                other.close();
                self.recover(Loss::Replaced, backup)?
            }
            Found::Missing if expected.is_none() && !has_backup_file => {
                OpenFile::create(&self.paths.database)?
            }
            Found::Missing => self.recover(Loss::Missing, backup)?,
            Found::Damaged => self.recover(Loss::Damaged, backup)?,
        };
        let version = main.read(tables::version)?;
        if version == Some(1) {
            file::copy(&self.paths.database, &self.paths.first_format_copy)
                .context("cannot keep a copy before migrating it")?;
        }
        if version != Some(tables::FORMAT_VERSION) {
            main.write(tables::migrate)?;
        }
        if self.is_backup_due() {
            self.backup_tried = Some(Instant::now());
            match self.make_backup() {
                Ok(backup) => self.backup = Some(backup),
                Err(error) => tracing::warn!("cannot back the database up: {error:#}"),
            }
        }
        Ok(main)
    }

    fn recover(&mut self, loss: Loss, backup: Option<Revision>) -> anyhow::Result<OpenFile> {
        (self.file_id, self.backup_tried) = (fastrand::u64(..), None);
        // An older backup is restored to a lower revision, which is then no further loss.
        self.revision = None;
        recovery::recover(&self.paths, loss, backup)
    }

    fn is_backup_due(&self) -> bool {
        self.backup_tried.is_none_or(|tried| tried.elapsed() > BACKUP_RETRY)
    }

    fn make_backup(&self) -> anyhow::Result<OpenFile> {
        // Not the folders above: a deleted state folder means that the service should stop.
        let _ = self.paths.backup.parent().map(fs::create_dir);
        file::copy(&self.paths.database, &self.paths.backup)?;
        OpenFile::create(&self.paths.backup)
    }
}

#[cfg(test)]
mod tests;
