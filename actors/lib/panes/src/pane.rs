//! A place where a session runs.

use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_protocol::session::{self, PaneKind, SessionId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pane {
    pub kind: PaneKind,
    pub id: String,
    /// The pane's first process.
    pub process: ProcessId,
    /// The boot id and, in tmux, the server's pid and start: pane ids repeat between servers.
    pub generation: String,
    pub socket: Option<PathBuf>,
    /// Empty where the terminal has no name of its own.
    pub name: String,
    /// The name that the user has given its tmux window, or empty.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
}

impl Pane {
    /// The stand-in pane of an agent that runs in no terminal that we can see into.
    pub fn of_process(process: ProcessId, boot_id: &str) -> Pane {
        let (id, generation) = (process.pid.to_string(), boot_id.to_owned());
        Pane { kind: PaneKind::Process, id, process, generation, ..Pane::default() }
    }

    /// A key that is unique to this pane and its first process.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.generation, self.id, self.process.start)
    }

    pub fn session_id(&self) -> SessionId {
        // A held session is the same session when it is respawned.
        SessionId::derive(&if self.kind == PaneKind::Held { self.id.clone() } else { self.key() })
    }

    /// Whether the pane's process is proved gone. Start times repeat from one boot to the next.
    pub fn is_gone(&self, boot_id: &str) -> bool {
        !self.generation.starts_with(boot_id) || self.process.is_gone()
    }

    /// Whether a reboot, or the death of its tmux server, has taken the pane.
    pub fn has_lost_its_server(&self, boot_id: &str) -> bool {
        let Some(server) = self.generation.strip_prefix(boot_id) else { return true };
        let process = || {
            let (pid, start) = server.strip_prefix('/')?.split_once('/')?;
            Some(ProcessId { pid: pid.parse().ok()?, start: start.parse().ok()? })
        };
        process().is_some_and(ProcessId::is_gone)
    }

    pub fn published(&self) -> session::Pane {
        let (id, socket) = (self.id.clone(), self.socket.clone());
        session::Pane { kind: self.kind, id, pid: self.process.pid, socket }
    }
}
