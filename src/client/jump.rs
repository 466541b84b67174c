//! Taking the user to a session's pane.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use holdfast_protocol::operations::MarkRead;
use holdfast_protocol::session::{PaneKind, Session};

use super::service::Service;

/// Runs another of our commands on this terminal, so that its signal handlers end with it.
pub fn in_child(arguments: &[&str]) -> anyhow::Result<()> {
    let mut command = Command::new(holdfast_runtime::launch::executable()?);
    let done = command.args(arguments).stdin(Stdio::inherit()).stdout(Stdio::inherit()).output()?;
    let complaint = String::from_utf8_lossy(&done.stderr);
    let last = complaint.lines().last().filter(|_| !done.status.success());
    last.map_or(Ok(()), |last| bail!("{}", last.trim_start_matches("holdfast: ")))
}

/// Whether going to `session` takes over this terminal until the user detaches. Otherwise it
/// only moves the tmux client that this terminal is shown in.
pub fn takes_terminal(session: &Session) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    let own = own_tmux_socket().and_then(|socket| real(&socket));
    session.is_dormant() || own.is_none() || own != session.pane.socket.as_deref().and_then(real)
}

/// Shows `session` to the user, and marks it read.
pub fn go_to(service: &Service, session: &Session) -> anyhow::Result<()> {
    if session.pane.kind == PaneKind::Held || session.id.machine().is_some() || session.is_dormant()
    {
        return in_child(&["attach", session.id.as_str()]);
    }
    let (name, pane, PaneKind::Tmux) = (&session.name, &session.pane, session.pane.kind) else {
        bail!("{} runs outside tmux, as pid {}; go to its window", session.name, session.pane.pid);
    };
    let socket = pane.socket.as_ref().context("the pane's tmux server is not known")?;
    let mut tmux = Command::new("tmux");
    tmux.arg("-S").arg(socket);
    tmux.args(["select-window", "-t", &pane.id, ";", "select-pane", "-t", &pane.id, ";"]);
    if takes_terminal(session) {
        ensure!(std::io::stdin().is_terminal(), "attaching to {name} needs a terminal");
        // tmux refuses to nest while this is set, but another server's pane is what was asked for.
        tmux.env_remove("TMUX").args(["attach-session", "-t", &pane.id]);
        tmux.stdin(Stdio::inherit()).stdout(Stdio::inherit());
    } else {
        tmux.args(["switch-client", "-t", &pane.id]);
    }
    if session.unread && !session.stale {
        service.run(session.id.as_str(), MarkRead)?;
    }
    let done = tmux.output().context("cannot run tmux")?;
    let complaint = String::from_utf8_lossy(&done.stderr);
    // With no client attached there is none to move, and the pane is selected for the next.
    let moved = done.status.success() || complaint.contains("no current client");
    ensure!(moved, "tmux could not go to {name}: {}", complaint.trim());
    Ok(())
}

/// `TMUX` is `socket,pid,session`, and the socket's path may itself hold commas.
pub fn own_tmux_socket() -> Option<PathBuf> {
    let value: OsString = std::env::var_os("TMUX")?;
    let socket = value.as_bytes().rsplitn(3, |&byte| byte == b',').nth(2)?;
    Some(std::ffi::OsStr::from_bytes(socket).into())
}
