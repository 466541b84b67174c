//! Caching what the system says about processes, for work that inspects the same ones repeatedly.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
use crate::linux as system;
#[cfg(target_os = "macos")]
use crate::macos as system;
use crate::process::Process;

thread_local! {
    static SEEN: RefCell<Option<Cache>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Cache {
    processes: HashMap<u32, Option<Process>>,
    executables: HashMap<u32, Option<PathBuf>>,
}

/// Within `work`, a process stays as [`ProcessId::inspect`](super::ProcessId::inspect) first found
/// it. So `work` must be short, and wait for no process to change.
pub fn in_one_look<T>(work: impl FnOnce() -> T) -> T {
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            SEEN.set(None);
        }
    }
    SEEN.set(Some(Cache::default()));
    let _even_after_a_panic = Forget;
    work()
}

pub(super) fn inspect(pid: u32) -> io::Result<Option<Process>> {
    SEEN.with_borrow_mut(|seen| {
        let Some(Cache { processes: seen, .. }) = seen else { return system::inspect(pid) };
        if let Some(found) = seen.get(&pid) {
            return Ok(found.clone());
        }
        Ok(seen.entry(pid).or_insert(system::inspect(pid)?).clone())
    })
}

/// The file that a process runs, whatever link it was started by.
pub fn executable(pid: u32) -> Option<PathBuf> {
    SEEN.with_borrow_mut(|seen| match seen {
        Some(seen) => {
            seen.executables.entry(pid).or_insert_with(|| system::executable(pid)).clone()
        }
        None => system::executable(pid),
    })
}
