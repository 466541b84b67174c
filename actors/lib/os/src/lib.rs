//! Everything that differs between operating systems: looking at processes, and a few calls.

pub mod file;
#[cfg(target_os = "linux")]
mod linux;
pub mod listeners;
#[cfg(target_os = "macos")]
mod macos;
pub mod note_file;
pub mod port;
mod probe;
mod process;
mod process_cache;
pub mod shell;
pub mod signal_mask;
pub mod small_file;
pub mod tcp_peer;
mod terminal;
pub mod terminal_session;
pub mod umask;
mod variables;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Pid;
pub use rustix::process::Signal;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(target_os = "macos")]
pub use self::macos::*;
pub use self::probe::Probe;
pub use self::process::{Process, ProcessId};
pub use self::process_cache::{executable, in_one_look};
pub use self::variables::{text_variables, variables, variables_where};

/// The most parents followed from one process: far deeper than real wrappers nest.
const MAX_ANCESTORS: usize = 64;
/// How often to look for what the system cannot announce, for want of a descriptor.
const POLL_PERIOD: Duration = Duration::from_millis(250);

impl From<ProcessId> for (u32, u64) {
    fn from(process: ProcessId) -> (u32, u64) {
        (process.pid, process.start)
    }
}

impl ProcessId {
    /// The process that has this pid or, if there is none, an id that is gone.
    pub fn of_or_gone(pid: u32) -> ProcessId {
        ProcessId::of(pid).unwrap_or(ProcessId { pid, start: 0 })
    }

    /// The process at the other end of a socket.
    pub fn of_peer(stream: &tokio::net::UnixStream) -> ProcessId {
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
        ProcessId::of_or_gone(pid.unwrap_or(0) as u32)
    }

    /// Returns once the process is gone.
    pub async fn exited(self) {
        // Opened before the check below, so that it cannot be of a later process with this pid.
        let mut notice =
            exit_notice(self.pid).and_then(|fd| register(fd.into(), Interest::READABLE));
        while !self.is_gone() {
            match std::mem::replace(&mut notice, Err(io::ErrorKind::Unsupported.into())) {
                Ok(notice) => drop(notice.readable().await),
                Err(_) => tokio::time::sleep(POLL_PERIOD).await,
            }
        }
    }

    /// The process that has this pid now.
    pub fn of(pid: u32) -> Option<ProcessId> {
        inspect(pid).ok().flatten().map(|process| process.id)
    }

    /// Looks at this very process. `None` proves that it is gone; an error proves nothing.
    pub fn inspect(self) -> io::Result<Option<Process>> {
        Ok(process_cache::inspect(self.pid)?.filter(|process| process.id == self))
    }

    /// Whether the process is proved gone.
    pub fn is_gone(self) -> bool {
        matches!(self.inspect(), Ok(None))
    }

    /// Signals the process, unless its pid has passed to another.
    pub fn signal(self, signal: Signal) {
        if let (Ok(Some(_)), Some(pid)) = (self.inspect(), Pid::from_raw(self.pid as i32)) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }
}

/// `process`, its parent, and so on. A parent younger than its child is a reused pid, and ends it.
pub fn lineage(process: Process) -> impl Iterator<Item = Process> {
    let parent = |child: &Process| {
        let parent = inspect(child.parent).ok().flatten()?;
        (parent.id.start <= child.id.start).then_some(parent)
    };
    std::iter::successors(Some(process), parent).take(MAX_ANCESTORS)
}

/// Has the async runtime watch a descriptor.
#[allow(unsafe_code)]
pub fn register(descriptor: Arc<OwnedFd>, interest: Interest) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the descriptor is owned by the value registered, so it stays open and the same.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}

/// Waits until a descriptor takes output, and says `false` if it never will. It is watched only for
/// this wait: a terminal announces room whenever its other end reads, which would be at every key.
pub async fn writable(descriptor: &OwnedFd) -> bool {
    match descriptor.try_clone().and_then(|copy| register(copy.into(), Interest::WRITABLE)) {
        Ok(copy) => copy.writable().await.is_ok_and(|room| !room.ready().is_write_closed()),
        Err(_) => {
            tokio::time::sleep(POLL_PERIOD).await;
            true
        }
    }
}

/// Lets this process open as many files as the system allows it: each session takes a few.
pub fn raise_open_files_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // macOS reports no maximum, and refuses more than this.
    const UNLIMITED: u64 = 10_240;
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(UNLIMITED)), maximum });
}

/// Left to itself, glibc keeps as much free memory as the largest buffer that it has seen freed.
#[allow(unsafe_code)]
pub fn give_back_large_buffers() {
    // SAFETY: it only sets a number in the allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Returns the heap's free pages to the system, which glibc does only for those at its end.
#[allow(unsafe_code)]
pub fn give_back_free_memory() {
    // SAFETY: it touches only memory that the allocator holds as free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Milliseconds on a clock that never jumps, and that every process shares.
pub fn monotonic_ms() -> u64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000
}

/// This program, by its link on `PATH` if it has one: that outlives a package manager's upgrade.
pub fn own_program() -> io::Result<std::path::PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    let mut links = which::which_all_global("holdfast").into_iter().flatten();
    let link =
        links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|to| to == real));
    Ok(link.unwrap_or(real))
}

/// This machine's name, without its domain.
pub fn machine_name() -> String {
    let uname = rustix::system::uname();
    uname.nodename().to_string_lossy().split('.').next().unwrap_or_default().to_owned()
}

/// The bytes of memory that a process and its descendants use.
pub fn tree_memory(pid: u32) -> u64 {
    memory(pid).unwrap_or(0) + children(pid).into_iter().map(tree_memory).sum::<u64>()
}

/// The names of the programs that are shells.
pub const SHELLS: &[&str] = &["bash", "dash", "fish", "ksh", "nu", "sh", "tcsh", "zsh"];

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_child_is_found_under_us_and_is_gone_even_before_it_is_reaped() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let process = inspect(child.id()).unwrap().unwrap();
        assert!(children(std::process::id()).contains(&child.id()));
        assert_eq!(lineage(process.clone()).nth(1).unwrap().id.pid, std::process::id());
        assert!(ProcessId { start: process.id.start + 1, ..process.id }.is_gone());
        assert!(!process.id.is_gone());

        process.id.signal(Signal::KILL);
        let pid = rustix::process::WaitId::Pid(Pid::from_child(&child));
        use rustix::process::WaitIdOptions as Options;
        rustix::process::waitid(pid, Options::EXITED | Options::NOWAIT).unwrap();
        assert!(process.id.is_gone());
        child.wait().unwrap();
    }
}
