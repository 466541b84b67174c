//! Ending a session.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use holdfast_agents::builtin;
use holdfast_protocol::operations::{RemoveSleeper, StopWork};
use holdfast_protocol::session::{Control, PaneKind, Session, SessionId};
use holdfast_protocol::{FailureKind, Role, text};
use holdfast_wire::terminal::{Exit, Reply, Request};
use serde::Serialize;

use super::service::{Service, comes_true, kind_of};
use super::{held, history, remote};

/// How long `kill` waits for an agent to exit after its tmux pane has closed.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Ended {
    pub id: SessionId,
    name: String,
    exit: Exit,
    /// Whether its turn may go on in its agent's daemon.
    pub left_running: bool,
    /// Whether its row stays, as that of a stopped task.
    pub stopped: bool,
    pub message: String,
}

pub fn kill(service: &Service, query: &str) -> anyhow::Result<Ended> {
    let row = match service.target(query) {
        Err(error) if kind_of(&error) != FailureKind::Ambiguous => {
            held::find_in_terminal(service, query).ok_or(error)?
        }
        found => found?,
    };
    let is_ours = row.pane.kind != PaneKind::Process && row.id.machine().is_none();
    let definition = row.agent.as_ref().and_then(|agent| builtin::find(&agent.kind));
    // No failure may keep a session from being ended.
    let mut left_running = is_ours
        && row.control == Control::Native
        && definition.is_some_and(|it| it.daemon.is_some())
        && service.run(row.id.as_str(), StopWork).is_err();
    let (asleep, is_task) = (row.is_dormant(), row.git.as_ref().is_some_and(|git| git.task));
    let Session { id, name, pane, agent, .. } = row;
    let ssh = remote::command(service, &["-T"], "kill --json", &id)?;
    let exit = match (pane.kind, &pane.socket) {
        _ if let Some(ssh) = ssh => {
            let report = kill_there(ssh)?;
            left_running = report["left_running"] == true;
            serde_json::from_value(report["exit"].clone()).unwrap_or(Exit::Unknown)
        }
        _ if asleep => service.run(id.as_str(), RemoveSleeper).map(|_| Exit::Unknown)?,
        (PaneKind::Held, _) => {
            match service.ask(Role::Terminal, &Request::Kill { id: pane.id.parse()? })?.1 {
                Reply::Ended { exit, .. } => exit,
                _ => Exit::Unknown,
            }
        }
        (PaneKind::Tmux, Some(socket)) => {
            let tmux = Command::new("tmux")
                .arg("-S")
                .arg(socket)
                .args(["kill-pane", "-t", &pane.id])
                .output();
            let done = tmux.context("cannot run tmux")?;
            ensure!(
                done.status.success(),
                "tmux: {}",
                String::from_utf8_lossy(&done.stderr).trim()
            );
            // An agent writes its last lines as it exits, and a resume must come after them.
            if let Some(agent) = &agent {
                comes_true(EXIT_PATIENCE, || {
                    !matches!(holdfast_os::inspect(agent.pid), Ok(Some(_)))
                });
            }
            Exit::Unknown
        }
        _ => bail!("{name} runs in a terminal that is not ours, as pid {}; end it there", pane.pid),
    };
    let has_ended =
        |row: Option<&Session>| row.is_none_or(|row| row.stopped && (is_task || !asleep));
    let stays = held::await_row(service, &id, has_ended).is_some();
    // Several agents that leave at once look like a shutdown, and so does tmux's exit with its last pane.
    if agent.is_some() || pane.socket.is_some() {
        let _ = history::dismiss_cut_off(service, Some(&id));
    }
    let doubt = ", but its daemon has not confirmed that its turn has stopped";
    let task =
        if stays { "; its task stays on the board until it is landed or finished" } else { "" };
    let message = format!("ended {name}{}{task}", if left_running { doubt } else { "" });
    Ok(Ended { id, name, exit, left_running, stopped: stays, message })
}

/// Gives the other machine's report.
fn kill_there(mut ssh: Command) -> anyhow::Result<serde_json::Value> {
    let done = ssh.output().context("cannot run ssh")?;
    let complaint = text::line(&String::from_utf8_lossy(&done.stderr), 500);
    ensure!(done.status.success(), "{}", complaint.trim_start_matches("holdfast: "));
    Ok(serde_json::from_slice(&done.stdout).unwrap_or_default())
}
