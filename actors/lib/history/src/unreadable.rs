//! Telling whether a transcript, or a folder of them, can be read.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use holdfast_os::small_file;
use holdfast_protocol::history::Unreadable;
use holdfast_protocol::{Failure, text};

/// How far into a file a line of JSON is looked for.
const MAX_CHECKED_BYTES: u64 = 1 << 20;
/// The most paths in one report.
const MAX_REPORTED: usize = 100;

/// Fails for a file that cannot be opened, and for one that holds something other than lines of JSON.
pub fn check_file(path: &Path) -> io::Result<()> {
    let mut has_text = false;
    for line in BufReader::new(small_file::open(path)?.take(MAX_CHECKED_BYTES)).split(b'\n') {
        let bytes = line?;
        let line = text::decode(&bytes);
        let line = line.trim_ascii();
        let is_object =
            line.starts_with("{\"") || line.starts_with('{') && line.ends_with('}') || line == "{";
        // JSON in UTF-8 has no zero bytes. UTF-16 has, and cannot be read line by line.
        if is_object && !bytes.contains(&0) {
            return Ok(());
        }
        has_text |= !line.is_empty();
    }
    if has_text { Err(io::Error::other("no line of it is JSON")) } else { Ok(()) }
}

/// The same, with a failure that names the file.
pub fn require_readable(path: &Path) -> Result<(), Failure> {
    check_file(path).map_err(|error| Failure::failed(describe(path, &error)))
}

/// The paths that a scan or a count has failed on.
#[derive(Default)]
pub struct FailedPaths {
    pub files: BTreeSet<PathBuf>,
    pub folders: BTreeSet<PathBuf>,
}

impl FailedPaths {
    /// Tries each path again, forgets those that are mended or deleted, and describes the others.
    pub fn recheck(&mut self) -> Vec<Unreadable> {
        let mut report = Vec::new();
        let mut still_fails = |path: &Path, result: io::Result<()>| {
            let Err(error) = result else { return false };
            if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
                return false;
            }
            if report.len() < MAX_REPORTED {
                report.push(describe(path, &error));
            }
            true
        };
        self.folders.retain(|path| still_fails(path, path.read_dir().map(drop)));
        self.files.retain(|path| still_fails(path, check_file(path)));
        report
    }
}

fn describe(path: &Path, error: &io::Error) -> Unreadable {
    Unreadable { path: text::line(&path.to_string_lossy(), usize::MAX), reason: error.to_string() }
}
