//! Named points at which a debug build can be made to die or to stand still, so that a test lands a
//! kill in a window too narrow to hit by timing. Release builds have none.

/// Names a folder. A file there arms the point of its name once, and a folder for good.
/// A file called `NAME.pause` makes the process stop itself at that point, once, until it gets `SIGCONT`.
pub const VARIABLE: &str = "HOLDFAST_CRASH_POINTS";

/// Kills or stops this process if the point is armed.
#[inline(always)]
pub fn point(_name: &str) {
    #[cfg(debug_assertions)]
    if let Some(folder) = std::env::var_os(VARIABLE) {
        use rustix::process::{Signal, getpid, kill_process};
        let folder = std::path::Path::new(&folder);
        let path = folder.join(_name);
        if std::fs::remove_file(&path).is_ok() || path.is_dir() {
            let _ = kill_process(getpid(), Signal::KILL);
        } else if std::fs::remove_file(folder.join(format!("{_name}.pause"))).is_ok() {
            let _ = kill_process(getpid(), Signal::STOP);
        }
    }
}
