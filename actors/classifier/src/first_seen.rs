//! Remembering the settings that an agent's process had when it was first looked at.
//!
//! An agent keeps the account that its settings gave it, also once a `git checkout` has taken them
//! away. Each process has a small file with their hash, so a restart of this role forgets nothing.

use std::fs;
use std::path::Path;

use holdfast_os::ProcessId;
use holdfast_protocol::session::short_hash;

/// Whether these are the process's first settings. If that cannot be noted, they count as changed.
pub fn is_unchanged(folder: &Path, process: ProcessId, settings: &str) -> bool {
    let (file, hash) =
        (folder.join(format!("{}-{}", process.pid, process.start)), short_hash(settings));
    if let Ok(first) = fs::read_to_string(&file) {
        return first == hash;
    }
    delete_notes_of_ended(folder);
    fs::create_dir_all(folder).and_then(|()| holdfast_os::file::replace(&file, hash)).is_ok()
}

fn delete_notes_of_ended(folder: &Path) {
    let process_of = |name: &str| {
        let (pid, start) = name.split_once('-')?;
        Some(ProcessId { pid: pid.parse().ok()?, start: start.parse().ok()? })
    };
    for file in folder.read_dir().into_iter().flatten().flatten() {
        if file.file_name().to_str().and_then(process_of).is_some_and(ProcessId::is_gone) {
            let _ = fs::remove_file(file.path());
        }
    }
}
