//! A process and its identity.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

/// One process for good: a pid is reused, but not with the same start time.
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

impl ProcessId {
    /// The variables that it started with and whose names are wanted, or `None` if they cannot be read.
    pub fn variables(
        self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<HashMap<OsString, OsString>> {
        let environment = crate::environment(self.pid).filter(|bytes| !bytes.is_empty())?;
        let wanted = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            let name = str::from_utf8(name).ok().filter(|name| is_wanted(name))?;
            Some((name.into(), OsStr::from_bytes(&value[1..]).into()))
        };
        Some(environment.split(|&byte| byte == 0).filter_map(wanted).collect())
    }
}

impl From<(u32, u64)> for ProcessId {
    fn from((pid, start): (u32, u64)) -> ProcessId {
        ProcessId { pid, start }
    }
}
