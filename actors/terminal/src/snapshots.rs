//! The current snapshot and its history, on disk.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use holdfast_protocol::escrow::{EscrowId, Token, snapshots};
use holdfast_protocol::{Failure, FailureKind, Home, text};
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::terminal::{Named, Note, SnapshotSummary};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
const HISTORY_KEPT: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    version: u32,
    saved_at: Timestamp,
    clean: bool,
    pub panels: Vec<Panel>,
    /// Sessions that a shutdown may have just ended. The copy in the history counts them as open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ended: Option<Ended>,
    /// Shells in the history that were cut off, and have been neither respawned nor dismissed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cut_off: BTreeSet<EscrowId>,
}

/// Claims read every `panels` at any depth, so these sessions keep their output logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ended {
    panels: Vec<Panel>,
}

impl Snapshot {
    /// The layout as it was before those sessions ended.
    fn with_ended_as_open(mut self) -> Snapshot {
        for ended in self.ended.take().into_iter().flat_map(|ended| ended.panels) {
            if self.panels.iter().all(|panel| panel.id != ended.id) {
                self.panels.push(ended);
            }
        }
        self
    }
}

/// One session, as a snapshot names it. Its environment is left out, since that holds keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    pub id: EscrowId,
    pub token: Token,
    pub name: String,
    #[serde(flatten)]
    pub note: Note,
    /// Whether the note's command has been run again, and no agent has been verified since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resuming: bool,
    /// The shell that it ran, or else the one of the user who started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
}

impl Panel {
    /// Whether `query` is its name, its board id or its escrow id.
    pub fn is_called(&self, query: &str) -> bool {
        self.name == query || self.id.session_id().as_str() == query || query.parse() == Ok(self.id)
    }

    pub fn named(&self) -> Named {
        Named { id: self.id.session_id(), name: text::line(&self.name, 100), error: None }
    }
}

/// An entry of the history.
pub struct Entry {
    pub id: String,
    path: PathBuf,
    pub snapshot: anyhow::Result<Snapshot>,
}

impl Entry {
    pub fn summary(&self) -> SnapshotSummary {
        let id = text::line(&self.id, 255);
        match &self.snapshot {
            Ok(snapshot) => SnapshotSummary {
                id,
                saved_at: Some(snapshot.saved_at),
                clean: snapshot.clean,
                sessions: snapshot.panels.iter().map(Panel::named).collect(),
                error: None,
            },
            Err(error) => {
                let error = Some(text::line(&format!("{error:#}"), 500));
                SnapshotSummary { id, error, ..Default::default() }
            }
        }
    }

    /// Entries are ordered by a count and not by their time, which can jump.
    fn number(&self) -> Option<u64> {
        self.id.split('-').next()?.parse::<u32>().ok().map(u64::from)
    }
}

#[derive(Clone)]
pub struct Snapshots {
    current: PathBuf,
    history: PathBuf,
}

fn read(path: &Path) -> anyhow::Result<Snapshot> {
    let parse = || {
        let value: serde_json::Value = serde_json::from_slice(&snapshots::read(path)?)?;
        let is_newer =
            value["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into());
        anyhow::ensure!(!is_newer, "it was written by a newer Holdfast");
        Ok(serde_json::from_value(value)?)
    };
    parse().with_context(|| format!("{} cannot be read", path.display()))
}

impl Snapshots {
    pub fn new(home: &Home) -> Snapshots {
        let [current, history] = home.snapshot_paths();
        Snapshots { current, history }
    }

    /// The history, newest first.
    pub fn history(&self) -> anyhow::Result<Vec<Entry>> {
        let paths = snapshots::files_in(&self.history)
            .with_context(|| format!("cannot list {}", self.history.display()))?;
        let entry = |path: PathBuf| {
            let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Entry { id, snapshot: read(&path), path }
        };
        let mut entries: Vec<_> = paths.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.number()));
        Ok(entries)
    }

    /// The entry with this id, or the first for `latest`.
    pub fn find(&self, wanted: &str) -> Result<Entry, Failure> {
        let mut entries = self.history().map_err(Failure::failed)?.into_iter();
        entries.find(|entry| wanted == "latest" || entry.id == wanted).ok_or_else(|| {
            let message =
                format!("there is no snapshot {wanted:?}; `holdfast snapshot list` lists them");
            Failure::new(FailureKind::NotFound, message)
        })
    }

    pub fn delete(&self, wanted: &str) -> Result<String, Failure> {
        let Entry { id, path, .. } = self.find(wanted)?;
        let failed = |error| Failure::failed(format!("cannot delete {}: {error}", path.display()));
        fs::remove_file(&path).map(|()| id).map_err(failed)
    }

    /// The current snapshot as the history would have it, if it can be read.
    pub fn current(&self) -> Option<Snapshot> {
        read(&self.current).ok().map(Snapshot::with_ended_as_open)
    }

    /// Every snapshot that can be read, the newest first.
    fn readable(&self) -> impl Iterator<Item = Snapshot> {
        let history = self.history().unwrap_or_default().into_iter().map(|entry| entry.snapshot);
        [read(&self.current)].into_iter().chain(history).flatten()
    }

    /// Every session that a readable snapshot names, as the newest of them has it.
    pub fn all_panels(&self) -> Vec<Panel> {
        let mut seen = BTreeSet::new();
        self.readable().flat_map(|one| one.panels).filter(|panel| seen.insert(panel.id)).collect()
    }

    /// Every entry for a session in every readable snapshot, the newest first.
    pub fn every_mention(&self) -> Vec<Panel> {
        self.readable().flat_map(|snapshot| snapshot.with_ended_as_open().panels).collect()
    }

    /// Passes each session of the history through `change`. A file that cannot be read may still
    /// claim sessions, so it only has `names` blanked out.
    pub fn rewrite_history(
        &self,
        change: impl Fn(&mut Panel),
        names: &MadeNames,
    ) -> anyhow::Result<()> {
        for Entry { path, snapshot, .. } in self.history()? {
            if let Ok(before) = snapshot {
                let mut after = before.clone().with_ended_as_open();
                after.panels.iter_mut().for_each(&change);
                if after != before {
                    self.write(&path, &after)?;
                }
            } else if let Ok(mut bytes) = snapshots::read(&path)
                && names.are_in(&bytes)
            {
                names.places_in(&bytes).into_iter().for_each(|place| bytes[place].fill(b'*'));
                self.write_bytes(&path, &bytes)?;
            }
        }
        Ok(())
    }

    /// Makes `panels`, and those that have just `ended`, the current snapshot, durably.
    pub fn save(
        &self,
        panels: Vec<Panel>,
        ended: Vec<Panel>,
        cut_off: BTreeSet<EscrowId>,
        clean: bool,
    ) -> anyhow::Result<()> {
        let ended = (!ended.is_empty()).then_some(Ended { panels: ended });
        let snapshot = Snapshot {
            version: FORMAT_VERSION,
            saved_at: Timestamp::now(),
            clean,
            panels,
            ended,
            cut_off,
        };
        self.write(&self.current, &snapshot)
    }

    /// Copies the current snapshot into the history, unless it is empty.
    pub fn archive(&self) -> anyhow::Result<()> {
        let _ = fs::create_dir(&self.history);
        let entries = self.history()?;
        let number = entries.first().and_then(Entry::number).unwrap_or(0) + 1;
        let fresh = self
            .history
            .join(format!("{number}-{}.json", Timestamp::now().strftime("%Y%m%d-%H%M%S")));
        let snapshot = match read(&self.current).map(Snapshot::with_ended_as_open) {
            Ok(snapshot) if snapshot.panels.is_empty() => return Ok(()),
            Ok(snapshot) => snapshot,
            Err(_) if !self.current.try_exists()? => return Ok(()),
            // An unreadable snapshot may name live sessions. Kept in the history, it blocks every
            // commit until it is deleted.
            Err(_) => {
                return fs::rename(&self.current, &fresh).context("cannot set the snapshot aside");
            }
        };
        let ids = |snapshot: &Snapshot| {
            snapshot.panels.iter().map(|panel| panel.id).collect::<BTreeSet<_>>()
        };
        let is_same =
            |entry: &&Entry| entry.snapshot.as_ref().is_ok_and(|old| ids(old) == ids(&snapshot));
        let replaced = entries.first().filter(is_same);
        self.write(replaced.map_or(&fresh, |entry| &entry.path), &snapshot)?;
        holdfast_protocol::crash::point("terminal-mid-rotation");
        let readable = entries.iter().filter(|entry| entry.snapshot.is_ok());
        for entry in readable.skip(HISTORY_KEPT - usize::from(replaced.is_none())) {
            fs::remove_file(&entry.path)?;
        }
        Ok(())
    }

    fn write(&self, path: &Path, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.write_bytes(path, &serde_json::to_vec(snapshot)?)
    }

    /// The draft is kept out of the history's folder, where it would disturb a claim's read.
    fn write_bytes(&self, path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
        let draft = self.current.with_extension("new");
        let write = || -> io::Result<()> {
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            holdfast_protocol::crash::point("terminal-snapshot-drafted");
            fs::rename(&draft, path)?;
            File::open(path.parent().unwrap_or(path))?.sync_all()
        };
        write().with_context(|| format!("cannot save {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panel(name: impl ToString) -> Panel {
        let (id, token) = (EscrowId::random().unwrap(), Token::random().unwrap());
        Panel {
            id,
            token,
            name: name.to_string(),
            note: Note::default(),
            resuming: false,
            shell: None,
        }
    }

    fn launch_after(snapshots: &Snapshots, panels: &[Panel]) -> Vec<String> {
        snapshots.save(panels.to_vec(), Vec::new(), BTreeSet::new(), false).unwrap();
        snapshots.archive().unwrap();
        let name = |entry: Entry| {
            entry.snapshot.map_or("corrupt".into(), |one| one.panels[0].name.clone())
        };
        snapshots.history().unwrap().into_iter().map(name).collect()
    }

    fn scratch() -> (tempfile::TempDir, Snapshots) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::under(folder.path());
        home.create().unwrap();
        (folder, Snapshots::new(&home))
    }

    #[test]
    fn ten_are_kept_and_an_empty_or_repeated_snapshot_pushes_none_out() {
        let (_folder, snapshots) = scratch();
        let panels: Vec<_> = (1..=12).map(panel).collect();
        panels.chunks(1).for_each(|one| drop(launch_after(&snapshots, one)));
        let expected: Vec<_> = (3..=12).rev().map(|number| number.to_string()).collect();
        assert_eq!(launch_after(&snapshots, &[]), expected);
        assert_eq!(launch_after(&snapshots, &panels[11..]), expected);
    }

    #[test]
    fn a_corrupt_or_newer_current_snapshot_goes_to_the_history_untouched_and_stays() {
        for text in ["{\"panels\": [", "{\"version\": 2, \"panels\": []}"] {
            let (_folder, snapshots) = scratch();
            fs::write(&snapshots.current, text).unwrap();
            snapshots.archive().unwrap();
            (1..=11).for_each(|number| drop(launch_after(&snapshots, &[panel(number)])));
            let oldest = snapshots.history().unwrap().pop().unwrap();
            assert_eq!(fs::read_to_string(oldest.path).unwrap(), text);
        }
    }
}
