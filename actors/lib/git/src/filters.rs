//! What git would store for a file that has a filter, worked out without running that filter.
//!
//! A file that has not been written to since git last stored it is unchanged, whatever its filter.
//! The pointer of a Git LFS file is made here. Any other file is compared as it is on disk.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::Write;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use holdfast_os::small_file;
use holdfast_protocol::Failure;
use holdfast_runtime::task::blocking;
use ring::digest;

use crate::command::path_list;
use crate::index::{Candidate, Index, OnDisk};
use crate::private::PrivateGit;

const POINTER_START: &str = "version https://git-lfs.github.com/spec/v1\n";
/// The LFS specification keeps a pointer under this size.
const MAX_POINTER_BYTES: u64 = 1024;

/// What becomes of a file that is not simply compared as it is on disk.
pub enum Filtered {
    Unchanged,
    /// git would store this blob, with this mode.
    Stored {
        mode: String,
        id: String,
    },
    /// It is not to be read: it is large, or is a secret that git would encrypt.
    Unread,
}

/// The outcome for each candidate that has one, by path. A Git LFS file is hashed only if it may
/// be unchanged, or if `may_read` allows its size.
pub async fn apply(
    private: &PrivateGit,
    index: &Index,
    candidates: &[Candidate],
    mut may_read: impl FnMut(u64) -> bool,
) -> Result<HashMap<Vec<u8>, Filtered>, Failure> {
    let (defined, mut outcomes) = (private.config.clean_filters(), HashMap::new());
    let files: Vec<_> =
        candidates.iter().filter(|one| matches!(one.on_disk, OnDisk::File { .. })).collect();
    if defined.is_empty() || files.is_empty() {
        return Ok(outcomes);
    }
    let paths = path_list(files.iter().map(|file| &*file.path));
    let printed = index.git.bytes(&["check-attr", "-z", "--stdin", "filter"], &paths).await?;
    // git prints each path, the attribute's name, and its value.
    let names: Vec<Vec<u8>> = blocking(move || {
        printed.split(|byte| *byte == 0).skip(2).step_by(3).map(<[u8]>::to_vec).collect()
    })
    .await;

    let mut in_lfs = Vec::new();
    for (file, name) in files.into_iter().zip(names) {
        let OnDisk::File { size, is_executable, is_untouched } = file.on_disk else { continue };
        let may_be_unchanged = file.entry.as_ref().is_some_and(|entry| entry.may_have_size(size));
        let outcome = match &*name {
            name if !defined.contains(name) => continue,
            _ if is_untouched => Filtered::Unchanged,
            b"lfs" if may_be_unchanged || may_read(size) => {
                in_lfs.push((file, is_executable));
                continue;
            }
            name if name == b"lfs" || name.starts_with(b"git-crypt") => Filtered::Unread,
            _ => continue,
        };
        outcomes.insert(file.path.clone(), outcome);
    }

    let root = &private.layout.root;
    let paths = in_lfs.iter().map(|(file, _)| root.join(OsStr::from_bytes(&file.path))).collect();
    let ids = store_pointers(private, paths).await?;
    let trusts_modes = !private.config.is_false("core.filemode");
    for ((file, is_executable), id) in in_lfs.into_iter().zip(ids) {
        let mode = match &file.entry {
            Some(entry) if !trusts_modes => &entry.mode,
            _ if is_executable && trusts_modes => "100755",
            _ => "100644",
        };
        let outcome = match &file.entry {
            Some(entry) if entry.id == id && entry.mode == mode => Filtered::Unchanged,
            _ => Filtered::Stored { mode: mode.to_owned(), id },
        };
        outcomes.insert(file.path.clone(), outcome);
    }
    Ok(outcomes)
}

/// Stores the LFS pointer of each file as a blob, and gives the blobs' ids.
async fn store_pointers(private: &PrivateGit, files: Vec<PathBuf>) -> Result<Vec<String>, Failure> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let folder = private.path().join("pointers");
    let write_all = move || {
        std::fs::create_dir_all(&folder)?;
        let mut lines = Vec::new();
        for (number, file) in files.iter().enumerate() {
            let path = folder.join(number.to_string());
            std::fs::write(&path, pointer(file)?)?;
            lines.extend([path.as_os_str().as_bytes(), b"\n"].concat());
        }
        io::Result::Ok(lines)
    };
    let lines = blocking(write_all)
        .await
        .map_err(|error| Failure::failed(format!("cannot hash a Git LFS file: {error}")))?;
    let args = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
    let printed = private.git.bytes(&args, &lines).await?;
    Ok(String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect())
}

/// What `git lfs clean` prints for a file.
fn pointer(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut start) = (small_file::open(path)?, Vec::new());
    let mut size = file.by_ref().take(MAX_POINTER_BYTES).read_to_end(&mut start)? as u64;
    if size == 0 || size < MAX_POINTER_BYTES && start.starts_with(POINTER_START.as_bytes()) {
        return Ok(start);
    }
    let (mut hash, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; 1 << 16]);
    hash.update(&start);
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
        size += count as u64;
    }
    let mut text = format!("{POINTER_START}oid sha256:");
    hash.finish().as_ref().iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
    Ok(format!("{text}\nsize {size}\n").into_bytes())
}
