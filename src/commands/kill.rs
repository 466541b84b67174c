//! `holdfast kill`: ends a session.

use std::process::Command;

use anyhow::{Context, bail, ensure};
use holdfast_protocol::Role;
use holdfast_protocol::messages::terminal::{Exit, Reply, Request};
use holdfast_protocol::session::{PaneKind, Session};
use serde_json::json;

use crate::held;
use crate::output::Output;
use crate::service::Service;

/// End a session: hang up, and kill what stays longer than two seconds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdfast kill api")]
pub struct Args {
    /// An id, a name, or a tmux pane id
    session: String,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        let Session { id, name, pane, .. } = held::find(service, &self.session)?;
        let exit = match (pane.kind, &pane.socket) {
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
                Exit::Unknown
            }
            _ => bail!(
                "{name} runs in a terminal that is not ours, as pid {}; end it there",
                pane.pid
            ),
        };
        held::await_row(service, &id, |row| row.is_none());
        output.report(&json!({"id": id, "name": name, "exit": exit}), String::new)
    }
}
