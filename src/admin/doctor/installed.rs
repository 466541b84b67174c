//! Findings about what the service loses under a service manager, and on macOS.

use std::path::Path;

use holdfast_config::Notify;
use holdfast_protocol::Home;

use super::finding::{Finding, ok, warning};
use crate::client::manager::Manager;

/// What macOS keeps from a program that has not been given access, from the home folder or `/`.
const PROTECTED_FOLDERS: [&str; 5] =
    ["Desktop", "Documents", "Downloads", "Library/Mobile Documents", "/Volumes"];

/// `folders` are those that sessions work in.
pub fn findings(home: &Home, notify: &Notify, folders: &[String]) -> Vec<Finding> {
    let manager = Manager::here();
    let (is_installed, is_mac) = (manager.is_installed(home), manager == Manager::Launchd);
    let uses_desktop = notify.desktop != Some(false) && !notify.on.is_empty();
    let mut findings = Vec::from_iter(is_installed.then(|| unit(manager, home)));
    findings.extend((is_installed && is_mac).then(|| protected_folders(home, folders)));
    findings.extend((is_mac && uses_desktop).then(script_editor));
    findings
}

fn unit(manager: Manager, home: &Home) -> Finding {
    let remedy = "run `holdfast service install` again";
    if let Some(other) = manager.other_program(home) {
        let other = other.display();
        let message = format!("the installed service starts {other}, and not this program");
        return warning("install", message, remedy);
    }
    let missing = manager.missing_routes();
    if missing.is_empty() {
        return ok("install", "the service is installed");
    }
    let message = format!(
        "this shell sets {}, and the installed service does not, so its model calls may go elsewhere",
        missing.join(", ")
    );
    warning("install", message, remedy)
}

fn protected_folders(home: &Home, folders: &[String]) -> Finding {
    let user = std::env::home_dir().unwrap_or_default();
    let is_protected =
        |folder: &&Path| PROTECTED_FOLDERS.iter().any(|name| folder.starts_with(user.join(name)));
    let rule = "macOS keeps Desktop, Documents, Downloads, iCloud Drive and other volumes from a \
                launchd agent and the sessions that it holds";
    match folders.iter().map(Path::new).chain([home.state()]).find(is_protected) {
        None => ok("folders", format!("{rule}; no session is in one")),
        Some(folder) => warning(
            "folders",
            format!("{rule}, and {} is in one", folder.display()),
            "give holdfast Full Disk Access under Privacy & Security in System Settings, or run \
             `holdfast service uninstall`",
        ),
    }
}

fn script_editor() -> Finding {
    warning(
        "notify",
        "macOS drops notifications with no error unless Script Editor may show them, which Holdfast \
         cannot check",
        "run `display notification \"test\"` once in Script Editor, and allow it",
    )
}
