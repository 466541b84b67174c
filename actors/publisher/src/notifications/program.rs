//! Notifying through a program: the user's own, or the desktop's. No shell is involved.

use std::env;
use std::path::PathBuf;
use std::process::Stdio;

use holdfast_runtime::config::UserPath;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::notice::Notice;
use super::outlet::TIMEOUT;
use super::webhook::escape_markup;

const IS_MAC: bool = cfg!(target_os = "macos");
const DESKTOP_TOOL: &str = if IS_MAC { "osascript" } else { "notify-send" };
/// The text comes as arguments, and so is never read as AppleScript.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/// Whether the service was started in a desktop session that has the tool.
pub fn has_desktop() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let path = env::var_os("PATH").unwrap_or_default();
    (IS_MAC || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"))
        && env::split_paths(&path).any(|folder| folder.join(DESKTOP_TOOL).is_file())
}

pub async fn show_on_desktop(Notice { title, body, .. }: &Notice) -> Result<(), String> {
    // notify-send expands backslash escapes in the body, and the desktop then reads it as markup.
    let markup = escape_markup(body).replace('\\', r"\\");
    let arguments: &[&str] = if IS_MAC {
        &["-e", APPLESCRIPT, "--", title, body]
    } else {
        &["--app-name=Holdfast", "--", title, &markup]
    };
    run(DESKTOP_TOOL, arguments, "").await
}

/// Its arguments and output may hold a secret, so a failure names only the program.
pub async fn run(program: &str, arguments: &[impl AsRef<str>], input: &str) -> Result<(), String> {
    let cannot_run = |error| format!("cannot run {program}: {error}");
    let path = UserPath::try_from(PathBuf::from(program)).map_or(program.into(), |path| path.0);
    let mut command = Command::new(path);
    command.args(arguments.iter().map(AsRef::as_ref)).process_group(0).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(cannot_run)?;
    let ending = async {
        if let Some(mut stdin) = child.stdin.take() {
            // A program that only plays a sound reads none of it.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait().await
    };
    let Ok(status) = tokio::time::timeout(TIMEOUT, ending).await else {
        // It has not been waited for, so its id cannot have passed to another group.
        if let Some(group) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        return Err(format!("{program} did not end in {TIMEOUT:?}"));
    };
    let status = status.map_err(cannot_run)?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})")) }
}
