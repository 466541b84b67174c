//! Finds and ends a sandbox's processes, daemons too, and no others.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::process::Signal;

use crate::process::Process;
use crate::system;
use crate::system::Stat;
use crate::wait::retry;

/// The live processes that have this `HOME`, which is one sandbox's alone, and all their descendants.
pub(crate) fn with_home(home: &Path) -> Vec<Process> {
    let entry = [b"HOME=", home.as_os_str().as_bytes()].concat();
    let mut table = system::table();
    table.retain(|stat| !stat.ended);
    let mut found = Vec::new();
    let mut parents = vec![(None, false)];
    while let Some((parent, parent_matches)) = parents.pop() {
        let is_child = |stat: &&Stat| match parent {
            Some(pid) => stat.parent == pid,
            None => system::is_root(stat, &table),
        };
        for child in table.iter().filter(is_child) {
            let matches = parent_matches || system::has_in_environment(child.pid, &entry);
            if matches {
                found.push(Process::of(child));
            }
            parents.push((Some(child.pid), matches));
        }
    }
    found
}

/// Kills everything that [`with_home`] finds. The error lists those that would not die.
pub(crate) fn end_with_home(home: &Path) -> Result<(), Vec<Process>> {
    // A process shows no environment in the middle of an exec, so one empty look proves nothing.
    const EMPTY_LOOKS_NEEDED: u32 = 3;
    let mut empty_looks = 0;
    let mut dying = Vec::new();
    retry(|| {
        dying.extend(with_home(home));
        dying.retain(|process| process.try_signal(Signal::KILL));
        empty_looks = if dying.is_empty() { empty_looks + 1 } else { 0 };
        if empty_looks < EMPTY_LOOKS_NEEDED { Err(dying.clone()) } else { Ok(()) }
    })
}
