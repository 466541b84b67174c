//! The tasks that Claude Code has scheduled, by the results of the tools that make and cancel them.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use holdfast_os::{ProcessId, small_file};
use jiff::Timestamp;
use serde_json::Value;

use super::registry;

/// A task may run this long after its time, because Claude Code spreads tasks out.
const LATENESS_MS: i64 = 120_000;
const CANCELLED: &str = "Cancelled job ";

#[derive(Default)]
struct Tasks {
    /// The time after which each task can no longer run, in milliseconds since 1970.
    ends: HashMap<String, i64>,
    cancelled: HashSet<String>,
}

impl Tasks {
    fn take(&mut self, line: &str) -> Option<()> {
        let signs = ["\"humanSchedule\"", "\"scheduledFor\"", CANCELLED];
        signs.iter().find(|sign| line.contains(*sign))?;
        let row: Value = serde_json::from_str(line).ok()?;
        let result = &row["toolUseResult"];
        if let Some(at) = result["scheduledFor"].as_i64() {
            // Each wake-up of a conversation takes the place of the one before.
            self.ends.insert(row["sessionId"].to_string(), at);
        } else if result["humanSchedule"].is_string() {
            let lifetime =
                if result["recurring"] == false { Some(0) } else { result["maxAgeMs"].as_i64() };
            let next = result["nextFireAt"].as_i64();
            let end = next.zip(lifetime).map(|(at, more)| at.saturating_add(more));
            self.ends.insert(result["id"].as_str()?.to_owned(), end.unwrap_or(i64::MAX));
        } else if line.contains(CANCELLED) {
            self.cancelled.insert(result["id"].as_str()?.to_owned());
        }
        Some(())
    }

    fn has_any_after(&self, now_ms: i64) -> bool {
        let earliest = now_ms - LATENESS_MS;
        self.ends.iter().any(|(id, end)| *end > earliest && !self.cancelled.contains(id))
    }
}

pub fn has_any(process: ProcessId, transcript: &Path) -> io::Result<bool> {
    let home = transcript.ancestors().nth(3).unwrap_or(transcript);
    let entry = registry::read(&registry::file(home, process.pid), process).unwrap_or_default();
    let mut transcripts = vec![transcript.to_owned()];
    // Tasks outlive `/clear`. Nothing says which conversations this process had before, so all
    // that were written in its folder since it started count.
    if let Some(started) = entry.started().filter(|_| entry.has_changed_conversation()) {
        let since_1970 = started.as_duration().unsigned_abs();
        transcripts.extend(written_since(transcript, SystemTime::UNIX_EPOCH + since_1970)?);
    }
    let mut tasks = Tasks::default();
    for path in transcripts {
        for line in BufReader::new(small_file::open(&path)?).split(b'\n') {
            tasks.take(&String::from_utf8_lossy(&line?));
        }
    }
    Ok(tasks.has_any_after(Timestamp::now().as_millisecond())
        || runs_saved_tasks(process, &entry.cwd))
}

fn written_since(beside: &Path, since: SystemTime) -> io::Result<Vec<PathBuf>> {
    let files = std::fs::read_dir(beside.parent().unwrap_or(beside))?.flatten().map(|it| it.path());
    let is_recent =
        |path: &Path| path.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= since);
    Ok(files
        .filter(|path| path != beside && path.extension() == beside.extension() && is_recent(path))
        .collect())
}

/// Tasks that are saved in a project are run by the one process that holds their lock.
fn runs_saved_tasks(process: ProcessId, folder: &Path) -> bool {
    let read = |name: &str| -> Value {
        let text = small_file::read(&folder.join(".claude").join(name)).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    };
    read("scheduled_tasks.lock")["pid"] == process.pid
        && read("scheduled_tasks.json")["tasks"][0].is_object()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_task_counts_until_it_is_cancelled_or_can_no_longer_run() {
        let task = |recurring| json!({"toolUseResult": {"id": "a", "humanSchedule": "Daily", "recurring": recurring, "nextFireAt": 1_000_000, "maxAgeMs": 8_000_000}});
        let cancel = json!({"message": "Cancelled job a.", "toolUseResult": {"id": "a"}});
        let wake_up = json!({"toolUseResult": {"scheduledFor": 1_000_000}});
        for (rows, expected) in [
            (vec![task(false)], [true, false, false]),
            (vec![task(true)], [true, true, false]),
            (vec![task(true), cancel], [false; 3]),
            (vec![wake_up], [true, false, false]),
        ] {
            let mut tasks = Tasks::default();
            rows.iter().for_each(|row| _ = tasks.take(&row.to_string()));
            assert_eq!([0, 5_000_000, 10_000_000].map(|now| tasks.has_any_after(now)), expected);
        }
    }
}
