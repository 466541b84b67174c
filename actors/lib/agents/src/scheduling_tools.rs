//! Finding scheduled tasks in a transcript, by the names of the tools that make and delete them.

use std::io;
use std::path::Path;

use holdfast_os::ProcessId;
use holdfast_transcript::{Entry, Parser, Transcript};
use jiff::{SignedDuration, Timestamp};

/// The longest that an agent can put off a single wake-up.
const LONGEST_WAKE_UP: SignedDuration = SignedDuration::from_hours(24);

/// Reads an agent's transcript, which has this format.
pub type Finder = fn(ProcessId, &Path, Parser) -> io::Result<bool>;

/// Several agents give their scheduling tools the same names. Their results differ, so a task
/// counts until one has been deleted.
pub(crate) fn by_tool_names(_: ProcessId, path: &Path, parse: Parser) -> io::Result<bool> {
    let (mut tasks, mut has_wake_up) = (0_usize, false);
    Transcript::open(path, parse)?.forwards(0..path.metadata()?.len(), |row| {
        for entry in row.entries {
            let Entry::Call(call) = entry else { continue };
            match &*call.tool.to_lowercase().replace('_', "") {
                "croncreate" => tasks += 1,
                "crondelete" => tasks = tasks.saturating_sub(1),
                "loopwakeup" | "schedulewakeup" => {
                    has_wake_up = row
                        .at
                        .is_none_or(|at| Timestamp::now().duration_since(at) < LONGEST_WAKE_UP)
                }
                _ => {}
            }
        }
        true
    })?;
    Ok(tasks > 0 || has_wake_up)
}
