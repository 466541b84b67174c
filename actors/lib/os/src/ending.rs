//! Asking a program that runs in a terminal to end.

use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;

use crate::ProcessId;

impl ProcessId {
    /// Sends it `SIGTERM`. First `reset` is written to its terminal, so that the shell's next prompt
    /// is drawn after it.
    pub fn terminate(self, reset: &str) {
        let is_terminal = |path: &&std::path::PathBuf| {
            path.to_str()
                .is_some_and(|it| it.starts_with("/dev/pts/") || it.starts_with("/dev/ttys"))
        };
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        if !reset.is_empty()
            && let Some(path) = crate::open_files(self.pid).iter().find(is_terminal)
            && !self.is_gone()
            && let Ok(terminal) = rustix::fs::open(path, flags, Mode::empty())
        {
            let _ = rustix::io::write(terminal, reset.as_bytes());
        }
        self.signal(Signal::TERM);
    }
}
