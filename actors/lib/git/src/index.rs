//! A private copy of a checkout's index, and the files on disk that may differ from it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use holdfast_os::small_file;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;

use crate::command::{Git, items, with_pathspecs};
use crate::private::PrivateGit;

pub const SUBMODULE_MODE: &str = "160000";

pub struct Index {
    pub path: PathBuf,
    /// The private git, working on this copy.
    pub git: Git,
    root: PathBuf,
}

/// What the index has for a path.
pub struct Entry {
    pub mode: String,
    pub id: String,
    pub is_unmerged: bool,
    /// The times, inode and size that the file had when it matched the entry, by git's names.
    recorded: BTreeMap<String, String>,
}

/// What is at a path now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDisk {
    /// Nothing that git could store.
    Nothing,
    Repository,
    Link,
    Unreadable,
    File {
        size: u64,
        is_executable: bool,
        /// Whether it has not been written to since it matched its entry.
        is_untouched: bool,
    },
}

/// A path that is untracked, is unmerged, or does not match its entry when no filter is run.
pub struct Candidate {
    pub path: Vec<u8>,
    pub entry: Option<Box<Entry>>,
    pub on_disk: OnDisk,
}

impl Index {
    /// Copies the checkout's index, over any earlier copy in the same private folder.
    pub async fn copy(private: &PrivateGit) -> Result<Index, Failure> {
        let path = private.path().join("index-copy");
        let (own, copy) = (private.layout.own.clone(), path.clone());
        blocking(move || copy_index(&own, &copy))
            .await
            .map_err(|error| Failure::failed(format!("cannot copy git's index: {error}")))?;
        let git = private.git.clone().with("GIT_INDEX_FILE", &path);
        Ok(Index { path, git, root: private.layout.root.clone() })
    }

    /// The candidates that the pathspecs match: tracked ones first, and then in order of path.
    pub async fn candidates(
        &self,
        with_untracked: bool,
        pathspecs: &[OsString],
    ) -> Result<Vec<Candidate>, Failure> {
        let mut args = vec!["ls-files", "-z", "-v", "--debug", "--modified", "--unmerged"];
        if with_untracked {
            args.extend(["--others", "--exclude-standard"]);
        }
        let args = with_pathspecs(&args, pathspecs);
        let (printed, root) = (self.git.bytes(&args, &[]).await?, self.root.clone());
        Ok(blocking(move || {
            let mut candidates = parse_listing(&printed);
            candidates
                .sort_by(|a, b| (a.entry.is_none(), &a.path).cmp(&(b.entry.is_none(), &b.path)));
            candidates.dedup_by(|a, b| a.path == b.path);
            for candidate in &mut candidates {
                candidate.on_disk = inspect_path(&root, candidate);
            }
            candidates
        })
        .await)
    }

    /// The paths of the submodules.
    pub async fn submodules(&self) -> Result<Vec<PathBuf>, Failure> {
        let printed = self.git.bytes(&["ls-files", "-z", "--stage"], &[]).await?;
        Ok(blocking(move || {
            let lines = items(&printed).filter(|line| line.starts_with(SUBMODULE_MODE.as_bytes()));
            lines.filter_map(|line| Some(OsStr::from_bytes(split_entry(line)?.1).into())).collect()
        })
        .await)
    }
}

/// A line for `git update-index -z --index-info`. The mode `0` removes the path.
pub fn entry_line(mode: &str, id: &str, path: &[u8]) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat()
}

/// Splits a line of `git ls-files --stage` into its fields and its path.
pub fn split_entry(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    Some((&line[..tab], &line[tab + 1..]))
}

fn copy_index(own: &Path, copy: &Path) -> io::Result<()> {
    let _ = fs::remove_file(copy);
    let mut original = match small_file::open(&own.join("index")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut file = File::create(copy)?;
    io::copy(&mut original, &mut file)?;
    // git distrusts entries that are as new as the index, so the copy must have its age.
    file.set_modified(original.metadata()?.modified()?)?;
    // A split index has most of its entries in a second file.
    for entry in fs::read_dir(own)?.flatten() {
        if entry.file_name().as_bytes().starts_with(b"sharedindex.") {
            let _ =
                std::os::unix::fs::symlink(entry.path(), copy.with_file_name(entry.file_name()));
        }
    }
    Ok(())
}

/// Each item is `? PATH` or `TAG MODE ID STAGE\tPATH`. After the second kind, `--debug` adds
/// indented lines of `NAME: VALUE`, which therefore come at the start of the next item.
fn parse_listing(printed: &[u8]) -> Vec<Candidate> {
    let mut listed: Vec<(u8, Candidate)> = Vec::new();
    for mut item in items(printed) {
        while let Some(end) =
            item.starts_with(b" ").then(|| item.iter().position(|byte| *byte == b'\n')).flatten()
        {
            let line = String::from_utf8_lossy(&item[..end]);
            let fields = line.trim().split('\t').filter_map(|field| field.split_once(": "));
            if let Some(entry) = listed.last_mut().and_then(|(_, last)| last.entry.as_mut()) {
                entry.recorded.extend(fields.map(|(name, value)| (name.into(), value.into())));
            }
            item = &item[end + 1..];
        }
        let [tag, b' ', rest @ ..] = item else { continue };
        let (entry, path) = match split_entry(rest).filter(|_| *tag != b'?') {
            None => (None, rest),
            Some((fields, path)) => {
                let fields = String::from_utf8_lossy(fields);
                let mut fields = fields.split(' ').map(str::to_owned);
                let mut next = || fields.next().unwrap_or_default();
                let (mode, id, is_unmerged) = (next(), next(), next() != "0");
                (Some(Box::new(Entry { mode, id, is_unmerged, recorded: BTreeMap::new() })), path)
            }
        };
        listed.push((*tag, Candidate { path: path.to_vec(), entry, on_disk: OnDisk::Nothing }));
    }
    // A tag in lower case marks a file that git was told to assume unchanged.
    listed.into_iter().filter(|(tag, _)| !tag.is_ascii_lowercase()).map(|(_, one)| one).collect()
}

fn inspect_path(root: &Path, candidate: &Candidate) -> OnDisk {
    let path = root.join(OsStr::from_bytes(&candidate.path));
    let entry = candidate.entry.as_deref();
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
    // git does not follow a link that has taken the place of a tracked file's folder.
    if entry.is_some() && folders.any(Path::is_symlink) {
        return OnDisk::Nothing;
    }
    let file = match path.symlink_metadata() {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return OnDisk::Unreadable,
        Err(_) => return OnDisk::Nothing,
    };
    if file.is_symlink() {
        OnDisk::Link
    } else if file.is_dir() && entry.is_none_or(|entry| entry.mode == SUBMODULE_MODE) {
        OnDisk::Repository
    } else if !file.is_file() {
        OnDisk::Nothing
    } else if file.mode() & 0o444 != 0o444 && small_file::open(&path).is_err() {
        OnDisk::Unreadable
    } else {
        OnDisk::File {
            size: file.len(),
            is_executable: file.mode() & 0o100 != 0,
            is_untouched: entry.is_some_and(|entry| entry.describes(&file)),
        }
    }
}

impl Entry {
    /// git compares whole seconds, and so reads a file again if the index was written in the same
    /// second. The index has the nanoseconds too, which settle it without reading the file.
    fn describes(&self, file: &Metadata) -> bool {
        // The index keeps the low 32 bits of each number.
        let now = [
            ("ctime", format!("{}:{}", file.ctime() as u32, file.ctime_nsec())),
            ("mtime", format!("{}:{}", file.mtime() as u32, file.mtime_nsec())),
            ("ino", (file.ino() as u32).to_string()),
            ("size", (file.len() as u32).to_string()),
        ];
        now.iter().all(|(name, value)| self.recorded.get(*name) == Some(value))
    }

    /// Whether a file of this size may have the entry's content. git records 0 when it is unsure.
    pub fn may_have_size(&self, size: u64) -> bool {
        self.recorded.get("size").is_some_and(|own| own == "0" || *own == (size as u32).to_string())
    }
}
