//! What programs say of themselves with `holdfast report`: one small file for each process.
//!
//! A file, and not a message, so that a hook never waits for the service and nothing said while
//! the service is stopped is missed. Only a report that cannot be written is sent to the watcher,
//! which keeps it in memory until it can be.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io};

use holdfast_os::{Process, ProcessId, small_file};
use holdfast_protocol::session::{Ask, Status};
use holdfast_protocol::{Client, Home, Role};
use holdfast_wire::watcher::Request;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::foreground;
use crate::rulebook::Rulebook;
use crate::rules::ProcessKind;

const FORMAT_VERSION: u32 = 1;
/// How long a report waits for others to be written, each of which takes under a millisecond.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_POLL_PERIOD: Duration = Duration::from_millis(5);
/// How long a report that cannot be written waits for the watcher. An agent may be waiting for it.
const WATCHER_TIMEOUT: Duration = Duration::from_secs(3);

/// In the watcher: the reports that could not be written, by the file that each belongs in.
static UNSAVED: Mutex<BTreeMap<PathBuf, Unsaved>> = Mutex::new(BTreeMap::new());

struct Unsaved {
    process: ProcessId,
    filed: ReportFile,
    /// The file's contents when the report was kept. If they change, a later report was written directly.
    on_disk: Option<ReportFile>,
}

fn unsaved() -> MutexGuard<'static, BTreeMap<PathBuf, Unsaved>> {
    UNSAVED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a program has said. Each report changes only what it names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub agent: Option<String>,
    pub status: Option<Status>,
    /// Lasts until the next status.
    pub ask: Option<Ask>,
    pub conversation: Option<String>,
    /// These three last until the next conversation.
    pub transcript: Option<PathBuf>,
    pub title: Option<String>,
    pub request: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ReportFile {
    version: u32,
    boot_id: String,
    /// Whether no rule file knows the program, so that only this file gives it a row.
    pub announces: bool,
    pub status_changed: Option<Timestamp>,
    pub report: Report,
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(
        "it was called under a headless {0} or its shared daemon, which belongs to no one pane"
    )]
    Headless(String),
    #[error("the calling program has gone")]
    Orphaned,
    #[error("cannot save the report: {0}")]
    Io(#[from] io::Error),
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.state().join("reports")
}

/// Deletes the transcripts of a conversation that a plugin has written beside the reports, as
/// `PID-CONVERSATION.jsonl`. They would otherwise stay for as long as their agent runs.
pub fn delete_transcript_copies(home: &Home, conversation: &str) -> io::Result<()> {
    let ending = format!("-{conversation}.jsonl");
    let files = fs::read_dir(folder(home)).into_iter().flatten().flatten();
    let mut copies = files.filter(|file| file.file_name().to_string_lossy().ends_with(&ending));
    copies.try_for_each(|file| fs::remove_file(file.path()))
}

pub(super) fn path(folder: &Path, process: ProcessId) -> PathBuf {
    folder.join(format!("{}-{}.json", process.pid, process.start))
}

/// An empty file, which a full disk still takes. It sends later reports to the watcher too, so
/// that they are applied in order.
fn unsaved_marker(path: &Path) -> PathBuf {
    path.with_extension("unsaved")
}

pub(super) fn read(path: &Path) -> Option<ReportFile> {
    let on_disk = read_file(path);
    let unsaved = unsaved();
    let newer = unsaved.get(path).filter(|unsaved| unsaved.on_disk == on_disk);
    newer.map(|unsaved| unsaved.filed.clone()).or(on_disk)
}

fn read_file(path: &Path) -> Option<ReportFile> {
    let filed: ReportFile = serde_json::from_str(&small_file::read(path).ok()?).ok()?;
    // Start times repeat from one boot to the next.
    (filed.version <= FORMAT_VERSION
        && holdfast_os::boot_id().is_ok_and(|now| now == filed.boot_id))
    .then_some(filed)
}

/// The processes that have a report. It deletes every file whose process has gone.
pub(super) fn sweep(folder: &Path) -> Vec<ProcessId> {
    save_unsaved(folder);
    let live = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let (pid, rest) = name.split_once('-')?;
        let now = holdfast_os::inspect(pid.parse().ok()?).ok()?.map(|process| process.id);
        let start = rest.strip_suffix(".json").and_then(|start| start.parse().ok());
        if now.is_none_or(|now| start.is_some_and(|start: u64| start != now.start)) {
            let _ = fs::remove_file(file.path());
        }
        now.filter(|now| Some(now.start) == start)
    };
    let mut processes: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(live).collect();
    let in_memory_only = |unsaved: &Unsaved| unsaved.on_disk.is_none().then_some(unsaved.process);
    processes.extend(unsaved().values().filter_map(in_memory_only));
    processes
}

/// Writes the reports that are in memory, if there is room now.
fn save_unsaved(folder: &Path) {
    let mut unsaved = unsaved();
    unsaved.retain(|_, unsaved| !unsaved.process.is_gone());
    if !unsaved.is_empty()
        && let Ok(_lock) = lock(folder, Duration::ZERO)
    {
        unsaved.retain(|path, unsaved| {
            let is_done = read_file(path) != unsaved.on_disk || write(path, &unsaved.filed).is_ok();
            if is_done {
                let _ = fs::remove_file(unsaved_marker(path));
            }
            !is_done
        });
    }
}

/// The job that the caller is part of. A hook's own shell is gone in a moment, so it is the
/// outermost process of the group that has the terminal or, failing that, of the nearest group.
fn job(ancestors: &[Process], is_prompt: impl Fn(&Process) -> bool) -> Option<ProcessId> {
    let on_terminal = || ancestors.iter().filter(|process| process.foreground_group.is_some());
    let member = on_terminal()
        .find(|process| process.foreground_group == Some(process.group) && !is_prompt(process))
        .or_else(|| on_terminal().next());
    let outermost =
        |member: &Process| ancestors.iter().rfind(|process| process.group == member.group);
    member.and_then(outermost).or(ancestors.first()).map(|process| process.id)
}

/// The process that a report from `caller` is about, and whether no rules know it.
fn subject(home: &Home, caller: u32) -> Result<(ProcessId, bool), ReportError> {
    let caller = holdfast_os::inspect(caller)?.ok_or(ReportError::Orphaned)?;
    let ancestors: Vec<_> = holdfast_os::lineage(caller).skip(1).collect();
    let job = job(&ancestors, foreground::is_prompt).ok_or(ReportError::Orphaned)?;
    let book = Rulebook::load(&Rulebook::folder(home));
    for process in &ancestors {
        match book.agents.iter().find_map(|rules| Some((rules.kind_of(process)?, &rules.kind))) {
            Some((ProcessKind::Chat, _)) => return Ok((process.id, false)),
            Some((ProcessKind::Headless, kind)) => return Err(ReportError::Headless(kind.clone())),
            None if process.id == job => break,
            None => {}
        }
    }
    Ok((job, true))
}

/// Files what process `caller` says of the program that ran it; `None` takes it all back.
/// Returns that program's pid.
pub fn file(home: &Home, caller: u32, new: Option<Report>) -> Result<u32, ReportError> {
    let (process, announces) = subject(home, caller)?;
    let (folder, path) = (folder(home), path(&folder(home), process));
    let tell_watcher = || {
        let report = new.as_ref().map(serde_json::to_string).transpose()?;
        let mut watcher = Client::connect(home, Role::Watcher)?;
        watcher.set_timeout(Some(WATCHER_TIMEOUT))?;
        anyhow::Ok(watcher.call(&Request::Report { process: process.into(), announces, report })?)
    };
    let saved = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| {
        let _lock = lock(&folder, LOCK_TIMEOUT)?;
        if unsaved_marker(&path).exists() && tell_watcher().is_ok() {
            return Ok(());
        }
        match new.clone() {
            Some(new) => write(&path, &merged(read_file(&path), new, announces)?),
            None => remove(&path),
        }
    });
    saved.or_else(|error| tell_watcher().map(drop).map_err(|_| error))?;
    Ok(process.pid)
}

/// In the watcher: takes the JSON of a report that could not be written, and names its file.
pub fn take(
    home: &Home,
    process: ProcessId,
    announces: bool,
    report: Option<String>,
) -> io::Result<PathBuf> {
    let path = path(&folder(home), process);
    if let Some(report) = report {
        let filed = merged(read(&path), serde_json::from_str(&report)?, announces)?;
        unsaved().insert(path.clone(), Unsaved { process, filed, on_disk: read_file(&path) });
        let _ = File::create(unsaved_marker(&path));
    } else {
        unsaved().remove(&path);
        remove(&unsaved_marker(&path)).and(remove(&path))?;
    }
    Ok(path)
}

/// Keeps other writers out of the folder until the result is dropped. Each reads the file that
/// it replaces, so two at once would lose what one of them reported.
fn lock(folder: &Path, patience: Duration) -> io::Result<File> {
    let (folder, deadline) = (File::open(folder)?, Instant::now() + patience);
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(LOCK_POLL_PERIOD);
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another `holdfast report` is stuck"));
            }
            // A file system that has no locks must still take reports.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(folder),
        }
    }
}

/// The report after `new` has replaced the fields that it sets.
fn merged(old: Option<ReportFile>, new: Report, announces: bool) -> io::Result<ReportFile> {
    let ReportFile { report: old, status_changed, .. } = old.unwrap_or_default();
    // What was reported before the first conversation was named belongs to it.
    let is_same_chat = new.conversation.is_none()
        || old.conversation.is_none()
        || new.conversation == old.conversation;
    let chat = if is_same_chat { old.clone() } else { Report::default() };
    let has_changed = new.status.is_some() && (new.status, &new.ask) != (old.status, &old.ask);
    let report = Report {
        agent: new.agent.or(old.agent),
        ask: if new.status.is_some() { new.ask } else { old.ask },
        status: new.status.or(old.status),
        conversation: new.conversation.or(old.conversation),
        transcript: new.transcript.or(chat.transcript),
        title: new.title.or(chat.title),
        request: new.request.or(chat.request),
    };
    let status_changed = if has_changed { Some(Timestamp::now()) } else { status_changed };
    Ok(ReportFile {
        version: FORMAT_VERSION,
        boot_id: holdfast_os::boot_id()?,
        announces,
        status_changed,
        report,
    })
}

fn write(path: &Path, filed: &ReportFile) -> io::Result<()> {
    let draft = path.with_file_name(format!("{}-draft", std::process::id()));
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(&serde_json::to_vec(filed)?)?;
    fs::rename(draft, path)
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ancestors as (pid, group, the group that their terminal gives input to).
    fn job_of(ancestors: &[(u32, u32, Option<u32>)]) -> u32 {
        let process = |&(pid, group, foreground_group)| Process {
            id: ProcessId { pid, start: 1 },
            group,
            foreground_group,
            ..Process::default()
        };
        job(&ancestors.iter().map(process).collect::<Vec<_>>(), |process| process.id.pid == 2)
            .unwrap()
            .pid
    }

    #[test]
    fn a_report_is_about_the_job_and_not_about_a_hooks_shell() {
        assert_eq!(job_of(&[(9, 8, Some(8)), (8, 8, Some(8)), (2, 2, Some(8)), (1, 1, None)]), 8);
        assert_eq!(
            job_of(&[(9, 9, None), (8, 8, Some(8)), (2, 2, Some(8))]),
            8,
            "a hook in its own session"
        );
        assert_eq!(job_of(&[(2, 2, Some(10)), (1, 1, None)]), 2, "typed at a prompt");
        assert_eq!(job_of(&[(7, 7, Some(2)), (2, 2, Some(2))]), 7, "a job in the background");
        assert_eq!(job_of(&[(5, 5, None), (1, 1, None)]), 5, "no terminal at all");
    }

    #[test]
    fn a_report_of_the_first_format_is_read_whole() {
        let old = holdfast_golden::json(&holdfast_golden::path("stored/1/report.json"));
        holdfast_golden::assert_kept(&old, &ReportFile::deserialize(&old).unwrap());
    }
}
