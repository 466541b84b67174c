//! Looks at processes through `/proc`, and signals them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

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
    pub stopped: bool,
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
            stopped: field(3)? == "T",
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

    /// Sends a signal, and says whether the process was alive to get it.
    pub fn try_signal(self, signal: Signal) -> bool {
        self.is_alive() && kill_process(self.id(), signal).is_ok()
    }

    /// `kill -9`, and waits until it has ended.
    #[track_caller]
    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.wait_ended();
    }

    /// Kills them so that none is left running to see another go.
    #[track_caller]
    pub fn kill_together(processes: &[Process]) {
        for signal in [Signal::STOP, Signal::KILL] {
            processes.iter().for_each(|process| _ = process.try_signal(signal));
        }
        processes.iter().for_each(|process| process.wait_ended());
    }

    /// Waits until it has ended.
    #[track_caller]
    pub fn wait_ended(self) {
        wait_until(&format!("{self:?} ({}) to end", self.command_line()), || !self.is_alive());
    }

    /// The path of its executable, while it lives.
    pub fn executable(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/exe", self.pid)).ok()
    }

    /// Its working folder, while it lives.
    pub fn folder(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    /// What each of its open descriptors refers to.
    pub fn descriptors(self) -> BTreeMap<u64, PathBuf> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten();
        entries
            .flatten()
            .filter_map(|entry| {
                Some((entry.file_name().to_str()?.parse().ok()?, fs::read_link(entry.path()).ok()?))
            })
            .collect()
    }

    /// Its soft and hard limits on open files.
    pub fn open_files_limits(self) -> [u64; 2] {
        let limits = String::from_utf8_lossy(&self.read("limits")).into_owned();
        let row = limits.lines().find_map(|line| line.strip_prefix("Max open files"));
        let words: Vec<_> = row.expect("the process is alive").split_whitespace().collect();
        [words[0], words[1]].map(|word| word.parse().expect("this limit is always a number"))
    }

    /// Whether its input is a terminal that passes on every key, Ctrl-C too.
    pub fn has_raw_terminal(self) -> bool {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        rustix::fs::open(format!("/proc/{}/fd/0", self.pid), flags, Mode::empty())
            .and_then(tcgetattr)
            .is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ISIG))
    }

    /// Its arguments, joined by spaces.
    pub fn command_line(self) -> String {
        String::from_utf8_lossy(&self.read("cmdline")).replace('\0', " ").trim_end().to_owned()
    }

    /// The most memory it has had resident.
    pub fn peak_memory_bytes(self) -> u64 {
        self.memory_bytes("VmHWM:")
    }

    /// The memory that it has now and that no file backs: heap and stacks.
    pub fn anonymous_memory_bytes(self) -> u64 {
        self.memory_bytes("RssAnon:")
    }

    fn memory_bytes(self, field: &str) -> u64 {
        let status = String::from_utf8_lossy(&self.read("status")).into_owned();
        let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        size.and_then(|kib| kib.trim().parse::<u64>().ok()).expect("the process is alive") * 1024
    }

    /// Whether it started with `entry`, a `NAME=value`, in its environment.
    pub(crate) fn has_in_environment(self, entry: &[u8]) -> bool {
        self.read("environ").split(|byte| *byte == 0).any(|found| found == entry)
    }

    /// Its id, for a system call.
    pub fn id(self) -> Pid {
        Pid::from_raw(self.pid.cast_signed()).expect("a pid is positive")
    }

    fn read(self, file: &str) -> Vec<u8> {
        fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default()
    }
}
