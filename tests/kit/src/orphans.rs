//! Keeps daemons among this process's descendants, so that a sandbox can find and end its own and no others.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;
use std::thread;
use std::time::Duration;

use rustix::process::{Signal, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

use crate::process::{Process, Stat};
use crate::wait::retry;

/// How long a dead daemon may stay a zombie: about as long as under a slow init.
const REAP_INTERVAL: Duration = Duration::from_millis(50);

/// Makes this process the parent of its orphaned descendants, and reaps them as init would.
pub(crate) fn adopt() {
    static ADOPTING: Once = Once::new();
    ADOPTING.call_once(|| {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
            .expect("becoming a child subreaper");
        thread::spawn(|| {
            loop {
                thread::sleep(REAP_INTERVAL);
                reap();
            }
        });
    });
}

/// A zombie in our own session is left alone, since a `Child` may be about to ask for its exit status.
fn reap() {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if !matches!(waitid(WaitId::All, peek), Ok(Some(_))) {
        return;
    }
    let us = Stat::read(std::process::id()).expect("our own entry in /proc");
    let threads = std::fs::read_dir("/proc/self/task").expect("/proc is mounted").flatten();
    let lists = threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok());
    let children: String = lists.collect();
    for stat in children.split_whitespace().filter_map(|pid| Stat::read(pid.parse().ok()?)) {
        if stat.ended && stat.session != us.session {
            let _ = waitpid(Some(stat.process.id()), WaitOptions::NOHANG);
        }
    }
}

/// Our live descendants that have this `HOME`, and all of theirs.
pub(crate) fn with_home(home: &Path) -> Vec<Process> {
    let entry = [b"HOME=", home.as_os_str().as_bytes()].concat();
    let table = Stat::all();
    let mut found = Vec::new();
    let mut parents = vec![(std::process::id(), false)];
    while let Some((parent, parent_matches)) = parents.pop() {
        for child in table.iter().filter(|stat| stat.parent == parent && !stat.ended) {
            let matches = parent_matches || child.process.has_in_environment(&entry);
            if matches {
                found.push(child.process);
            }
            parents.push((child.process.pid, matches));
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
