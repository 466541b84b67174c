//! macOS: processes as libproc and sysctl show them.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use crate::process::{Process, ProcessId};

/// `kern.argmax`. Given less room, the kernel returns the end of the area and not its start.
const ARGUMENT_AREA_BYTES: usize = 1 << 20;
const MAX_CHILDREN: usize = 4096;
const MAX_OPEN_FILES: usize = 4096;
/// From `sys/proc_info.h`: the process has called `exec`.
const PROC_FLAG_EXEC: u32 = 0x4000;
const MICROSECONDS: u64 = 1_000_000;

/// `PROC_PIDFDVNODEPATHINFO` of `<sys/proc_info.h>`, which the libc crate lacks.
const DESCRIPTOR_PATH: c_int = 2;

/// `vnode_fdinfowithpath` of the same header.
#[repr(C)]
struct DescriptorPath {
    _proc_fileinfo: [u64; 3],
    vnode: libc::vnode_info_path,
}

/// Has `call` fill a `T`, given its address and size.
///
/// # Safety
/// Any bytes must be a valid `T`, and `call` may write no more than the size.
unsafe fn filled<T>(call: impl FnOnce(*mut libc::c_void, c_int) -> c_int) -> io::Result<T> {
    let (mut value, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    match call(value.as_mut_ptr().cast(), size) {
        // SAFETY: the caller's promise.
        written if written == size => Ok(unsafe { value.assume_init() }),
        _ => Err(io::Error::last_os_error()),
    }
}

fn until_nul(letters: &[c_char]) -> OsString {
    OsString::from_vec(letters.iter().take_while(|&&one| one != 0).map(|&one| one as u8).collect())
}

fn path_of(vnode: &libc::vnode_info_path) -> PathBuf {
    until_nul(vnode.vip_path.as_flattened()).into()
}

/// The process with this pid. `None` proves that there is none; a zombie counts as none.
pub fn inspect(pid: u32) -> io::Result<Option<Process>> {
    // SAFETY: the structure is plain numbers, and the call is told its size.
    let info = unsafe {
        filled::<libc::proc_bsdinfo>(|at, size| {
            libc::proc_pidinfo(pid as c_int, libc::PROC_PIDTBSDINFO, 0, at, size)
        })
    };
    match info {
        Ok(info) if info.pbi_status == libc::SZOMB => Ok(None),
        Ok(info) => Ok(Some(Process {
            id: ProcessId {
                pid,
                start: info.pbi_start_tvsec * MICROSECONDS + info.pbi_start_tvusec,
            },
            name: until_nul(&info.pbi_comm).to_string_lossy().into_owned(),
            parent: info.pbi_ppid,
            group: info.pbi_pgid,
            foreground_group: Some(info.e_tpgid).filter(|&group| group as i32 > 0),
            stopped: info.pbi_status == libc::SSTOP,
            is_fork: info.pbi_flags & PROC_FLAG_EXEC == 0,
        })),
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Every pid that is in use.
pub fn pids() -> Vec<u32> {
    /// macOS has no higher pid.
    const MAX_PID: usize = 99_999;
    let mut pids = vec![0u32; MAX_PID];
    let size = size_of_val(&pids[..]) as c_int;
    // SAFETY: the call is told the buffer's size.
    unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.retain(|&pid| pid != 0);
    pids
}

/// libproc does not say which signals a process ignores. Such a process shows by outliving its terminal.
pub fn ignores_hang_up(_pid: u32) -> bool {
    false
}

/// The children of a process.
pub fn children(pid: u32) -> Vec<u32> {
    let mut pids = vec![0u32; MAX_CHILDREN];
    let size = size_of_val(&pids[..]) as c_int;
    // SAFETY: the call is told the buffer's size.
    unsafe { libc::proc_listchildpids(pid as c_int, pids.as_mut_ptr().cast(), size) };
    pids.retain(|&pid| pid != 0);
    pids
}

/// How many arguments a process has, and then its arguments followed by its environment.
fn argument_area(pid: u32) -> Option<(usize, Vec<Vec<u8>>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    let (mut area, mut size) = (vec![0u8; ARGUMENT_AREA_BYTES], ARGUMENT_AREA_BYTES);
    // SAFETY: the call is told the size of both buffers.
    let failed = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, area.as_mut_ptr().cast(), &mut size, null_mut(), 0) != 0
    };
    // The area holds their count, the program's path, padding, and then the arguments.
    let (count, rest) = area[..size].split_first_chunk().filter(|_| !failed)?;
    let words = rest.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    Some((u32::from_ne_bytes(*count) as usize, words.map(<[u8]>::to_vec).collect()))
}

/// A process's command line, the program first.
pub fn arguments(pid: u32) -> Vec<String> {
    let (count, words) = argument_area(pid).unwrap_or_default();
    words.iter().take(count).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// A process's environment, with a NUL between entries.
pub(super) fn environment(pid: u32) -> Option<Vec<u8>> {
    let (count, words) = argument_area(pid)?;
    Some(words.get(count..)?.join(&0u8))
}

/// The file that a process runs, whatever link it was started by.
pub(super) fn executable(pid: u32) -> Option<PathBuf> {
    let mut path = [0 as c_char; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the call is told the buffer's size.
    let length =
        unsafe { libc::proc_pidpath(pid as c_int, path.as_mut_ptr().cast(), path.len() as u32) };
    (length > 0).then(|| until_nul(&path).into())
}

/// A process's working folder.
pub fn working_folder(pid: u32) -> Option<PathBuf> {
    // SAFETY: the structure is plain numbers, and the call is told its size.
    let info = unsafe {
        filled::<libc::proc_vnodepathinfo>(|at, size| {
            libc::proc_pidinfo(pid as c_int, libc::PROC_PIDVNODEPATHINFO, 0, at, size)
        })
    };
    Some(path_of(&info.ok()?.pvi_cdir))
}

/// The files that a process has open.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let mut listed = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MAX_OPEN_FILES];
    let (at, size) = (listed.as_mut_ptr().cast(), size_of_val(&listed[..]) as c_int);
    // SAFETY: the call is told the buffer's size.
    unsafe { libc::proc_pidinfo(pid as c_int, libc::PROC_PIDLISTFDS, 0, at, size) };
    let path = |file: &libc::proc_fdinfo| {
        // SAFETY: the structure is plain numbers, and the call is told its size.
        let info = unsafe {
            filled::<DescriptorPath>(|at, size| {
                libc::proc_pidfdinfo(pid as c_int, file.proc_fd, DESCRIPTOR_PATH, at, size)
            })
        };
        Some(path_of(&info.ok()?.vnode))
    };
    let files = listed.iter().filter(|file| file.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32);
    files.filter_map(path).collect()
}

/// When a process started, in seconds since 1970.
pub fn started_at(process: ProcessId) -> Option<u64> {
    Some(process.start / MICROSECONDS)
}

/// A descriptor that becomes readable when the process exits: a kqueue with that one event.
pub(super) fn exit_notice(pid: u32) -> io::Result<OwnedFd> {
    // SAFETY: the call touches no memory.
    let queue = match unsafe { libc::kqueue() } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: a descriptor that the call returns is open, and nobody else's.
        queue => unsafe { OwnedFd::from_raw_fd(queue) },
    };
    let exit = libc::kevent {
        ident: pid as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: null_mut(),
    };
    // SAFETY: one change is read, and no event is written.
    match unsafe { libc::kevent(queue.as_raw_fd(), &exit, 1, null_mut(), 0, null()) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(queue),
    }
}

/// How long the cores have been idle. It is not asked on macOS.
pub fn idle_time() -> Option<std::time::Duration> {
    None
}

/// What names this boot of the machine.
pub fn boot_id() -> io::Result<String> {
    let mut id = [0u8; 64];
    let (name, mut size) = (c"kern.bootsessionuuid".as_ptr(), id.len());
    // SAFETY: the call is told the buffer's size.
    if unsafe { libc::sysctlbyname(name, id.as_mut_ptr().cast(), &mut size, null_mut(), 0) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(CStr::from_bytes_until_nul(&id).map_err(io::Error::other)?.to_string_lossy().into_owned())
}

/// This program's path. macOS cannot run a file that has been deleted.
pub fn running_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Marks every descriptor above standard error close-on-exec. Safe between fork and exec.
pub fn keep_only_standard_streams() {
    // All of them, since macOS cannot open a socket or receive a descriptor close-on-exec.
    // SAFETY: neither call touches memory.
    unsafe {
        (3..libc::getdtablesize())
            .for_each(|fd| _ = libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC))
    }
}

/// The bytes of memory that a process has resident.
pub(super) fn memory(pid: u32) -> Option<u64> {
    let listed = std::process::Command::new("/bin/ps")
        .args(["-o", "rss=", "-p", &pid.to_string()])
        .output()
        .ok()?;
    Some(String::from_utf8_lossy(&listed.stdout).trim().parse::<u64>().ok()? << 10)
}

/// macOS sends files to sockets only.
pub fn send_file(
    _to: impl std::os::fd::AsFd,
    _file: &std::fs::File,
    _count: usize,
) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
