//! Telling a session's own processes from those that serve many sessions, or the user.

use std::ffi::OsStr;
use std::path::Path;

use holdfast_agents::Rulebook;
use holdfast_agents::environment::PORT_VARIABLE;
use holdfast_board::observation::Observation;
use holdfast_os::{Process, SHELLS, terminal_session};

/// A terminal multiplexer's server has the folder in which it was first started.
const MULTIPLEXERS: &[&str] = &["screen", "tmux", "zellij"];
/// Editors with windows of their own. One that runs in a terminal is known by reading keys.
const EDITORS: &[&str] = &[
    "clion",
    "code",
    "code-insiders",
    "codium",
    "cursor",
    "electron",
    "emacs",
    "gedit",
    "goland",
    "gvim",
    "idea",
    "kate",
    "neovide",
    "nvim",
    "phpstorm",
    "pycharm",
    "rubymine",
    "rustrover",
    "sublime_text",
    "webstorm",
    "windsurf",
    "zed",
    "zed-editor",
];

/// What a process has to do with the daemons that agents' sessions share.
#[derive(Debug, Default, PartialEq)]
pub enum Daemon {
    #[default]
    Unrelated,
    /// It is such a daemon, or a helper that the daemon looks after, such as a tool server.
    Part,
    /// The daemon runs it for a conversation, which it may name.
    Command(Option<String>),
}

fn variable(process: &Process, name: &str) -> Option<String> {
    holdfast_os::variables(process.id.pid, &[name])?.remove(name)
}

pub fn daemon_of(process: &Process, book: &Rulebook) -> Daemon {
    for above in holdfast_os::lineage(process.clone()) {
        let Some(rules) = book.agents.iter().find(|it| it.is_shared_daemon(&above)) else {
            continue;
        };
        return match &rules.conversation_variable {
            _ if above.id == process.id => Daemon::Part,
            Some(name) => {
                variable(process, name).map_or(Daemon::Part, |id| Daemon::Command(Some(id)))
            }
            None => Daemon::Command(None),
        };
    }
    Daemon::Unrelated
}

/// Linux calls tmux's server `tmux: server`.
fn is_one_of(names: &[&str], process: &Process) -> bool {
    names
        .iter()
        .any(|name| process.name.split(':').next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
}

pub fn is_multiplexer(process: &Process) -> bool {
    is_one_of(MULTIPLEXERS, process)
}

pub fn is_editor(process: &Process) -> bool {
    is_one_of(EDITORS, process)
}

/// Whether it is a role or a client of Holdfast.
pub fn is_holdfast(process: &Process) -> bool {
    let Some(program) = holdfast_os::executable(process.id.pid) else { return false };
    program.file_name() == Some(OsStr::new("holdfast"))
        || Some(program) == holdfast_os::executable(std::process::id())
}

/// Whether it is a shell that takes its commands from a terminal.
pub fn is_interactive_shell(process: &Process) -> bool {
    if !SHELLS.contains(&&*process.name) || process.foreground_group.is_none() {
        return false;
    }
    let arguments = holdfast_os::arguments(process.id.pid);
    let words = arguments.get(1..).unwrap_or_default();
    let is_file_option = |word: &String| word == "--rcfile" || word == "--init-file";
    let leads = terminal_session::leader_of(process.id.pid) == Some(process.id.pid);
    words.iter().all(|word| word.starts_with('-'))
        || leads && words.iter().any(|word| word == "-i" || is_file_option(word))
}

/// Whether the user ran the session's agent from a shell of their own, which has other uses.
pub fn is_run_by_hand(seen: &Observation) -> bool {
    let first = seen.pane.process.inspect().ok().flatten().filter(|_| !seen.is_stopped);
    seen.agent.is_some() && first.is_some_and(|first| is_interactive_shell(&first))
}

/// Whether a command of Holdfast's runs below this process.
pub fn runs_holdfast(pid: u32) -> bool {
    holdfast_os::children(pid).into_iter().any(|child| {
        holdfast_os::inspect(child).ok().flatten().is_some_and(|it| is_holdfast(&it))
            || runs_holdfast(child)
    })
}

/// Whether it works in the folder `root`, or runs a program from there.
pub fn is_inside(pid: u32, root: &Path) -> bool {
    let is_below = |path: Option<std::path::PathBuf>| path.is_some_and(|it| it.starts_with(root));
    is_below(holdfast_os::working_folder(pid)) || is_below(holdfast_os::executable(pid))
}

/// Whether it was given this port as a task's own. A server that has made itself a daemon may have
/// left the task's folder, and is then known only by that.
pub fn was_given(process: &Process, port: u16) -> bool {
    variable(process, PORT_VARIABLE) == Some(port.to_string())
}
