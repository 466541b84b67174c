//! Named points at which a debug build can be made to die, so that a test lands a kill in a
//! window too narrow to hit by timing. Release builds have none.

/// Names a folder. A file there arms the point of its name once, and a folder for good.
pub const VARIABLE: &str = "HOLDFAST_CRASH_POINTS";

/// Kills this process if the point is armed.
#[inline(always)]
pub fn point(_name: &str) {
    #[cfg(debug_assertions)]
    if let Some(folder) = std::env::var_os(VARIABLE)
        && let path = std::path::Path::new(&folder).join(_name)
        && (std::fs::remove_file(&path).is_ok() || path.is_dir())
    {
        let _ =
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}
