//! The processes that share one terminal: a session, in the sense of `setsid`.
#![allow(unsafe_code)]

use crate::process::{Process, ProcessId};
use crate::{inspect, pids};

/// Every live process in the session that `leader` started, whether or not the leader still lives.
pub fn members(leader: ProcessId) -> Vec<Process> {
    // A pid is not reused while a session has it as its id, so reuse proves the session empty.
    if leader.pid == 0 || ProcessId::of(leader.pid).is_some_and(|now| now != leader) {
        return Vec::new();
    }
    let is_member = |&pid: &u32| leader_of(pid) == Some(leader.pid);
    pids().into_iter().filter(is_member).filter_map(|pid| inspect(pid).ok().flatten()).collect()
}

/// The pid of the process that started the session of this one.
pub fn leader_of(pid: u32) -> Option<u32> {
    // SAFETY: the call touches no memory.
    u32::try_from(unsafe { libc::getsid(pid as _) }).ok().filter(|_| pid != 0)
}
