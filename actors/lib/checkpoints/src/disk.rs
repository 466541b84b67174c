//! Reading and writing a checkout's files, through no symbolic link.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use holdfast_git::tree::MAX_FILE_BYTES;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::state::{File, Id};

const FOLDER_FLAGS: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
/// A file is written under this name, and then renamed.
const DRAFT: &[u8] = b".holdfast-undo";
const SECOND_NS: i64 = 1_000_000_000;
/// A second write this soon after a first may leave the file's times as they were.
const CLOCK_STEP_NS: i64 = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: FileType,
    pub permissions: u32,
    pub size: u64,
    /// When it last changed, in nanoseconds since 1970. No program can set this back.
    pub changed_ns: i64,
    /// Differs after any write. It is never 0.
    pub stamp: u64,
}

impl Stat {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn of(stat: fs::Stat) -> Stat {
        let time = |seconds: i64, rest: i64| seconds.wrapping_mul(SECOND_NS).wrapping_add(rest);
        let changed_ns = time(stat.st_ctime as i64, stat.st_ctime_nsec as i64);
        let written_ns = time(stat.st_mtime as i64, stat.st_mtime_nsec as i64);
        let parts = [changed_ns as u64, written_ns as u64, stat.st_ino as u64, stat.st_size as u64];
        // Stamps are stored, so the hash must be the same in every build.
        let mix =
            |hash: u64, part: u64| (hash.rotate_left(23) ^ part).wrapping_mul(0x9e3779b97f4a7c15);
        Stat {
            kind: FileType::from_raw_mode(stat.st_mode as _),
            permissions: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            changed_ns,
            stamp: parts.into_iter().fold(stat.st_mode as u64, mix).max(1),
        }
    }

    pub fn at(path: &Path) -> Option<Stat> {
        fs::stat(path).ok().map(Stat::of)
    }

    pub fn is_file_or_link(self) -> bool {
        matches!(self.kind, FileType::RegularFile | FileType::Symlink)
    }

    /// The stamp, if any write after `read_ns` is sure to change it.
    pub fn lasting_stamp(self, read_ns: i64) -> Option<u64> {
        // A file system with no fractions of a second may count in steps of two.
        let step = if self.changed_ns % SECOND_NS == 0 { 2 * SECOND_NS } else { CLOCK_STEP_NS };
        (self.changed_ns + step < read_ns).then_some(self.stamp)
    }
}

pub fn now_ns() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as i64)
}

fn mode(permissions: u32) -> Mode {
    Mode::from_raw_mode(permissions as _)
}

/// The files of one checkout.
pub struct Disk {
    root: OwnedFd,
    /// The folder that was used last. Paths mostly come in order.
    last: Option<(Vec<u8>, OwnedFd)>,
}

impl Disk {
    pub fn open(root: &Path) -> io::Result<Disk> {
        Ok(Disk { root: fs::open(root, FOLDER_FLAGS, Mode::empty())?, last: None })
    }

    /// The folder that a path is in, and its last part.
    fn place<'a>(&mut self, path: &'a [u8]) -> Result<(BorrowedFd<'_>, &'a [u8]), Errno> {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let is_odd = |part: &[u8]| matches!(part, b"" | b"." | b".." | b".git");
        if path.split(|byte| *byte == b'/').any(is_odd) {
            return Err(Errno::NOENT);
        }
        let Some(slash) = path.iter().rposition(|byte| *byte == b'/') else {
            return Ok((self.root.as_fd(), path));
        };
        let folder = &path[..slash];
        let opened = match self.last.take().filter(|(last, _)| last == folder) {
            Some(last) => last,
            None => {
                let mut opened = None::<OwnedFd>;
                for part in folder.split(|byte| *byte == b'/') {
                    let above = opened.as_ref().unwrap_or(&self.root);
                    opened = Some(fs::openat(above, part, FOLDER_FLAGS, Mode::empty())?);
                }
                (folder.to_vec(), opened.ok_or(Errno::NOENT)?)
            }
        };
        Ok((self.last.insert(opened).1.as_fd(), &path[slash + 1..]))
    }

    /// Gives `None` if nothing is there, or if a link or a file is in the place of a folder above.
    pub fn stat(&mut self, path: &[u8]) -> io::Result<Option<Stat>> {
        let found = self.place(path);
        match found.and_then(|(folder, name)| fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) {
            Ok(stat) => Ok(Some(Stat::of(stat))),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// A file's bytes or a link's target, and what a checkpoint calls them.
    pub fn read(&mut self, path: &[u8], is_sha256: bool) -> io::Result<(File, Vec<u8>)> {
        let (folder, name) = self.place(path)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match fs::openat(folder, name, flags, Mode::empty()) {
            Err(Errno::LOOP) => {
                let target = fs::readlinkat(folder, name, Vec::new())?.into_bytes();
                return Ok((File::Link(Id::of_blob(&target, is_sha256)), target));
            }
            opened => std::fs::File::from(opened?),
        };
        let stat = Stat::of(fs::fstat(&file)?);
        if stat.kind != FileType::RegularFile {
            return Err(io::Error::other("it is not a file"));
        }
        let mut content = Vec::with_capacity(stat.size.min(MAX_FILE_BYTES) as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content)?;
        if content.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it has over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok((File::Regular(stat.permissions, Id::of_blob(&content, is_sha256)), content))
    }

    /// Replaces whatever file or link is there, in one step.
    pub fn write(&mut self, path: &[u8], file: File, content: &[u8]) -> io::Result<()> {
        self.remove_draft(path);
        let (folder, name) = self.place(path)?;
        let written = match file {
            File::Regular(permissions, _) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let mut draft = std::fs::File::from(fs::openat(folder, DRAFT, flags, mode(0o600))?);
                (draft.write_all(content))
                    .and_then(|()| Ok(fs::fchmod(&draft, mode(permissions))?))
                    .and_then(|()| draft.sync_all())
            }
            _ => fs::symlinkat(content, folder, DRAFT).map_err(io::Error::from),
        };
        holdfast_protocol::crash::point("undo-drafted");
        let renamed = written.and_then(|()| Ok(fs::renameat(folder, DRAFT, folder, name)?));
        renamed.inspect_err(|_| self.remove_draft(path))
    }

    /// Removes what a write of this path has left, if that was cut off.
    pub fn remove_draft(&mut self, path: &[u8]) {
        let _ = self.place(path).and_then(|(at, _)| fs::unlinkat(at, DRAFT, AtFlags::empty()));
    }

    pub fn remove(&mut self, path: &[u8]) -> io::Result<()> {
        let (folder, name) = self.place(path)?;
        Ok(fs::unlinkat(folder, name, AtFlags::empty())?)
    }

    /// Removes a folder if it is empty.
    pub fn remove_folder(&mut self, path: &[u8]) {
        let _ = self.place(path).and_then(|(at, name)| fs::unlinkat(at, name, AtFlags::REMOVEDIR));
    }

    pub fn make_folder(&mut self, path: &[u8], permissions: u32) -> io::Result<()> {
        let (folder, name) = self.place(path)?;
        fs::mkdirat(folder, name, mode(0o700))?;
        self.set_folder_permissions(path, permissions)
    }

    pub fn set_folder_permissions(&mut self, path: &[u8], permissions: u32) -> io::Result<()> {
        let (above, name) = self.place(path)?;
        let folder = fs::openat(above, name, FOLDER_FLAGS, Mode::empty())?;
        Ok(fs::fchmod(folder, mode(permissions))?)
    }
}
