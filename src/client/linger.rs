//! Lingering, without which the last logout stops the user's systemd manager and all that it runs.

use std::path::Path;
use std::process::{Command, Stdio};

use super::manager::run;

/// Whether the user lingers. `None` where no user manager runs, or logind does not say.
pub fn is_on() -> Option<bool> {
    // A user manager listens at this path for as long as it runs.
    let runtime = std::env::var_os("XDG_RUNTIME_DIR")?;
    Path::new(&runtime).join("systemd/private").metadata().ok()?;
    let mut loginctl = Command::new("loginctl");
    loginctl.args(["show-user", &uid(), "--property=Linger"]).stdin(Stdio::null());
    match loginctl.output().ok()?.stdout.trim_ascii() {
        b"Linger=yes" => Some(true),
        b"Linger=no" => Some(false),
        _ => None,
    }
}

/// Most systems let users do this for themselves.
pub fn turn_on() -> anyhow::Result<()> {
    run(&["loginctl", "--no-ask-password", "enable-linger", &uid()])
}

/// The commands to try in turn, each of which runs a program in a scope of the user manager's, where
/// no logout reaches it. There is none unless the user lingers: the login is then the safer place.
pub fn ways_out_of_the_login() -> Vec<Vec<&'static str>> {
    if is_on() != Some(true) {
        return Vec::new();
    }
    let scope = ["systemd-run", "--user", "--scope", "--collect", "--description=Holdfast"];
    // Without the policy, the kernel's killing of one role stops them all. Before systemd 253 a
    // scope has no such policy, and asking for one is refused.
    vec![[&scope[..], &["--property=OOMPolicy=continue"]].concat(), scope.to_vec()]
}

fn uid() -> String {
    rustix::process::getuid().as_raw().to_string()
}
