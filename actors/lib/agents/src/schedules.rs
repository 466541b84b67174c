//! Whether an agent has scheduled work for itself, which would never run if it were put to sleep.

use std::io;
use std::path::Path;

use holdfast_os::ProcessId;
use holdfast_transcript::{Entry, Parser, Transcript};
use jiff::{SignedDuration, Timestamp};

/// The longest that an agent can put off a single wake-up.
const LONGEST_WAKE_UP: SignedDuration = SignedDuration::from_hours(24);

/// Whether the agent of this kind has a task that is yet to run. It reads whole transcripts.
pub fn has_any(kind: &str, process: ProcessId, transcript: &Path) -> io::Result<bool> {
    match crate::builtin::find(kind).and_then(|agent| agent.schedules) {
        Some(has_any) => has_any(process, transcript),
        None => by_tool_names(transcript, crate::parser(kind)),
    }
}

/// Several agents give their scheduling tools the same names. Their results differ, so a task
/// counts until one has been deleted.
fn by_tool_names(path: &Path, parse: Parser) -> io::Result<bool> {
    let (mut tasks, mut has_wake_up) = (0_usize, false);
    let is_recent = |at| Timestamp::now().duration_since(at) < LONGEST_WAKE_UP;
    Transcript::open(path, parse)?.forwards(0..path.metadata()?.len(), |row| {
        for entry in row.entries {
            let Entry::Call(call) = entry else { continue };
            match &*call.tool.to_lowercase().replace('_', "") {
                "croncreate" => tasks += 1,
                "crondelete" => tasks = tasks.saturating_sub(1),
                "loopwakeup" | "schedulewakeup" => has_wake_up = row.at.is_none_or(is_recent),
                _ => {}
            }
        }
        true
    })?;
    Ok(tasks > 0 || has_wake_up)
}
