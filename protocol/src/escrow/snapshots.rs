//! Reading which sessions an app's snapshots name.
//!
//! A snapshot is JSON. It names the `id` of each object in any `panels` array, at any depth.
//!
//! ```
//! use holdfast_protocol::escrow::snapshots;
//!
//! let nested = br#"{"windows": [{"panels": [{"id": "6F1F6F0E-4A51-4C0B-9D0E-3F6D2F1A7B11"}]}]}"#;
//! assert_eq!(snapshots::ids_in(nested).unwrap().len(), 1);
//! assert!(snapshots::ids_in(br#"{"panels": []}"#).unwrap().is_empty());
//! assert!(snapshots::ids_in(b"{}").is_err());
//! ```

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::ids::EscrowId;
use crate::text;

/// Room for an app that keeps scrollback in its snapshots.
pub const MAX_SNAPSHOT_BYTES: u64 = 64 << 20;

/// A file or folder that stands in the way of a commit.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct SnapshotError {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: io::Error,
}

fn at(path: &Path) -> impl Fn(io::Error) -> SnapshotError {
    |cause| SnapshotError { path: path.to_owned(), cause }
}

/// Every id that these files, and the `*.json` of these folders, name.
pub fn named_ids(sources: &[impl AsRef<Path>]) -> Result<BTreeSet<EscrowId>, SnapshotError> {
    let survey_all =
        || sources.iter().map(|source| survey(source.as_ref())).collect::<Result<Vec<_>, _>>();
    let before = survey_all()?;
    let mut ids = BTreeSet::new();
    for (path, _) in before.iter().flatten() {
        ids.extend(read(path).and_then(|bytes| ids_in(&bytes)).map_err(at(path))?);
    }
    // A snapshot that moved from one source to another during the read may have been missed.
    match sources.iter().zip(before.iter().zip(&survey_all()?)).find(|(_, (was, is))| was != is) {
        Some((source, _)) => {
            Err(at(source.as_ref())(io::Error::other("it changed while it was read")))
        }
        None => Ok(ids),
    }
}

/// What tells one state of a file from the next.
type Stamp = (u64, u64, i64, i64);

fn survey(source: &Path) -> Result<Vec<(PathBuf, Stamp)>, SnapshotError> {
    let stamped = |path: PathBuf| {
        let file = fs::metadata(&path).map_err(at(&path))?;
        Ok((path, (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    };
    let paths =
        if source.is_dir() { files_in(source).map_err(at(source))? } else { vec![source.into()] };
    paths.into_iter().map(stamped).collect()
}

/// A folder's `*.json` as a shell would match it, so without hidden files, in order of name.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if name.as_encoded_bytes().ends_with(b".json") && !name.as_encoded_bytes().starts_with(b".")
        {
            paths.push(folder.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

/// A snapshot's text as UTF-8, without any byte order mark. A file that is not text is given as it is.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_SNAPSHOT_BYTES {
        return Err(io::Error::other(format!("not a file of at most {MAX_SNAPSHOT_BYTES} bytes")));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SNAPSHOT_BYTES).read_to_end(&mut bytes)?;
    Ok(text::decode_strictly(&bytes).map(|text| text.as_bytes().to_vec()).unwrap_or(bytes))
}

/// The ids that one snapshot names. An id that is no UUID cannot be a session, and is passed over.
pub fn ids_in(snapshot: &[u8]) -> io::Result<BTreeSet<EscrowId>> {
    let root: Value = serde_json::from_slice(snapshot)
        .map_err(|error| io::Error::other(format!("not valid JSON: {error}")))?;
    // An app that has windows has no `panels` while none is open.
    let mut recognised = root["windows"].as_array().is_some_and(Vec::is_empty);
    let (mut ids, mut unvisited) = (BTreeSet::new(), vec![&root]);
    while let Some(value) = unvisited.pop() {
        if let Some(panels) = value["panels"].as_array() {
            recognised = true;
            ids.extend(
                panels
                    .iter()
                    .filter_map(|panel| panel["id"].as_str()?.trim().parse::<EscrowId>().ok()),
            );
        }
        unvisited.extend(value.as_array().into_iter().flatten());
        unvisited.extend(value.as_object().into_iter().flat_map(|object| object.values()));
    }
    if recognised { Ok(ids) } else { Err(io::Error::other("not a snapshot: it has no `panels`")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_file_stops_the_whole_read_and_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let id = EscrowId::random().unwrap();
        let good =
            format!("\u{feff}{{\r\n\"panels\": [{{\"id\": \"{id}\"}}, {{\"id\": \"tab\"}}]}}");
        fs::write(folder.path().join("good.json"), good).unwrap();
        fs::write(folder.path().join("notes.txt"), "no snapshot").unwrap();
        assert_eq!(named_ids(&[folder.path()]).unwrap(), [id].into());

        let bad = folder.path().join("bad.json");
        assert_eq!(named_ids(&[folder.path(), &bad]).unwrap_err().path, bad);
        for text in ["", "{\"panels\": [", "{}", "[]", "{\"panels\": 3}", "{\"windows\": [{}]}"] {
            fs::write(&bad, text).unwrap();
            assert_eq!(named_ids(&[folder.path()]).unwrap_err().path, bad, "{text}");
        }
    }
}
