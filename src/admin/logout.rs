//! What logging out would do to the service on this machine.

use std::fs;
use std::path::{Path, PathBuf};

use holdfast_protocol::{Home, Role};
use holdfast_runtime::lock;

use crate::client::manager::Manager;

/// In the order in which logind reads them, so that the last setting wins.
const LOGIND_FOLDERS: [&str; 3] = ["usr/lib/systemd", "run/systemd", "etc/systemd"];

#[derive(Debug, PartialEq, Eq)]
pub struct Risk {
    pub cause: &'static str,
    pub remedy: &'static str,
}

const MANAGER_STOPS: Risk = Risk {
    cause: "your last logout stops your systemd user manager, and every held session with it",
    remedy: "run `loginctl enable-linger`",
};
const SESSION_KILLED: Risk = Risk {
    cause: "logind has KillUserProcesses on, so logging out ends the service and its held sessions",
    remedy: "run `holdfast service install`",
};
const STATE_WIPED: Risk = Risk {
    cause: "the state folder, with the sockets, is one that the system empties",
    remedy: "set HOLDFAST_HOME or XDG_STATE_HOME to a lasting folder",
};

pub fn risks(home: &Home) -> Vec<Risk> {
    let user = ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let cgroups = lock::holder(home, Role::Holder)
        .and_then(|holder| fs::read_to_string(format!("/proc/{}/cgroup", holder.pid)).ok());
    let is_managed = is_managed(cgroups.as_deref(), Manager::here().is_installed(home));
    risks_under(Path::new("/"), &user.unwrap_or_default(), is_managed, home.state())
}

/// Whether the user manager has the service, and not a login. That needs no unit: a desktop's
/// terminals are the manager's too. A service that is stopped goes where it will be started.
fn is_managed(holders_cgroups: Option<&str>, is_installed: bool) -> bool {
    holders_cgroups.map_or(is_installed, |cgroups| cgroups.contains("/user@"))
}

fn risks_under(root: &Path, user: &str, is_managed: bool, state: &Path) -> Vec<Risk> {
    let has_systemd = root.join("run/systemd/system").is_dir();
    let lingers = root.join("var/lib/systemd/linger").join(user).is_file();
    let is_fleeting = ["/run", "/tmp", "/dev/shm"].iter().any(|folder| state.starts_with(folder));
    [
        (has_systemd && is_managed && !lingers).then_some(MANAGER_STOPS),
        (has_systemd && !is_managed && kills_user_processes(root)).then_some(SESSION_KILLED),
        is_fleeting.then_some(STATE_WIPED),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Distributions build logind with different defaults, and show theirs as a comment.
fn kills_user_processes(root: &Path) -> bool {
    let folders = LOGIND_FOLDERS.map(|folder| root.join(folder));
    let listed = folders.iter().flat_map(|folder| fs::read_dir(folder.join("logind.conf.d")));
    let mut extras: Vec<PathBuf> = listed.flatten().flatten().map(|entry| entry.path()).collect();
    extras.sort_by_key(|file| file.file_name().map(ToOwned::to_owned));
    let files = folders.iter().map(|folder| folder.join("logind.conf")).chain(extras);
    let texts: Vec<_> = files.flat_map(fs::read_to_string).collect();
    let last = |key: &str| {
        let pairs =
            texts.iter().flat_map(|text| text.lines()).flat_map(|line| line.split_once('='));
        pairs.rev().find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    };
    let value = last("KillUserProcesses").or_else(|| last("#KillUserProcesses"));
    matches!(value, Some("yes" | "true" | "on" | "1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn risks_with(files: &[(&str, &str)], is_managed: bool) -> Vec<Risk> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("run/systemd/system/x", "")].iter().chain(files) {
            let file = root.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        risks_under(root.path(), "me", is_managed, Path::new("/home/me/.local/state/holdfast"))
    }

    #[test]
    fn an_installed_service_needs_lingering() {
        assert_eq!(risks_with(&[], true), [MANAGER_STOPS]);
        assert_eq!(risks_with(&[("var/lib/systemd/linger/me", "")], true), []);
    }

    #[test]
    fn where_the_holder_runs_counts_for_more_than_the_unit() {
        assert!(is_managed(Some("0::/user.slice/user-7.slice/user@7.service/vte.scope"), false));
        assert!(!is_managed(Some("0::/user.slice/user-7.slice/session-3.scope"), true));
        assert!(is_managed(None, true));
    }

    #[test]
    fn the_last_word_on_killing_user_processes_counts() {
        let by_default = ("etc/systemd/logind.conf", "[Login]\n#KillUserProcesses=yes\n");
        let turned_off = ("etc/systemd/logind.conf.d/keep.conf", "KillUserProcesses = no\r\n");
        assert_eq!(risks_with(&[], false), []);
        assert_eq!(risks_with(&[by_default], false), [SESSION_KILLED]);
        assert_eq!(risks_with(&[by_default, turned_off], false), []);
    }

    #[test]
    fn a_state_folder_in_the_runtime_folder_is_wiped() {
        let state = Path::new("/run/user/1000/holdfast");
        assert_eq!(risks_under(Path::new("/nowhere"), "me", false, state), [STATE_WIPED]);
    }
}
