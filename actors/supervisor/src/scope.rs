//! Asking systemd whether it is stopping the scope that a process is in, as it does at a shutdown.

use std::process::Stdio;
use std::time::Duration;

use holdfast_os::ProcessId;
use tokio::process::Command;

/// It normally answers in a few milliseconds.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

/// If so, the process cannot be saved: systemd waits 90 s for it, and then kills it.
pub async fn is_stopping(process: ProcessId) -> bool {
    let cgroups = std::fs::read_to_string(format!("/proc/{}/cgroup", process.pid));
    let Some((manager, scope)) = cgroups.as_deref().ok().and_then(scope_in) else { return false };
    let mut systemctl = Command::new("systemctl");
    systemctl.args([manager, "is-active", "--", scope]).stdin(Stdio::null()).kill_on_drop(true);
    let answer = tokio::time::timeout(ANSWER_TIMEOUT, systemctl.output()).await;
    matches!(answer, Ok(Ok(answer)) if answer.stdout == b"deactivating\n")
}

/// The flag that chooses the scope's manager, and its name. A service is none: ours spares the holder.
fn scope_in(cgroups: &str) -> Option<(&'static str, &str)> {
    let mut paths = cgroups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        matches!(controllers, "" | "name=systemd").then_some(path)
    });
    let (above, scope) = paths.find(|path| path.ends_with(".scope"))?.rsplit_once('/')?;
    Some((if above.contains("/user@") { "--user" } else { "--system" }, scope))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_is_found_with_its_manager_and_the_unit_is_not_taken_for_one() {
        let login = "0::/user.slice/user-7.slice/session-3.scope\n";
        assert_eq!(scope_in(login), Some(("--system", "session-3.scope")));
        let apps = "/user.slice/user-7.slice/user@7.service/app.slice";
        assert_eq!(scope_in(&format!("0::{apps}/run-1.scope\n")), Some(("--user", "run-1.scope")));
        let unit = format!("4:pids:/init.scope\n1:name=systemd:{apps}/holdfast.service\n0::/\n");
        assert_eq!(scope_in(&unit), None);
    }
}
