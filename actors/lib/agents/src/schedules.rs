//! Whether an agent has scheduled work for itself, which would never run if it were put to sleep.

use std::io;
use std::path::Path;

use holdfast_os::ProcessId;

use crate::scheduling_tools::{Finder, by_tool_names};

/// Whether the agent of this kind has a task that is yet to run. It reads whole transcripts.
pub fn has_any(kind: &str, process: ProcessId, transcript: &Path) -> io::Result<bool> {
    let find = crate::builtin::find(kind).map_or(by_tool_names as Finder, |agent| agent.schedules);
    find(process, transcript, crate::parser(kind))
}
