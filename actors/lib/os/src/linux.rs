//! Linux: processes as `/proc` shows them.

use std::borrow::Borrow;
use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use rustix::io::Errno;

use crate::process::{Process, ProcessId};

/// The most of a command line that is read; a prompt given as an argument can be far longer.
const MAX_ARGUMENT_BYTES: u64 = 64 << 10;

/// The process with this pid. `None` proves that there is none; a zombie counts as none.
pub fn inspect(pid: u32) -> io::Result<Option<Process>> {
    read_status(pid, open_status(pid))
}

pub(super) fn open_status(pid: u32) -> io::Result<File> {
    File::open(format!("/proc/{pid}/stat"))
}

pub(super) fn read_status(
    pid: u32,
    file: io::Result<impl Borrow<File>>,
) -> io::Result<Option<Process>> {
    let mut stat = [0; 1024];
    match file.and_then(|file| file.borrow().read_at(&mut stat, 0)) {
        Ok(length) => parse_stat(pid, &String::from_utf8_lossy(&stat[..length]))
            .ok_or_else(|| io::Error::other(format!("/proc/{pid}/stat is malformed"))),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::NOENT | Errno::SRCH) => Ok(None),
            _ => Err(error),
        },
    }
}

/// The name stands in brackets and may itself hold any, so fields are counted from the last.
fn parse_stat(pid: u32, stat: &str) -> Option<Option<Process>> {
    let (head, tail) = stat.rsplit_once(") ")?;
    let mut fields = tail.split(' ');
    let state = fields.next()?;
    if matches!(state, "Z" | "X") {
        return Some(None);
    }
    Some(Some(Process {
        name: head.split_once('(')?.1.to_owned(),
        stopped: state == "T",
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
        foreground_group: fields.nth(2)?.parse().ok().filter(|&group| group > 0),
        is_fork: fields.next()?.parse::<u32>().ok()? & libc::PF_FORKNOEXEC as u32 != 0,
        id: ProcessId { pid, start: fields.nth(12)?.parse().ok()? },
    }))
}

/// Every pid that is in use.
pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Whether a process ignores `SIGHUP`, as `nohup` arranges.
pub fn ignores_hang_up(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (libc::SIGHUP - 1)) != 0)
}

/// The children of every thread of a process.
pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let pids =
        |list: String| list.split(' ').filter_map(|pid| pid.parse().ok()).collect::<Vec<_>>();
    lists.flat_map(pids).collect()
}

/// A process's command line, the program first.
pub fn arguments(pid: u32) -> Vec<String> {
    let mut bytes = Vec::new();
    let _ = File::open(format!("/proc/{pid}/cmdline"))
        .and_then(|file| file.take(MAX_ARGUMENT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// A process's environment, with a NUL after each entry. The kernel limits its size.
pub(super) fn environment(pid: u32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

/// The file that a process runs, whatever link it was started by.
pub(super) fn executable(pid: u32) -> Option<PathBuf> {
    let path = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    // The kernel adds this once an upgrade has replaced the file.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Some(replaced.map(PathBuf::from).unwrap_or(path))
}

/// A process's working folder.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// The files that a process has open.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
}

/// When a process started, in seconds since 1970.
pub fn started_at(process: ProcessId) -> Option<u64> {
    static BOOTED_AT: OnceLock<Option<u64>> = OnceLock::new();
    let booted_at = BOOTED_AT.get_or_init(|| {
        let stat = fs::read_to_string("/proc/stat").ok()?;
        stat.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok())
    });
    Some((*booted_at)? + process.start / rustix::param::clock_ticks_per_second())
}

/// How long the cores have been idle since the boot, all added together.
pub fn idle_time() -> Option<std::time::Duration> {
    let times = fs::read_to_string("/proc/uptime").ok()?;
    std::time::Duration::try_from_secs_f64(times.split_whitespace().nth(1)?.parse().ok()?).ok()
}

/// A descriptor that becomes readable when the process exits.
pub(super) fn exit_notice(pid: u32) -> io::Result<std::os::fd::OwnedFd> {
    let pid = rustix::process::Pid::from_raw(pid as i32).ok_or(Errno::SRCH)?;
    Ok(rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())?)
}

/// What names this boot of the machine.
pub fn boot_id() -> io::Result<String> {
    Ok(fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned())
}

/// A path that runs this very program, even after its file was deleted or replaced.
pub fn running_executable() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// Marks every descriptor above standard error close-on-exec. Safe between fork and exec.
#[allow(unsafe_code)]
pub fn keep_only_standard_streams() {
    // SAFETY: neither call touches memory, and both only set a flag on descriptors.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            // Before Linux 5.11. What we open is close-on-exec already, and inherited ones are low.
            (3..1024).for_each(|fd| _ = libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC));
        }
    }
}

/// The bytes of memory that a process uses, with shared pages split among their users.
pub(super) fn memory(pid: u32) -> Option<u64> {
    let totals = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let line = totals.lines().find_map(|line| line.strip_prefix("Pss:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// Writes up to `count` bytes from the position of `file`. The system moves that position by what
/// it has written, even if this process is killed meanwhile.
pub fn send_file(to: impl AsFd, file: &File, count: usize) -> io::Result<usize> {
    Ok(rustix::fs::sendfile(to, file, None, count)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_imitates_fields_does_not_shift_them() {
        let stat = "7 (a) Z 1 (b) T 5 6 5 34816 9 4194368 0 0 0 0 0 0 0 0 20 0 1 0 4242 0 0";
        let expected = Process {
            id: ProcessId { pid: 7, start: 4242 },
            name: "a) Z 1 (b".into(),
            parent: 5,
            group: 6,
            foreground_group: Some(9),
            stopped: true,
            is_fork: true,
        };
        assert_eq!(parse_stat(7, stat), Some(Some(expected)));
    }
}
