//! `holdfast new`: starts a held session.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context;
use holdfast_protocol::session::Session;
use holdfast_protocol::{Failure, Role};
use holdfast_wire::terminal::{Reply, Request};

use super::existing;
use super::tty::Tty;
use crate::client::held;
use crate::client::service::Service;
use crate::output;
use crate::output::Output;

/// Start a shell or a command in a session that survives any crash
#[derive(clap::Args)]
#[command(
    after_help = "Ctrl-\\ detaches.\n\nExample:\n  holdfast new api -- claude --permission-mode plan"
)]
pub struct Args {
    /// Do not attach to it
    #[arg(short, long)]
    detach: bool,
    /// Run it in this folder, and not the current one
    #[arg(short = 'C', long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// By default, the folder's name
    name: Option<String>,
    /// By default, $SHELL
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, service: &Service, output: Output) -> anyhow::Result<()> {
        if !self.detach {
            Tty::check().context("use `new -d` to start a session without attaching")?;
        }
        let folder = std::path::absolute(self.folder.as_deref().unwrap_or(Path::new(".")))
            .context("cannot use the current folder")?;
        let request = Request::New {
            name: self.name,
            command: self.command,
            folder: folder.into(),
            caller: held::caller(),
        };
        let Reply::Session { session } = service.ask_once(Role::Terminal, &request)? else {
            return Err(Failure::unexpected_reply().into());
        };
        let row = held::row(session);
        if !self.detach {
            return existing::hold(service, &row);
        }
        // A command that has already finished never gets a row.
        let find = Request::Find { session: row.pane.id.clone() };
        let has_ended = || service.probe(Role::Terminal, &find).is_err();
        let settled = |found: Option<&Session>| found.is_some() || has_ended();
        let row = held::await_row(service, &row.id, settled).unwrap_or(row);
        if let Some(ended) = held::find_ended(service, &row.pane.id) {
            let how = held::describe_ended(&ended);
            output::note(&format!("{how}; `holdfast capture {}` has its output", ended.id));
        }
        output.report(&row, || row.name.clone())
    }
}
