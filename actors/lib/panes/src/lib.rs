//! tmux panes and held sessions: listing them, reading their screens, and typing into them.

mod access;
pub mod account;
pub mod held;
pub mod launch;
mod pane;
pub mod tmux;

use holdfast_protocol::Failure;
use holdfast_protocol::session::PaneKind;
use holdfast_wire::terminal::Request;

pub use self::access::{Capture, Input, PaneAccess};
use self::held::{HeldPane, Terminal};
pub use self::pane::Pane;
use self::tmux::access::TmuxPane;
use self::tmux::command::run;

/// Access to a pane's screen and keyboard, or `None` if the agent runs in a terminal that Holdfast cannot reach.
pub fn open(pane: &Pane, terminal: &Terminal) -> Option<Box<dyn PaneAccess>> {
    Some(match &pane.socket {
        Some(socket) => Box::new(TmuxPane { socket: socket.clone(), id: pane.id.clone() }),
        None => Box::new(HeldPane::of(pane, terminal)?),
    })
}

/// Closes a pane, which ends all that runs in it.
pub async fn close(pane: &Pane, terminal: &Terminal) -> Result<(), Failure> {
    match (pane.kind, &pane.socket) {
        (PaneKind::Tmux, Some(socket)) => {
            run(socket, &["kill-pane", "-t", &pane.id]).await.map(drop).map_err(Failure::failed)
        }
        (PaneKind::Held, _) => {
            let id = pane.id.parse().map_err(Failure::failed)?;
            terminal.call(Request::Kill { id }).await.map(drop)
        }
        _ => Err(Failure::failed(format!(
            "it runs in a terminal that is not ours, as pid {}; end it there",
            pane.process.pid
        ))),
    }
}
