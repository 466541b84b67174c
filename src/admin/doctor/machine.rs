//! Findings about the machine: its programs, disk and limits.

use std::process::Command;

use holdfast_git::version::Version;
use holdfast_panes::tmux::version;
use holdfast_protocol::Home;
use holdfast_protocol::escrow::snapshots;
use rustix::process::{Resource, getrlimit};

use super::finding::{Finding, ok, problem, warning};
use crate::admin::logout;

/// Room for the output logs of some thirty busy sessions.
const AMPLE_FREE_BYTES: u64 = 256 << 20;
/// The descriptors that the terminal role needs for a session with a client attached.
const FILES_PER_SESSION: u64 = 4;
const AMPLE_SESSIONS: u64 = 500;

pub fn tmux() -> Finding {
    match Command::new("tmux").arg("-V").output() {
        Ok(output) if output.status.success() => {
            let version = String::from_utf8_lossy(&output.stdout);
            match version::complaint(&version) {
                Some(complaint) => warning("tmux", complaint, "upgrade tmux"),
                None => ok("tmux", version.trim()),
            }
        }
        _ => warning(
            "tmux",
            "tmux does not run from this PATH, so its panes cannot be read or typed into",
            "install tmux, or start agents with `holdfast new`",
        ),
    }
}

pub fn git() -> Finding {
    let remedy = format!("install git {} or newer", Version::OLDEST);
    let output = Command::new("git").arg("version").current_dir("/").output();
    let Some(output) = output.ok().filter(|output| output.status.success()) else {
        let message = "git does not run from this PATH, so there are no worktrees or diffs";
        return warning("git", message, remedy);
    };
    let printed = String::from_utf8_lossy(&output.stdout);
    match Version::parse(&printed).and_then(Version::check) {
        Ok(()) => ok("git", printed.trim()),
        Err(failure) => problem("git", failure, remedy),
    }
}

pub fn github(settings: &holdfast_config::GitHub) -> Finding {
    if !settings.enabled {
        return ok("github", "turned off, so pull requests have no titles or states");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(holdfast_forge::github_login(settings)))
    {
        Ok((host, None)) => ok("github", format!("there is a token for {host}")),
        Ok((host, Some(variable))) => warning(
            "github",
            format!(
                "there is no token for {host}, so private pull requests have no titles or states"
            ),
            format!(
                "run `gh auth login --hostname {host}`, or set {variable} and run `holdfast service restart`"
            ),
        ),
        Err(error) => problem("github", format!("{error:#}"), "correct `api_url` under [github]"),
    }
}

pub fn storage(home: &Home) -> Finding {
    let folder = home.state().display();
    match home.create().and_then(|()| Ok(rustix::fs::statvfs(home.state())?)) {
        Ok(disk) => {
            let free = disk.f_bavail * disk.f_frsize;
            let message = format!("{folder} has {} MiB free", free >> 20);
            match free < AMPLE_FREE_BYTES {
                true => warning("storage", message, "make room on that disk"),
                false => ok("storage", message),
            }
        }
        Err(error) => problem(
            "storage",
            format!("cannot write in {folder}: {error}"),
            "make it writable, or set HOLDFAST_HOME to another folder",
        ),
    }
}

/// Each role raises its limit as far as it may.
pub fn open_files() -> Finding {
    holdfast_os::raise_open_files_limit();
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let sessions = limit / FILES_PER_SESSION;
    let message = format!("{limit} open files allow about {sessions} held sessions");
    match sessions < AMPLE_SESSIONS {
        true => {
            warning("limits", message, "raise `ulimit -Hn`, then run `holdfast service restart`")
        }
        false => ok("limits", message),
    }
}

/// While one snapshot cannot be read, no orphan is let go.
pub fn snapshots(home: &Home) -> Vec<Finding> {
    let files = home
        .snapshot_paths()
        .into_iter()
        .filter(|path| path.exists())
        .flat_map(|path| snapshots::files_in(&path).unwrap_or_else(|_| vec![path.clone()]));
    let blocking = files.filter_map(|file| snapshots::named_ids(&[file]).err());
    let remedy = "mend or delete it; until then no orphaned session is let go";
    let found: Vec<_> = blocking.map(|error| problem("claims", error, remedy)).collect();
    if found.is_empty() { vec![ok("claims", "every snapshot can be read")] } else { found }
}

pub fn logout(home: &Home) -> impl Iterator<Item = Finding> {
    logout::risks(home).into_iter().map(|risk| warning("logout", risk.cause, risk.remedy))
}
