//! A systemd scope for each session, so that systemd-oomd, which kills a whole cgroup, takes only one.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, bail, ensure};
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::text;
use holdfast_runtime::unwind::locked;
use tokio::process::{Child, Command};

/// How long a program's start may wait for the manager. It normally takes a few milliseconds.
const MANAGER_TIMEOUT: Duration = Duration::from_secs(1);
const MANAGER_POLL: Duration = Duration::from_millis(2);
/// How long the manager is left alone after a failure, so that it does not delay every session.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(60);

static MANAGER_FAILED_AT: Mutex<Option<Instant>> = Mutex::new(None);

/// Starts `command`, in a scope of its own where a user manager runs. It waits between fork and exec
/// while it is moved, so that it keeps its pid, and no child of it can start outside the scope.
#[allow(unsafe_code)]
pub fn spawn(id: EscrowId, mut command: Command) -> io::Result<Child> {
    let mut failed_at = locked(&MANAGER_FAILED_AT);
    if failed_at.is_some_and(|then| then.elapsed() < REST_AFTER_FAILURE) || !has_user_manager() {
        return command.spawn();
    }
    let (mut ours, mut theirs) = UnixStream::pair()?;
    // The child has a copy of our end, so only this frees it if we are killed.
    theirs.set_read_timeout(Some(MANAGER_TIMEOUT * 3))?;
    // SAFETY: these are plain system calls, which allocate nothing and take no lock.
    unsafe {
        command.pre_exec(move || {
            let pid = std::process::id().to_ne_bytes();
            let _ = theirs.write_all(&pid).and_then(|()| theirs.read_exact(&mut [0]));
            Ok(())
        });
    }
    let move_child = move || {
        let mut pid = [0; 4];
        // A child that sends nothing has failed to start, which `spawn` reports.
        let Ok(()) = ours.read_exact(&mut pid) else { return Ok(()) };
        let moved = move_to_scope(id, u32::from_ne_bytes(pid));
        let _ = ours.write_all(&[0]);
        moved
    };
    thread::scope(|threads| {
        let mover = thread::Builder::new().spawn_scoped(threads, move_child)?;
        let child = command.spawn();
        // This closes our copy of the child's end, which the mover may be waiting on.
        drop(command);
        if let Err(error) = mover.join().unwrap_or_else(|_| bail!("asking for one panicked")) {
            tracing::warn!("{id} has no systemd scope of its own: {error:#}");
            *failed_at = Some(Instant::now());
        }
        child
    })
}

/// A user manager listens at this path for as long as it runs.
fn has_user_manager() -> bool {
    std::env::var_os("XDG_RUNTIME_DIR")
        .is_some_and(|folder| Path::new(&folder).join("systemd/private").exists())
}

fn move_to_scope(id: EscrowId, pid: u32) -> anyhow::Result<()> {
    let deadline = Instant::now() + MANAGER_TIMEOUT;
    // A respawned session has its old id, and a daemon may have kept its old scope alive.
    let unit = format!("holdfast-session-{id}-{pid}.scope");
    let (description, pid) = (format!("Holdfast session {}", id.session_id()), pid.to_string());
    let properties: [&[&str]; 5] = [
        &["Description", "s", &description],
        &["PIDs", "au", "1", &pid],
        // An interactive shell ignores SIGTERM, and would hold up a shutdown.
        &["SendSIGHUP", "b", "true"],
        &["CollectMode", "s", "inactive-or-failed"],
        // Otherwise the kernel's killing of one process stops the scope, shell and all.
        &["OOMPolicy", "s", "continue"],
    ];
    // Before systemd 253 a scope has no such policy, and asking for one is refused.
    start_unit(&unit, &properties, deadline)
        .or_else(|_| start_unit(&unit, &properties[..properties.len() - 1], deadline))?;
    // The call only queues a job, which makes the move.
    let cgroups = format!("/proc/{pid}/cgroup");
    while !std::fs::read_to_string(&cgroups)?.contains(&unit) {
        ensure!(Instant::now() < deadline, "the user manager did not move it in time");
        thread::sleep(MANAGER_POLL);
    }
    Ok(())
}

fn start_unit(unit: &str, properties: &[&[&str]], deadline: Instant) -> anyhow::Result<()> {
    const NO_ANSWER: &str = "the user manager did not answer in time";
    ensure!(Instant::now() < deadline, NO_ANSWER);
    let mut busctl = std::process::Command::new("busctl")
        .args(["--user", "--quiet", "call"])
        .args(["org.freedesktop.systemd1", "/org/freedesktop/systemd1"])
        .args(["org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))"])
        .args([unit, "fail", &properties.len().to_string()])
        .args(properties.concat())
        .arg("0")
        // The manager is on the bus in `XDG_RUNTIME_DIR`, which a desktop's own need not be.
        .env_remove("DBUS_SESSION_BUS_ADDRESS")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run busctl")?;
    while busctl.try_wait()?.is_none() {
        if Instant::now() >= deadline {
            let _ = busctl.kill().and_then(|()| busctl.wait());
            bail!(NO_ANSWER);
        }
        thread::sleep(MANAGER_POLL);
    }
    let done = busctl.wait_with_output()?;
    ensure!(done.status.success(), "{}", text::line(&String::from_utf8_lossy(&done.stderr), 300));
    Ok(())
}
