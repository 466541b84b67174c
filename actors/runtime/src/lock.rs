//! One process per role. The lock also names its holder, which is how a live role is adopted.
//!
//! These are POSIX record locks: a child does not inherit them, and asking who holds one does not
//! take it. A process must not ask about its own, since closing the file would release it.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use holdfast_protocol::{Home, Role};
use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Flock, FlockType};

use crate::os::ProcessId;

/// Proof of being the only process in a role.
#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

fn path(home: &Home, role: Role) -> PathBuf {
    home.lock_folder().join(format!("{role}.lock"))
}

impl Lock {
    /// Takes the lock, unless another process has it.
    pub fn take(home: &Home, role: Role) -> io::Result<Option<Lock>> {
        let path = path(home, role);
        let file =
            OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(&path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Lock { file, path })),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether the locked file is still the one at its path.
    pub fn is_in_place(&self) -> bool {
        is_at(&self.file, &self.path)
    }
}

/// The process that has a role's lock.
pub fn holder(home: &Home, role: Role) -> Option<ProcessId> {
    let file = File::open(path(home, role)).ok()?;
    let lock = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()??;
    ProcessId::of(lock.pid?.as_raw_nonzero().get() as u32)
}

/// Whether `path` still leads to the open `file`. A failure to look counts as yes.
pub(crate) fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        (_, Err(error)) => error.kind() != io::ErrorKind::NotFound,
        (Err(_), Ok(_)) => true,
    }
}
