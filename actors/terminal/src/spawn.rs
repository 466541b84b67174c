//! Starting a program on a new PTY, as if its caller had.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Context;
use holdfast_os::{SHELLS, umask};
use holdfast_protocol::escrow::EscrowId;
use holdfast_runtime::launch;
use holdfast_wire::terminal::{Caller, SESSION_VARIABLE, Size};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit};
use rustix::pty::OpenptFlags;
use rustix::termios::{InputModes, OptionalActions, Winsize};
use tokio::process::{Child, Command};

use crate::scope;

/// The caller's shell.
pub fn shell(caller: &Caller) -> OsString {
    let named =
        caller.environment.iter().find(|(name, value)| name == "SHELL" && !value.is_empty());
    named.map_or_else(|| "/bin/sh".into(), |(_, shell)| shell.clone())
}

/// The shell that `command` starts, or else the caller's.
pub fn shell_of(command: &[OsString], caller: &Caller) -> OsString {
    let name = command.first().and_then(|program| Path::new(program).file_name());
    let is_shell = name.is_some_and(|name| SHELLS.iter().any(|shell| name == *shell));
    let is_interactive = !command.iter().any(|word| word == "-c");
    if is_shell && is_interactive { command[0].clone() } else { shell(caller) }
}

pub fn set_size(master: impl AsFd, Size { columns, rows }: Size) {
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    let _ = rustix::termios::tcsetwinsize(master, size);
}

fn open_pty(size: Size) -> io::Result<(OwnedFd, File)> {
    let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    rustix::pty::grantpt(&master)?;
    rustix::pty::unlockpt(&master)?;
    let name = rustix::pty::ptsname(&master, Vec::new())?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(OsStr::from_bytes(name.as_bytes()), flags, Mode::empty())?;
    let mut modes = rustix::termios::tcgetattr(&slave)?;
    modes.input_modes |= InputModes::IUTF8;
    rustix::termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
    set_size(&slave, size);
    Ok((master, slave.into()))
}

/// Runs `command`, or else the caller's shell, as the leader of a session on a new PTY.
#[allow(unsafe_code)]
pub fn spawn(
    id: EscrowId,
    command: &[OsString],
    folder: &Path,
    caller: &Caller,
) -> anyhow::Result<(OwnedFd, Child)> {
    let (master, slave) = open_pty(caller.size).context("cannot open a PTY")?;
    let program = command.first().cloned().unwrap_or_else(|| shell(caller));
    let mut child = Command::new(&program);
    child.args(command.iter().skip(1)).current_dir(folder);
    child.env_clear().env("TERM", "xterm-256color");
    let is_inherited =
        |name: &OsString| !launch::CALLER_VARIABLES.iter().any(|left_out| name == left_out);
    child.envs(caller.environment.iter().filter(|(name, _)| is_inherited(name)).cloned());
    child.env(SESSION_VARIABLE, id.to_string()).env("PWD", folder);
    let copy = || slave.try_clone().context("cannot open a PTY");
    child.stdin(copy()?).stdout(copy()?).stderr(copy()?);

    umask::set_for(child.as_std_mut(), caller.umask);
    let files = caller.open_files_limit;
    // SAFETY: these are plain system calls, which allocate nothing and take no lock.
    unsafe {
        child.pre_exec(move || {
            rustix::process::setsid()?;
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            // Whoever started the service may have been ignoring some signals, which the program would inherit.
            (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
            holdfast_os::keep_only_standard_streams();
            let limit = Rlimit { current: files, ..rustix::process::getrlimit(Resource::Nofile) };
            let _ = rustix::process::setrlimit(Resource::Nofile, limit);
            Ok(())
        });
    }
    Ok((master, scope::spawn(id, child).with_context(|| format!("cannot run {program:?}"))?))
}
