//! A process and its identity.

use serde::{Deserialize, Serialize};

/// Identifies a process uniquely. A pid is reused, but not with the same start time.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit; only ever compared.
    pub start: u64,
}

/// What the system says about a live process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    /// The program's short name.
    pub name: String,
    pub parent: u32,
    pub group: u32,
    /// The process group that its terminal gives input to, if it has a terminal.
    pub foreground_group: Option<u32>,
    /// Whether it is suspended.
    pub stopped: bool,
    /// Whether it has started no program since it was forked, and so still looks like its parent.
    pub is_fork: bool,
}

impl From<(u32, u64)> for ProcessId {
    fn from((pid, start): (u32, u64)) -> ProcessId {
        ProcessId { pid, start }
    }
}
