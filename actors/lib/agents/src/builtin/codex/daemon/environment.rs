//! Whether a new Codex can use the shared daemon. That makes every call to the model and runs every
//! command with the variables of the Codex that started it, and so with that one's key.

use std::collections::BTreeMap;
use std::path::Path;

use holdfast_os::ProcessId;
use holdfast_runtime::launch::CALLER_VARIABLES;

use super::SOCKET;
use crate::starting::{Daemon, Environment};

/// The variables that only describe a terminal or a shell, or that Codex and Holdfast add themselves.
const IGNORED_NAMES: &str = "_ COLORTERM COLUMNS GPG_TTY LINES OLDPWD PS1 PWD SHLVL SSH_CLIENT \
    SSH_CONNECTION SSH_TTY STY TERM WINDOW WINDOWID XDG_SESSION_ID \
    HOLDFAST_ACCOUNT HOLDFAST_RUN";
const IGNORED_PREFIXES: &str = "ALACRITTY_ CODEX_INTERNAL_ CODEX_MANAGED_ GHOSTTY_ GNOME_TERMINAL_ \
    ITERM_ KITTY_ KONSOLE_ TERM_ WEZTERM_ ZELLIJ";

/// The daemon that a Codex with these variables would join. It blocks, and needs a runtime.
pub fn daemon_for(wanted: &Environment) -> Daemon {
    let folder = |name: &str| wanted.get(name).filter(|it| !it.is_empty()).map(Path::new);
    let home = folder("CODEX_HOME").map(Path::to_owned);
    let home = home.or_else(|| Some(folder("HOME")?.join(".codex"))).unwrap_or_default();
    let Ok(stream) = holdfast_protocol::socket::connect(&home.join(SOCKET)) else {
        return Daemon::Absent;
    };
    let variables = || {
        stream.set_nonblocking(true).ok()?;
        let daemon = ProcessId::of_peer(&tokio::net::UnixStream::from_std(stream).ok()?);
        let all = holdfast_os::variables_where(daemon.pid, |_| true)?.into_iter();
        let as_text =
            all.map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Some(as_text.flatten().collect::<Environment>())
    };
    match variables() {
        Some(its) if significant(&its) == significant(wanted) => Daemon::Alike,
        _ => Daemon::Different,
    }
}

/// The variables that may change what a turn does.
fn significant(variables: &Environment) -> BTreeMap<&str, Vec<&str>> {
    let is_ignored = |name: &str| {
        CALLER_VARIABLES.contains(&name)
            || IGNORED_NAMES.split(' ').any(|ignored| name == ignored)
            || IGNORED_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
    };
    // Codex puts two folders of its own before the others.
    let is_own =
        |folder: &&str| folder.rsplit('/').next().is_some_and(|it| it.starts_with("codex-"));
    let kept = variables.iter().filter(|(name, _)| !is_ignored(name));
    kept.map(|(name, value)| match &**name {
        "PATH" => (&**name, value.split(':').skip_while(is_own).collect()),
        _ => (&**name, vec![&**value]),
    })
    .collect()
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
        let is_alike = |more| significant(&with(&[more])) == significant(&daemon);
        assert!(is_alike(("TMUX_PANE", "%2")) && is_alike(("KITTY_WINDOW_ID", "3")));
        for more in [("KEY", "two"), ("PATH", "/venv/bin:/bin"), ("DATABASE_URL", "live")] {
            assert!(!is_alike(more), "{more:?}");
        }
    }
}
