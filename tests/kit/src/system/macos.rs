//! macOS: `sysinfo` and `ps`. Nothing here is particular to it, so this file can be tried on Linux.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io, thread};

use rustix::process::{getpgrp, ioctl_tiocsctty, setpgid, setsid};
use sysinfo::UpdateKind::Always;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::Stat;
use crate::sandbox::Sandbox;

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn load(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> System {
    let mut system = System::new().expect("sysinfo knows this system");
    system.refresh_processes_specifics(which, true, details);
    system
}

fn look<T>(pid: u32, details: ProcessRefreshKind, read: impl Fn(&Process) -> T) -> Option<T> {
    let pid = Pid::from_u32(pid);
    load(ProcessesToUpdate::Some(&[pid]), details).process(pid).map(read)
}

fn stat_of(process: &Process) -> Stat {
    Stat {
        pid: process.pid().as_u32(),
        start: process.start_time(),
        parent: process.parent().map_or(0, Pid::as_u32),
        ended: matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead),
        stopped: process.status() == ProcessStatus::Stop,
    }
}

/// A process that we may not look at has no start time, and counts as none.
pub fn stat(pid: u32) -> Option<Stat> {
    look(pid, basics(), stat_of).filter(|stat| stat.start != 0)
}

/// Leaves out what began before the tests did, which they cannot have started.
pub fn table() -> Vec<Stat> {
    let us = stat(std::process::id()).expect("our own process");
    let system = load(ProcessesToUpdate::All, basics());
    system.processes().values().map(stat_of).filter(|stat| stat.start >= us.start).collect()
}

/// Whether a search for what the tests started begins at this process: any orphan may be theirs.
pub fn is_root(stat: &Stat, table: &[Stat]) -> bool {
    !table.iter().any(|other| other.pid == stat.parent)
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    // The system gives the path that it was started by, which may be a link.
    look(pid, basics().with_exe(Always), |process| process.exe()?.canonicalize().ok())?
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    look(pid, basics().with_cwd(Always), |process| process.cwd().map(Path::to_owned))?
}

/// A path to the process's controlling terminal, which stands in for its input.
pub fn input(pid: u32) -> PathBuf {
    let listed = Command::new("/bin/ps").args(["-o", "tty=", "-p", &pid.to_string()]).output();
    Path::new("/dev").join(String::from_utf8_lossy(&listed.expect("running ps").stdout).trim())
}

pub fn command_line(pid: u32) -> String {
    let line = look(pid, basics().with_cmd(Always), |process| process.cmd().join(OsStr::new(" ")));
    line.unwrap_or_default().to_string_lossy().into_owned()
}

/// macOS hides the environment of Apple's own programs, so `tests/macos` uses Homebrew's.
pub fn has_in_environment(pid: u32, entry: &[u8]) -> bool {
    let has = |process: &Process| process.environ().iter().any(|found| found.as_bytes() == entry);
    look(pid, basics().with_environ(Always), has) == Some(true)
}

/// Makes a path that runs `program` under its own name. Through a link, it would get the target's.
pub fn alias(program: &Path, path: &Path) -> io::Result<()> {
    fs::copy(program, path).map(drop)
}

/// What Claude Code's registry says here is not known.
pub fn pid_domain() -> Option<String> {
    None
}

/// Starts a command as the leader of a session, with these standard streams and their terminal.
#[track_caller]
#[allow(unsafe_code)]
pub fn start_session(sandbox: &Sandbox, command: &[&str], [input, output, errors]: [OwnedFd; 3]) {
    let mut leader = sandbox.command(command[0]);
    leader.args(&command[1..]).stdin(input).stdout(output).stderr(errors);
    let our_group = getpgrp();
    // SAFETY: these are plain system calls, which allocate nothing and take no lock.
    unsafe {
        leader.pre_exec(move || {
            // The sandbox made it the leader of a group, and those cannot start a session.
            setpgid(None, Some(our_group))?;
            setsid()?;
            Ok(ioctl_tiocsctty(rustix::stdio::stdin())?)
        });
    }
    match leader.spawn() {
        Ok(mut child) => drop(thread::spawn(move || child.wait())),
        Err(error) => panic!("cannot start {command:?}: {error}"),
    }
}

/// macOS gives every orphan to launchd, which reaps it.
pub fn adopt_orphans() {}
