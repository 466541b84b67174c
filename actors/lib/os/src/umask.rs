//! Running a program with the user's umask. The service's own makes every new file private.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::Mode;

/// The umask for a request that comes from no shell.
pub const USUAL: u32 = 0o022;

pub fn set_for(command: &mut Command, umask: u32) {
    let umask = Mode::from_raw_mode((umask & 0o777) as _);
    // SAFETY: this is a plain system call, which allocates nothing and takes no lock.
    unsafe {
        command.pre_exec(move || {
            rustix::process::umask(umask);
            Ok(())
        });
    }
}
