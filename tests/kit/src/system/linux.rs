//! Linux: `/proc`, and a child subreaper that keeps daemons among this process's descendants.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

use super::Stat;
use crate::sandbox::Sandbox;

/// How long a dead daemon may stay a zombie: about as long as under a slow init.
const REAP_INTERVAL: Duration = Duration::from_millis(50);

pub fn stat(pid: u32) -> Option<Stat> {
    let bytes = read(pid, "stat");
    let text = String::from_utf8_lossy(&bytes);
    // The name before these fields may itself hold spaces and brackets.
    let fields: Vec<&str> = text.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3).copied();
    Some(Stat {
        pid,
        start: field(22)?.parse().ok()?,
        parent: field(4)?.parse().ok()?,
        // The first thread turns zombie while the others still hold the process's files and locks.
        ended: matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1"),
        stopped: field(3)? == "T",
    })
}

pub fn table() -> Vec<Stat> {
    let entries = fs::read_dir("/proc").expect("/proc is mounted");
    entries.filter_map(|entry| stat(entry.ok()?.file_name().to_str()?.parse().ok()?)).collect()
}

/// Whether a search for what the tests started begins at this process: all descend from our children.
pub fn is_root(stat: &Stat, _table: &[Stat]) -> bool {
    stat.parent == std::process::id()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// A path to the process's input.
pub fn input(pid: u32) -> PathBuf {
    format!("/proc/{pid}/fd/0").into()
}

pub fn command_line(pid: u32) -> String {
    String::from_utf8_lossy(&read(pid, "cmdline")).replace('\0', " ").trim_end().to_owned()
}

pub fn has_in_environment(pid: u32, entry: &[u8]) -> bool {
    read(pid, "environ").split(|byte| *byte == 0).any(|found| found == entry)
}

/// Makes a path that runs `program` under its own name. A process is named after even a link.
pub fn alias(program: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, path)
}

/// What Claude Code's registry calls the place in which pids are unique.
pub fn pid_domain() -> Option<String> {
    let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
    let namespace = fs::read_link("/proc/self/ns/pid").expect("our pid namespace");
    Some(format!("linux:{}:{}", machine.trim(), namespace.display()))
}

/// Starts a command as the leader of a session, with these standard streams and their terminal.
#[track_caller]
pub fn start_session(sandbox: &Sandbox, command: &[&str], [input, output, errors]: [OwnedFd; 3]) {
    let mut setsid = sandbox.command("setsid");
    setsid.args(["--fork", "--ctty"]).args(command).stdin(input).stdout(output).stderr(errors);
    assert!(setsid.status().expect("running setsid").success(), "cannot start {command:?}");
}

/// Makes this process the parent of its orphaned descendants, and reaps them as init would.
pub fn adopt_orphans() {
    static ADOPTING: Once = Once::new();
    ADOPTING.call_once(|| {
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
    let ours = session(std::process::id()).expect("our own entry in /proc");
    let threads = fs::read_dir("/proc/self/task").expect("/proc is mounted").flatten();
    let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    let children: String = lists.collect();
    for child in children.split_whitespace().filter_map(|pid| stat(pid.parse().ok()?)) {
        if child.ended && session(child.pid).is_some_and(|its| its != ours) {
            let pid = Pid::from_raw(child.pid.cast_signed()).expect("a pid is positive");
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

/// It is 0 if the session's leader is outside our pid namespace.
fn session(pid: u32) -> Option<u32> {
    let text = String::from_utf8_lossy(&read(pid, "stat")).into_owned();
    text.rsplit_once(')')?.1.split_whitespace().nth(3)?.parse().ok()
}

fn read(pid: u32, file: &str) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()
}
