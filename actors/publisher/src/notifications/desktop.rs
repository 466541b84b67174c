//! Notifying on the desktop, and telling whether there is one.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::notice::Notice;
use super::program::{self, Complaints};
use super::webhook::escape_markup;

const IS_MAC: bool = cfg!(target_os = "macos");
const TOOL: &str = if IS_MAC { "osascript" } else { "notify-send" };
/// The text comes as arguments, and so is never read as AppleScript.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
/// The session bus's error when nothing on it shows notifications.
const NO_DAEMON: &str = "org.freedesktop.DBus.Error.ServiceUnknown";

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn has_display() -> bool {
    IS_MAC || variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some()
}

/// Whether the tool is there, with a way to the desktop. `notify-send` needs only the session bus,
/// and a service that systemd starts at login often has that and no display.
pub fn is_reachable() -> bool {
    let has_bus = variable("DBUS_SESSION_BUS_ADDRESS").is_some()
        || variable("XDG_RUNTIME_DIR")
            .is_some_and(|folder| Path::new(&folder).join("bus").exists());
    (has_display() || has_bus) && which::which_global(TOOL).is_ok()
}

pub async fn show(Notice { title, body, .. }: &Notice) -> Result<(), String> {
    // notify-send expands backslash escapes in the body, and the desktop then reads it as markup.
    let markup = escape_markup(body).replace('\\', r"\\");
    let arguments: &[&str] = if IS_MAC {
        &["-e", APPLESCRIPT, "--", title, body]
    } else {
        &["--app-name=Holdfast", "--", title, &markup]
    };
    program::run(TOOL, arguments, "", Complaints::Quoted).await
}

/// The same, for a user who has not asked for it: a machine with no desktop is no failure. This is
/// judged each time, since the service may have started before the desktop did.
pub async fn show_if_present(notice: &Notice) -> Result<(), String> {
    if !is_reachable() {
        return Ok(());
    }
    match show(notice).await {
        Err(why) if why.contains(NO_DAEMON) && !has_display() => Ok(()),
        outcome => outcome,
    }
}
