//! Replacing a file whole, and telling whether one has changed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

/// Enough of a file's metadata to show that it was written to or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    inode: (u64, u64),
    length: u64,
    /// Unlike the time of modification, no program can set this back.
    changed: (i64, i64),
}

impl Fingerprint {
    /// The fingerprint of the file that `path` leads to, if there is one.
    pub fn of(path: &Path) -> Option<Fingerprint> {
        let file = fs::metadata(path).ok()?;
        let (inode, changed) = ((file.dev(), file.ino()), (file.ctime(), file.ctime_nsec()));
        Some(Fingerprint { inode, length: file.len(), changed })
    }
}

/// When a file, or a symbolic link itself, was made. `Metadata::created` always fails with musl.
#[cfg(target_os = "linux")]
pub fn birth_time(path: &Path) -> io::Result<SystemTime> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let file = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME)?;
    let is_known = StatxFlags::from_bits_retain(file.stx_mask).contains(StatxFlags::BTIME);
    let seconds = u64::try_from(file.stx_btime.tv_sec).ok().filter(|_| is_known);
    let seconds = seconds.ok_or(io::ErrorKind::Unsupported)?;
    Ok(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, file.stx_btime.tv_nsec))
}

/// When a file, or a symbolic link itself, was made.
#[cfg(not(target_os = "linux"))]
#[allow(clippy::disallowed_methods)]
pub fn birth_time(path: &Path) -> io::Result<SystemTime> {
    path.symlink_metadata()?.created()
}

/// Replaces a file so that a kill leaves the old one or the new, and never a part.
/// Nothing is synced, so it is no guard against a power cut. A file has one writer at a time.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, contents)?;
    fs::rename(draft, path)
}

/// The same, but it returns only once the new file would outlast a power cut.
pub fn replace_durably(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(contents.as_ref())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// Turns the first `length` bytes of a file that another program is writing into zeros that take no
/// room. Only Linux can.
pub fn discard_start(file: &File, length: u64) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::FallocateFlags as Flags;
        let _ = rustix::fs::fallocate(file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, 0, length);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, length);
}

/// Moves to `offset`, or past whatever has been discarded there, and gives the new position.
pub fn seek_data(file: &File, offset: u64) -> u64 {
    use rustix::fs::{SeekFrom, seek};
    let moved = seek(file, SeekFrom::Data(offset)).or_else(|_| seek(file, SeekFrom::Start(offset)));
    moved.unwrap_or(offset)
}
