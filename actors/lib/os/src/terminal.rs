//! A program that runs in a terminal: whether it reads keys, when it last did, and asking it to end.

use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::termios::{LocalModes, tcgetattr};

use crate::ProcessId;

impl ProcessId {
    fn terminal(self) -> Option<PathBuf> {
        let is_terminal = |path: &PathBuf| {
            path.to_str()
                .is_some_and(|it| it.starts_with("/dev/pts/") || it.starts_with("/dev/ttys"))
        };
        crate::open_files(self.pid).into_iter().find(is_terminal)
    }

    /// How long ago input was last read from its terminal. Linux may give up to 8 s too much.
    pub fn time_since_input(self) -> Option<Duration> {
        self.terminal()?.metadata().ok()?.accessed().ok()?.elapsed().ok()
    }

    /// Whether its terminal passes on each key, as it does until a full-screen program gives it back.
    /// It is `None` if the process has no terminal open that can be looked at.
    pub fn reads_keys(self) -> Option<bool> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let terminal = rustix::fs::open(self.terminal()?, flags, Mode::empty()).ok()?;
        let modes = tcgetattr(terminal).ok()?.local_modes;
        // If it has exited meanwhile, these are the modes of its shell's prompt.
        (!self.is_gone()).then(|| !modes.contains(LocalModes::ICANON))
    }

    /// Sends it `SIGTERM`. First `reset` is written to its terminal, so that the shell's next prompt
    /// is drawn after it.
    pub fn terminate(self, reset: &str) {
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        if !reset.is_empty()
            && let Some(path) = self.terminal()
            && !self.is_gone()
            && let Ok(terminal) = rustix::fs::open(path, flags, Mode::empty())
        {
            let _ = rustix::io::write(terminal, reset.as_bytes());
        }
        self.signal(Signal::TERM);
    }
}
