//! Starting a role's process, and learning why it ended.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{fs, io};

use holdfast_protocol::hello::{Channel, Hello};
use holdfast_protocol::{Home, Role};

/// Variables that describe the terminal, agent or service manager that started a command. The
/// service outlives that place, and what it starts must not believe itself there.
pub const CALLER_VARIABLES: &[&str] = &[
    holdfast_wire::terminal::SESSION_VARIABLE,
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
    "TMUX",
    "TMUX_PANE",
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_CHILD_SESSION",
];

/// More than any error that a role ends with.
const MAX_LAST_WORDS_BYTES: usize = 4096;

/// The command that runs `role` detached: in a session of its own, holding nothing of ours.
pub fn command(role: Role) -> io::Result<Command> {
    command_through(&[], role)
}

/// The same, by way of a command that takes a program as its last arguments and becomes it.
#[allow(unsafe_code)]
pub fn command_through(wrapper: &[&str], role: Role) -> io::Result<Command> {
    let executable = executable()?;
    let mut words = wrapper.iter().map(OsStr::new).chain([executable.as_os_str()]);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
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
            holdfast_os::keep_only_standard_streams();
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
        _ => holdfast_os::running_executable(),
    }
}

/// What this program says of itself, with the age of its file.
pub fn own_hello() -> &'static Hello {
    static HELLO: OnceLock<Hello> = OnceLock::new();
    HELLO.get_or_init(|| {
        let file = holdfast_os::running_executable().and_then(fs::metadata);
        let built = file.map_or(0, |file| file.mtime().max(0) as u64);
        Hello { built, ..Hello::new(Channel::Calls) }
    })
}

/// A role's standard error, for when the disk would not take its last words.
pub struct Stderr(io::PipeReader);

impl Stderr {
    /// Connects it. Neither end ever waits, and the role may outlive the reader.
    pub fn of(command: &mut Command) -> io::Result<Stderr> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        command.stderr(writer);
        Ok(Stderr(reader))
    }

    /// The error that the role printed as it ended.
    pub fn last_words(&self) -> Option<String> {
        let mut bytes = [0; MAX_LAST_WORDS_BYTES];
        let length = rustix::io::read(&self.0, &mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes[..length]);
        Some(text.lines().last()?.strip_prefix("holdfast: ")?.to_owned())
    }
}

/// An adopted role has no pipe to its supervisor, so last words also go to a file.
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
