//! Starting a role's process, and learning why it ended.

use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use holdfast_protocol::{Home, Role};

use crate::os;

/// Variables that describe the terminal or agent that a command was typed in. The service
/// outlives that place, and what it starts must not believe itself there.
pub const CALLER_VARIABLES: &[&str] = &[
    holdfast_protocol::messages::terminal::SESSION_VARIABLE,
    "TMUX",
    "TMUX_PANE",
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_CHILD_SESSION",
];

/// The command that runs `role` detached: in a session of its own, holding nothing of ours.
#[allow(unsafe_code)]
pub fn command(role: Role) -> io::Result<Command> {
    let mut command = Command::new(executable()?);
    match role {
        Role::Supervisor => command.args(["service", "run"]),
        _ => command.args(["role", role.name()]),
    };
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    for name in CALLER_VARIABLES {
        command.env_remove(name);
    }
    if let Some(folder) = std::env::var_os(Home::VARIABLE).filter(|value| !value.is_empty()) {
        command.env(Home::VARIABLE, std::path::absolute(folder)?);
    }
    // SAFETY: both calls are plain system calls, which allocate nothing and take no lock.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            os::keep_only_standard_streams();
            Ok(())
        });
    }
    Ok(command)
}

/// The file that this program was started from, or the program itself if that file has gone.
pub fn executable() -> io::Result<PathBuf> {
    static STARTED_FROM: OnceLock<Option<PathBuf>> = OnceLock::new();
    match STARTED_FROM.get_or_init(|| std::env::current_exe().ok()) {
        Some(path) if path.exists() => Ok(path.clone()),
        _ => os::running_executable(),
    }
}

/// Roles outlive the supervisor, so their last words go to a file and not down a pipe.
fn last_words_file(home: &Home, role: Role) -> PathBuf {
    home.run_folder().join(format!("{role}.error"))
}

pub(crate) fn leave_last_words(home: &Home, role: Role, error: &str) {
    let _ = fs::write(last_words_file(home, role), error);
}

/// The error that a role exited with, once.
pub fn take_last_words(home: &Home, role: Role) -> Option<String> {
    let path = last_words_file(home, role);
    let words = fs::read_to_string(&path).ok()?;
    let _ = fs::remove_file(path);
    Some(words).filter(|words| !words.is_empty())
}
