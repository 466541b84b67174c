//! Looks at processes through `/proc`, and signals them.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::wait::wait_until;

/// One process. Its start time tells it from a later one with the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Clock ticks from boot to its start.
    pub start: u64,
}

/// The fields of `/proc/PID/stat` that the kit uses.
pub(crate) struct Stat {
    pub process: Process,
    pub parent: u32,
    pub session: u32,
    pub ended: bool,
}

impl Stat {
    pub fn read(pid: u32) -> Option<Self> {
        let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // The name before these fields may itself hold spaces and brackets.
        let fields: Vec<&str> = text.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3).copied();
        Some(Self {
            process: Process { pid, start: field(22)?.parse().ok()? },
            parent: field(4)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            // The first thread turns zombie while the others still hold the process's files and locks.
            ended: matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1"),
        })
    }

    pub fn all() -> Vec<Self> {
        let entries = fs::read_dir("/proc").expect("/proc is mounted");
        entries
            .filter_map(|entry| Self::read(entry.ok()?.file_name().to_str()?.parse().ok()?))
            .collect()
    }
}

impl Process {
    /// The live process with this pid, if there is one.
    pub fn find(pid: u32) -> Option<Self> {
        Stat::read(pid).filter(|stat| !stat.ended).map(|stat| stat.process)
    }

    /// Whether it still runs. A zombie does not.
    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Sends a signal to a process that must still be alive.
    #[track_caller]
    pub fn signal(self, signal: Signal) {
        assert!(self.try_signal(signal), "{self:?} had ended before it could be sent {signal:?}");
    }

    pub(crate) fn try_signal(self, signal: Signal) -> bool {
        self.is_alive() && kill_process(self.id(), signal).is_ok()
    }

    /// `kill -9`, and waits until it has ended.
    #[track_caller]
    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.wait_ended();
    }

    /// Waits until it has ended.
    #[track_caller]
    pub fn wait_ended(self) {
        wait_until(&format!("{self:?} ({}) to end", self.command_line()), || !self.is_alive());
    }

    /// The path of its executable, while it lives.
    pub fn executable(self) -> Option<std::path::PathBuf> {
        fs::read_link(format!("/proc/{}/exe", self.pid)).ok()
    }

    /// Its arguments, joined by spaces.
    pub fn command_line(self) -> String {
        String::from_utf8_lossy(&self.read("cmdline")).replace('\0', " ").trim_end().to_owned()
    }

    /// The most memory it has had resident.
    pub fn peak_memory_bytes(self) -> u64 {
        let status = String::from_utf8_lossy(&self.read("status")).into_owned();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak.and_then(|kib| kib.trim().parse::<u64>().ok()).expect("the process is alive") * 1024
    }

    /// Whether it started with `entry`, a `NAME=value`, in its environment.
    pub(crate) fn has_in_environment(self, entry: &[u8]) -> bool {
        self.read("environ").split(|byte| *byte == 0).any(|found| found == entry)
    }

    pub(crate) fn id(self) -> Pid {
        Pid::from_raw(self.pid.cast_signed()).expect("a pid is positive")
    }

    fn read(self, file: &str) -> Vec<u8> {
        fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default()
    }
}
