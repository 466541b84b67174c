//! Opening files that others write, which may be anything at all.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use holdfast_protocol::text;
use rustix::fs::{Mode, OFlags};

/// Registry entries, tasks and git's pointers are all far smaller.
const MAX_BYTES: u64 = 256 << 10;

/// Opens a regular file. A pipe in its place would otherwise block the watcher.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a file")) }
}

/// The start of a file as text, whatever its bytes.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(2048);
    open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes).into_owned())
}

/// At most this many bytes from the end of a file, as text.
pub fn read_end(path: &Path, most: u64) -> io::Result<String> {
    let (mut file, mut bytes) = (open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
