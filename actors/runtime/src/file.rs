//! Replacing a file so that a kill leaves the old one or the new, and never a part.

use std::path::Path;
use std::{fs, io};

/// Nothing is synced, so it is no guard against a power cut. A file has one writer at a time.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, contents)?;
    fs::rename(draft, path)
}
