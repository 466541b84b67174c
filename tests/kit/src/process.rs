//! Looks at processes, and signals them. Descriptors, limits and memory are known only on Linux.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use crate::system;
use crate::system::Stat;
use crate::wait::wait_until;

/// One process. Its start time tells it from a later one with the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Its start: on Linux in clock ticks from boot, and on macOS in seconds from 1970.
    pub start: u64,
}

impl Process {
    pub(crate) fn of(stat: &Stat) -> Self {
        Self { pid: stat.pid, start: stat.start }
    }

    /// The live process with this pid, if there is one.
    pub fn find(pid: u32) -> Option<Self> {
        system::stat(pid).filter(|stat| !stat.ended).as_ref().map(Self::of)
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
        system::executable(self.pid)
    }

    /// Its working folder, while it lives.
    pub fn folder(self) -> Option<PathBuf> {
        system::folder(self.pid)
    }

    /// What each of its open descriptors refers to.
    pub fn descriptors(self) -> BTreeMap<u64, PathBuf> {
        let entries = fs::read_dir(self.in_proc("fd")).into_iter().flatten();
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
        rustix::fs::open(system::input(self.pid), flags, Mode::empty())
            .and_then(tcgetattr)
            .is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ISIG))
    }

    /// Its arguments, joined by spaces.
    pub fn command_line(self) -> String {
        system::command_line(self.pid)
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

    /// Its id, for a system call.
    pub fn id(self) -> Pid {
        Pid::from_raw(self.pid.cast_signed()).expect("a pid is positive")
    }

    fn read(self, file: &str) -> Vec<u8> {
        fs::read(self.in_proc(file)).unwrap_or_default()
    }

    fn in_proc(self, file: &str) -> String {
        assert!(Path::new("/proc/self").exists(), "this test needs Linux's /proc");
        format!("/proc/{}/{file}", self.pid)
    }
}
