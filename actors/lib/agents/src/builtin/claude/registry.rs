//! Claude Code's registry: `sessions/<pid>.json`, one file for each of its processes.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use holdfast_os::{ProcessId, small_file};
use jiff::Timestamp;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pid: u32,
    proc_start: serde_json::Value,
    kind: Option<String>,
    entrypoint: Option<String>,
    spare: Option<bool>,
    pub session_id: String,
    pub cwd: PathBuf,
    /// Absent for a moment after the start.
    pub status: Option<String>,
    pub waiting_for: Option<String>,
    name: Option<String>,
    name_source: Option<String>,
    /// Set once the conversation has moved to a background worker; the entry then goes quiet.
    pub parked_job_id: Option<String>,
    started_at: Option<i64>,
    status_updated_at: Option<i64>,
    prompted_at: Option<i64>,
    session_since: Option<i64>,
}

/// Why a file gives no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoEntry {
    /// There is none, or it was left by an earlier process with this pid.
    Missing,
    /// It is being rewritten, or is damaged.
    Unreadable,
}

pub fn folder(home: &Path) -> PathBuf {
    home.join("sessions")
}

pub fn file(home: &Path, pid: u32) -> PathBuf {
    folder(home).join(format!("{pid}.json"))
}

/// Each entry's path and pid. The folder also holds keys, which are never opened.
pub fn files(home: &Path) -> impl Iterator<Item = (PathBuf, u32)> + use<> {
    std::fs::read_dir(folder(home)).into_iter().flatten().flatten().filter_map(|file| {
        let pid = file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()?;
        Some((file.path(), pid))
    })
}

/// The entry at `path`, if it was written by this very process.
pub fn read(path: &Path, process: ProcessId) -> Result<Entry, NoEntry> {
    let text = small_file::read(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => NoEntry::Missing,
        _ => NoEntry::Unreadable,
    })?;
    let entry: Entry = serde_json::from_str(&text).map_err(|_| NoEntry::Unreadable)?;
    // The id becomes part of several paths.
    let is_id_character = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if !(1..=128).contains(&entry.session_id.len())
        || !entry.session_id.bytes().all(is_id_character)
    {
        return Err(NoEntry::Unreadable);
    }
    let start =
        entry.proc_start.as_str().map_or(entry.proc_start.as_u64(), |text| text.parse().ok());
    let is_this_process = match cfg!(target_os = "linux") {
        true => start == Some(process.start),
        // Only Linux's `procStart` is known. An earlier owner of the pid wrote before this one began.
        false => entry.started_at.map(|at| at as u64 / 1000) >= holdfast_os::started_at(process),
    };
    if entry.pid == process.pid && is_this_process { Ok(entry) } else { Err(NoEntry::Missing) }
}

fn time(milliseconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(milliseconds?).ok()
}

impl Entry {
    /// Whether a person can be talking to it: not a headless call, and not a spare worker.
    pub fn deserves_row(&self) -> bool {
        let entrypoint = self.entrypoint.as_deref().unwrap_or_default();
        let chats = matches!(self.kind.as_deref(), None | Some("interactive" | "bg"));
        chats && !entrypoint.starts_with("sdk") && entrypoint != "mcp" && self.spare != Some(true)
    }

    pub fn is_background(&self) -> bool {
        self.kind.as_deref() == Some("bg")
    }

    /// The name, if it came from `source`: `user` for a rename, `auto` for a generated title.
    pub fn name_from(&self, source: &str) -> Option<String> {
        self.name.clone().filter(|_| self.name_source.as_deref() == Some(source))
    }

    pub fn started(&self) -> Option<Timestamp> {
        time(self.started_at)
    }

    /// Whether this process has had another conversation before its present one.
    pub fn has_changed_conversation(&self) -> bool {
        self.session_since.is_some()
    }

    pub fn status_changed(&self) -> Option<Timestamp> {
        time(self.status_updated_at)
    }

    /// When this conversation was last prompted in this process.
    pub fn prompted(&self) -> Option<Timestamp> {
        time(self.prompted_at.filter(|_| self.prompted_at >= self.session_since))
    }
}
