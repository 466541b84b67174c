//! The files that say how far a start has come, so that a crash neither loses its prompt nor repeats it.
//!
//! A start has a folder until the queue has stored its prompt. Just before the pane is opened, a
//! ticket is written there. The pane takes the ticket by adding its pid to the name, and runs the
//! agent only if that succeeds. Deleting the ticket therefore proves that no agent will run.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use holdfast_protocol::{Failure, Home};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
const NOTE_FILE: &str = "start.json";
const TICKET_FILE: &str = "ticket";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    version: u32,
    /// The session's name.
    pub name: String,
    /// The prompt that the queue is to have.
    pub prompt: Option<String>,
    /// The ids of that prompt's pictures.
    pub pictures: Vec<String>,
    /// Whether the agent is given the prompt as an argument, so that it must not be typed.
    pub is_argument: bool,
}

pub struct Journal {
    /// Also the id of the start's worktree.
    pub id: u64,
    folder: PathBuf,
    pub note: Note,
}

fn parent(home: &Home) -> PathBuf {
    home.state().join("starts")
}

impl Journal {
    pub fn new(home: &Home, id: u64) -> Journal {
        let note = Note { version: FORMAT_VERSION, ..Note::default() };
        Journal { id, folder: parent(home).join(id.to_string()), note }
    }

    /// Every start that has a folder, apart from those of a newer build.
    pub fn all(home: &Home) -> Vec<Journal> {
        let read = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let bytes = fs::read(entry.path().join(NOTE_FILE)).unwrap_or_default();
            let note: Note = serde_json::from_slice(&bytes).unwrap_or_default();
            (note.version <= FORMAT_VERSION).then(|| Journal { id, folder: entry.path(), note })
        };
        parent(home).read_dir().into_iter().flatten().flatten().filter_map(read).collect()
    }

    pub fn save(&self) -> Result<(), Failure> {
        self.write(NOTE_FILE, &serde_json::to_vec(&self.note).map_err(Failure::failed)?)
    }

    /// Writes the ticket, which holds the agent's last argument, or nothing. A prompt can be far
    /// longer than tmux lets a command be.
    pub fn issue_ticket(&self, argument: &str) -> Result<PathBuf, Failure> {
        self.write(TICKET_FILE, argument.as_bytes()).and(Ok(self.folder.join(TICKET_FILE)))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| holdfast_os::file::replace_durably(&self.folder.join(name), bytes));
        written.map_err(|error| {
            Failure::failed(format!("cannot write in {}: {error}", self.folder.display()))
        })
    }

    /// For how long the ticket has been waiting for a pane to take it, if it is.
    pub fn ticket_age(&self) -> Option<Duration> {
        let written = self.folder.join(TICKET_FILE).metadata().ok()?.modified().ok()?;
        Some(written.elapsed().unwrap_or_else(|ahead| ahead.duration()))
    }

    /// The pid of the shell that has taken the ticket, and runs the agent.
    pub fn taker(&self) -> Option<u32> {
        self.folder.read_dir().ok()?.flatten().find_map(|entry| {
            entry.file_name().to_str()?.strip_prefix(TICKET_FILE)?.strip_prefix('.')?.parse().ok()
        })
    }

    /// Takes the ticket back, and gives its taker if that was too late.
    pub fn revoke(&self) -> Option<u32> {
        let _ = fs::remove_file(self.folder.join(TICKET_FILE));
        self.taker()
    }

    /// Deletes its files, apart from a ticket that a slow pane has yet to take.
    pub fn close(&self) {
        let _ = match self.ticket_age() {
            Some(_) => fs::remove_file(self.folder.join(NOTE_FILE)),
            None => fs::remove_dir_all(&self.folder),
        };
    }

    /// Whether the start has ended, or had not begun, so that there is nothing to report.
    pub fn is_closed(&self) -> bool {
        self.note.version == 0
    }
}
