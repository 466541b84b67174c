//! Whether a new Codex can use the shared daemon. That makes every call to the model and runs every
//! command with the variables of the Codex that started it, and so with that one's key.

use std::collections::{BTreeMap, BTreeSet};

use holdfast_os::{ProcessId, text_variables};
use holdfast_runtime::launch::CALLER_VARIABLES;

use crate::builtin::codex::settings::{home_for, key_variables};
use crate::environment::{Daemon, Environment, Likeness};

pub const SOCKET: &str = "app-server-control/app-server-control.sock";
/// The variables that only describe a terminal or a shell, or that Codex and Holdfast add themselves.
const IGNORED_NAMES: &str = "_ COLORTERM COLUMNS GPG_TTY LINES OLDPWD PS1 PWD SHLVL SSH_CLIENT \
    SSH_CONNECTION SSH_TTY STY TERM WINDOW WINDOWID XDG_SESSION_ID \
    HOLDFAST_ACCOUNT HOLDFAST_PORT HOLDFAST_RUN";
const IGNORED_PREFIXES: &str = "ALACRITTY_ CODEX_INTERNAL_ CODEX_MANAGED_ GHOSTTY_ GNOME_TERMINAL_ \
    ITERM_ KITTY_ KONSOLE_ TERM_ WEZTERM_ ZELLIJ";

pub const DAEMON: Daemon = Daemon {
    variables,
    compare: |daemon, wanted| compare(daemon, wanted, &key_variables(wanted)),
    is_left_by,
    // The same setting on the command line would keep Codex from the daemon.
    variable_file: |name, value| {
        (".codex/config.toml", format!("[shell_environment_policy.set]\n{name} = \"{value}\"\n"))
    },
};

/// It needs a runtime.
fn variables(wanted: &Environment) -> Option<Environment> {
    let stream = holdfast_protocol::socket::connect(&home_for(wanted)?.join(SOCKET)).ok()?;
    let read = || {
        stream.set_nonblocking(true).ok()?;
        let daemon = ProcessId::of_peer(&tokio::net::UnixStream::from_std(stream).ok()?);
        holdfast_os::variables_where(daemon.pid, |_| true).map(text_variables)
    };
    Some(read().unwrap_or_default())
}

/// Whether a Codex has arguments that keep it from the daemon. It can still name a thread of the
/// daemon's, whose lock it then waits for.
pub fn runs_by_itself(process: ProcessId) -> bool {
    is_left_by(&holdfast_os::arguments(process.pid))
}

fn is_left_by(command: &[String]) -> bool {
    let is_apart =
        |word: &str| ["-c", "--config", "--no-daemon"].iter().any(|it| word.starts_with(it));
    command.iter().take_while(|it| *it != "--").any(|it| is_apart(it))
}

fn compare(daemon: &Environment, wanted: &Environment, named_keys: &[String]) -> Likeness {
    let (daemon, wanted) = (significant(daemon), significant(wanted));
    let is_key = |name: &str| {
        named_keys.iter().any(|key| key == name)
            || ["KEY", "TOKEN", "OPENAI"].iter().any(|word| name.contains(word))
    };
    match wanted.iter().all(|(name, value)| !is_key(name) || daemon.get(name) == Some(value)) {
        true if daemon == wanted => Likeness::Alike,
        true => Likeness::SameKeys,
        false => Likeness::OtherKeys,
    }
}

/// The variables that may change what a turn does.
fn significant(variables: &Environment) -> BTreeMap<&str, Vec<&str>> {
    let is_ignored = |name: &str| {
        CALLER_VARIABLES.contains(&name)
            || IGNORED_NAMES.split(' ').any(|ignored| name == ignored)
            || IGNORED_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
    };
    let kept = variables.iter().filter(|(name, _)| !is_ignored(name));
    kept.map(|(name, value)| match &**name {
        "PATH" => (&**name, folders(value)),
        _ => (&**name, vec![&**value]),
    })
    .collect()
}

/// The folders of a `PATH`, each once, since a login shell adds its own again. Those that Codex puts
/// before them are left out.
fn folders(path: &str) -> Vec<&str> {
    let is_own =
        |folder: &&str| folder.rsplit('/').next().is_some_and(|it| it.starts_with("codex-"));
    let mut seen = BTreeSet::new();
    path.split(':').skip_while(is_own).filter(|folder| seen.insert(*folder)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_terminal_is_alike_and_another_key_path_or_further_variable_is_not() {
        let with = |more: &[(&str, &str)]| -> Environment {
            let all = [("KEY", "one"), ("PATH", "/bin"), ("TMUX_PANE", "%1")].iter().chain(more);
            all.map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        let daemon =
            with(&[("PATH", "/t/codex-arg0a:/v/codex-path:/bin"), ("CODEX_MANAGED_BY_NPM", "1")]);
        for (more, expected) in [
            (("TMUX_PANE", "%2"), Likeness::Alike),
            (("KITTY_WINDOW_ID", "3"), Likeness::Alike),
            (("PATH", "/bin:/bin"), Likeness::Alike),
            (("PATH", "/venv/bin:/bin"), Likeness::SameKeys),
            (("DATABASE_URL", "live"), Likeness::SameKeys),
            (("KEY", "two"), Likeness::OtherKeys),
            (("NAMED", "one"), Likeness::OtherKeys),
            (("OPENAI_BASE_URL", "http://localhost"), Likeness::OtherKeys),
        ] {
            assert_eq!(compare(&daemon, &with(&[more]), &["NAMED".into()]), expected, "{more:?}");
        }
    }
}
