//! What differs between systems: how processes are looked at, started on a terminal and adopted.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::*;
#[cfg(target_os = "macos")]
pub(crate) use self::macos::*;

/// A process's entry in the system's table.
pub(crate) struct Stat {
    pub pid: u32,
    pub start: u64,
    pub parent: u32,
    pub ended: bool,
    pub stopped: bool,
}
