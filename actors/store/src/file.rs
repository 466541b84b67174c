//! One redb file: opening it with a check, numbering its commits, and noticing other writers.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use holdfast_os::file::Fingerprint;
use redb::{ReadTransaction, ReadableDatabase, TableDefinition, WriteTransaction};

use crate::damage::{catching_damage, is_damage};
use crate::tables;

const REVISION: TableDefinition<(), (u64, u64)> = TableDefinition::new("revision");
/// redb's default is 1 GiB; the watcher keeps the records that it works with.
const CACHE_BYTES: usize = 1 << 20;

/// Which database a file holds, and how many commits it has had. Zero in a file that has none yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    pub database: u64,
    pub commits: u64,
}

impl Revision {
    pub fn read(transaction: &ReadTransaction) -> anyhow::Result<Revision> {
        let Some(table) = tables::open(transaction, REVISION)? else {
            return Ok(Revision::default());
        };
        let (database, commits) = table.get_owned(())?.map(|row| row.value()).unwrap_or_default();
        Ok(Revision { database, commits })
    }

    /// Whether a file at this revision has every commit of one at `other`.
    pub fn includes(self, other: Revision) -> bool {
        self.database == other.database && self.commits >= other.commits
    }
}

/// What is at a database's path.
pub enum Found {
    Sound(OpenFile),
    /// No file, or an empty one.
    Missing,
    Damaged,
}

pub struct OpenFile {
    database: redb::Database,
    path: PathBuf,
    /// The file as this process last left it.
    fingerprint: Option<Fingerprint>,
    pub revision: Revision,
}

impl OpenFile {
    /// Opens a file and verifies every page. An error, such as a full disk, says nothing of it.
    pub fn find(path: &Path) -> anyhow::Result<Found> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Missing),
            Ok(file) if !file.is_file() => return Ok(Found::Damaged),
            Ok(file) if file.len() == 0 => return Ok(Found::Missing),
            _ => {}
        }
        match OpenFile::create(path) {
            Ok(file) => Ok(Found::Sound(file)),
            Err(error) if is_damage(&error) => Ok(Found::Damaged),
            Err(error) => Err(error),
        }
    }

    /// Opens and verifies a file, or starts one if there is none.
    pub fn create(path: &Path) -> anyhow::Result<OpenFile> {
        catching_damage(|| {
            let database = builder().set_check_integrity_on_open(true).create(path)?;
            let transaction = database.begin_read()?;
            tables::version(&transaction)?;
            let revision = Revision::read(&transaction)?;
            let fingerprint = Fingerprint::of(path);
            Ok(OpenFile { database, path: path.to_owned(), fingerprint, revision })
        })
    }

    pub fn read<T>(
        &self,
        work: impl FnOnce(&ReadTransaction) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        catching_damage(|| work(&self.database.begin_read()?))
    }

    /// Does `work` in one transaction, and returns once it is on disk.
    pub fn write<T>(
        &mut self,
        work: impl FnOnce(&WriteTransaction) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let database = match self.revision.database {
            0 => fastrand::u64(1..),
            known => known,
        };
        let commits = self.revision.commits + 1;
        let done = catching_damage(|| {
            let transaction = self.database.begin_write()?;
            let done = work(&transaction)?;
            transaction.open_table(REVISION)?.insert((), (database, commits))?;
            transaction.commit()?;
            Ok(done)
        });
        self.fingerprint = Fingerprint::of(&self.path);
        done.inspect(|_| self.revision = Revision { database, commits })
    }

    /// Whether another program has changed, replaced or deleted the file.
    pub fn was_changed(&self) -> bool {
        Fingerprint::of(&self.path) != self.fingerprint
    }

    pub fn close(self) {
        // redb writes as it closes, which must not go into what another program has put there.
        if self.was_changed() && self.path.is_file() {
            let _ = copy(&self.path, &self.path);
        }
        let _ = catching_damage(|| Ok(self.database.close()?));
    }
}

pub fn builder() -> redb::Builder {
    let mut builder = redb::Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// Puts a new file with the contents of `from` at `to`, whole or not at all. A database may be
/// open meanwhile, provided that no transaction is writing to it.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let draft = to.with_extension("new");
    let copied = fs::copy(from, &draft)
        .and_then(|_| File::open(&draft)?.sync_all())
        .and_then(|()| fs::rename(&draft, to));
    copied.inspect_err(|_| _ = fs::remove_file(&draft))
}
