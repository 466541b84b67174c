//! `holdfast attach`: takes the user to a session.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;

use anyhow::{Context, ensure};
use holdfast_protocol::session::{PaneKind, Session};

use super::connection::Ending;
use crate::attach::connection;
use crate::client::jump::go_to;
use crate::client::send::Target;
use crate::client::service::{Service, is_missing};
use crate::client::{held, prs, remote, sleep};
use crate::output;

/// Go to a tmux pane, or attach to a held session
#[derive(clap::Args)]
#[command(after_help = "Ctrl-\\ detaches from a held session.\n\nExample:\n  holdfast attach api")]
pub struct Args {
    /// An id, a name, a tmux pane id, or a pull request that one session is active on
    session: String,
}

impl Args {
    pub fn run(self, service: &Service) -> anyhow::Result<()> {
        let session = match held::find(service, &self.session) {
            Err(error) if is_missing(&error) && prs::parse_reference(&self.session).is_ok() => {
                service.find(&Target::Pr(self.session).query(service)?)?
            }
            found => found?,
        };
        attach(service, session)
    }
}

/// Takes the user to a session, and wakes it first if it sleeps.
pub fn attach(service: &Service, session: Session) -> anyhow::Result<()> {
    let session = if session.is_dormant() { sleep::wake(service, &session)? } else { session };
    if let Some(mut ssh) =
        remote::command(service, &["-t", "-enone", "-oLogLevel=ERROR"], "attach", &session.id)?
    {
        ensure!(std::io::stdin().is_terminal(), "attaching to {} needs a terminal", session.name);
        return Err(ssh.exec()).context("cannot run ssh");
    }
    match session {
        session if session.pane.kind == PaneKind::Held => hold(service, &session),
        session => go_to(service, &session),
    }
}

/// The held session's program failed, which has been said; the command exits as it did.
#[derive(Debug, thiserror::Error)]
#[error("its program exited with status {0}")]
pub struct ExitedWith(pub u8);

/// Attaches this process to a held session.
pub fn hold(service: &Service, session: &Session) -> anyhow::Result<()> {
    let (name, pane) = (&session.name, &session.pane);
    match connection::run(&service.home, pane.id.parse()?)? {
        Ending::Detached => output::print(&format!("[detached from {name}]")),
        Ending::Exited(exit) => {
            let (words, code) = held::describe(exit);
            output::print(&format!("[{name} {words}]"))?;
            if code == 0 { Ok(()) } else { Err(ExitedWith(code).into()) }
        }
    }
}
