//! Which conversation a Codex pane has.
//!
//! By default its terminal is only a client of a shared daemon, which holds every thread's files
//! and gives every hook the first pane's environment. The terminal's title or status line may name
//! the thread. Otherwise the daemon does or, with `--no-daemon`, the one thread that the terminal locks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use holdfast_os::{ProcessId, small_file};
use holdfast_transcript::{Entry, Tail};

use super::rows;
use crate::binding::{Binder, Binding, Pane};

/// Its title has room for this much of an id.
const ID_PREFIX_CHARS: usize = 29;
/// The status line is among the last lines.
const STATUS_LINES: usize = 2;
const TRUST_QUESTION: &str = "Trust this folder?";
const LOCKS: &str = "thread-writer-locks";

pub struct Codex {
    process: ProcessId,
    home: PathBuf,
    /// The last thread that was named, and its rollout once that exists.
    thread: Option<(String, Option<PathBuf>)>,
    index: Tail,
    title: Option<String>,
}

/// The start of a thread id in `text`, where one stands as a word of its own.
fn named_in(text: &str) -> Option<&str> {
    let is_id = |word: &&str| {
        let fits = |(at, byte): (usize, u8)| {
            if [8, 13, 18, 23].contains(&at) { byte == b'-' } else { byte.is_ascii_hexdigit() }
        };
        word.len() >= ID_PREFIX_CHARS && word.bytes().take(ID_PREFIX_CHARS).enumerate().all(fits)
    };
    text.split_whitespace().find(is_id).map(|word| &word[..ID_PREFIX_CHARS])
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// A rollout is filed under the day that its thread began, which a version 7 id tells.
fn rollout(home: &Path, id: &str) -> Option<PathBuf> {
    let milliseconds = i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?;
    // The day is the local one, so either neighbour may be it.
    let day =
        |shift: i64| jiff::Timestamp::from_millisecond(milliseconds + shift * 86_400_000).ok();
    let days = [0, 1, -1].into_iter().filter_map(day);
    let folders = days.map(|day| home.join(day.strftime("sessions/%Y/%m/%d").to_string()));
    folders.flat_map(|folder| entries(&folder)).find(|path| stem(path).ends_with(id))
}

fn is_subagent(home: &Path, id: &str) -> bool {
    let first_line = rollout(home, id).and_then(|path| small_file::read(&path).ok());
    let meta = first_line.and_then(|text| text.lines().next()?.parse::<serde_json::Value>().ok());
    meta.is_some_and(|meta| meta["payload"]["source"].get("subagent").is_some())
}

/// The folder that this process's environment chooses for Codex.
pub(super) fn home_of(process: ProcessId) -> Option<PathBuf> {
    crate::variables::folder(process, "CODEX_HOME", ".codex")
}

impl Codex {
    pub fn new(process: ProcessId) -> Codex {
        let home = home_of(process).unwrap_or_default();
        Codex { process, home, thread: None, index: Tail::new(rows::parse_index), title: None }
    }

    /// The threads that this very process has locked. Its open files also show where its home is.
    fn own_threads(&mut self) -> BTreeSet<String> {
        let files = holdfast_os::open_files(self.process.pid);
        let is_state = |path: &&PathBuf| {
            stem(path).starts_with("state_")
                && path.extension().is_some_and(|ending| ending == "sqlite")
        };
        let home = files.iter().find(is_state).and_then(|path| path.parent());
        if let Some(home) = home.filter(|home| home.join(LOCKS).is_dir()) {
            self.home = home.to_owned();
        }
        let locks =
            files.iter().filter(|path| path.parent().is_some_and(|folder| folder.ends_with(LOCKS)));
        locks.map(|path| stem(path).to_owned()).filter(|id| named_in(id).is_some()).collect()
    }

    fn thread(&mut self, pane: &Pane) -> Result<String, &'static str> {
        let status_lines =
            pane.screen.lines().rev().filter(|line| !line.trim().is_empty()).take(STATUS_LINES);
        let on_screen = status_lines.filter(|_| pane.shows_input).find_map(named_in);
        // A title outlives a process that was killed, so it counts once this one has drawn.
        let in_title = named_in(&pane.signs.title).filter(|_| pane.has_drawn);
        let known = self.thread.as_ref().map(|(id, _)| id.clone());
        match (on_screen, in_title) {
            (Some(one), Some(other)) if one != other => {
                Err("its title and its status line name different threads")
            }
            (Some(start), _) | (_, Some(start)) => {
                if let Some(id) = known.filter(|id| id.starts_with(start)) {
                    return Ok(id);
                }
                self.own_threads();
                let locks = entries(&self.home.join(LOCKS));
                let id = locks.iter().map(|path| stem(path)).find(|id| id.starts_with(start));
                id.map(str::to_owned).ok_or("the thread that it names is not open")
            }
            (None, None) if let Some(id) = pane.linked => {
                if known.as_deref() != Some(id) {
                    self.own_threads();
                }
                Ok(id.to_owned())
            }
            (None, None) if !pane.shows_input && pane.screen.contains(TRUST_QUESTION) => {
                Err("it opens no thread until its question about trust is answered")
            }
            (None, None) => {
                let mut own = self.own_threads();
                if own.len() > 1 {
                    own.retain(|id| !is_subagent(&self.home, id));
                }
                match (own.pop_first(), own.is_empty()) {
                    (Some(only), true) => Ok(only),
                    (Some(_), false) => Err(
                        "it has several threads open; run `holdfast integrate codex` and restart it",
                    ),
                    (None, _) => Err(
                        "Codex does not say which thread this pane has; run `holdfast integrate codex` and restart it",
                    ),
                }
            }
        }
    }
}

impl Binder for Codex {
    fn bind(&mut self, pane: &Pane) -> Result<Binding, String> {
        let id = self.thread(pane)?;
        let known = self.thread.take().filter(|(known, _)| *known == id);
        if known.is_none() {
            (self.index, self.title) = (Tail::new(rows::parse_index), None);
        }
        let transcript = known.and_then(|(_, path)| path).or_else(|| rollout(&self.home, &id));
        self.thread = Some((id.clone(), transcript.clone()));
        let news = self.index.read_new(&self.home.join("session_index.jsonl")).unwrap_or_default();
        let latest = news.rows.into_iter().rfind(|row| row.id.as_ref() == Some(&id));
        if let Some(Entry::Title { text, .. }) = latest.and_then(|mut row| row.entries.pop()) {
            self.title = Some(text);
        }
        // Before its first prompt a thread has no rollout, which reads as an empty one.
        let transcript = Some(transcript.unwrap_or_default());
        Ok(Binding { conversation: id, transcript, title: self.title.clone() })
    }
}
