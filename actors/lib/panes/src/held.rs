//! Held sessions as panes. The terminal role lists them, and has their screens and keyboards.

use std::sync::Arc;
use std::time::Instant;

use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::operations::View;
use holdfast_protocol::session::PaneKind;
use holdfast_protocol::{Failure, text};
use holdfast_runtime::link::Link;
use holdfast_wire::terminal::{Held, Reply, Request};

use crate::access::{Capture, Done, Input, PaneAccess};
use crate::pane::Pane;

const MAX_NAME_CHARS: usize = 100;

/// The link to the terminal role.
pub type Terminal = Arc<Link<Request>>;

/// A held session's pane, and whether the user is looking at it.
pub fn listed(held: &Held, boot_id: &str) -> (Pane, bool) {
    let pane = Pane {
        kind: PaneKind::Held,
        id: held.id.to_string(),
        process: held.process.into(),
        generation: boot_id.to_owned(),
        socket: None,
        label: String::new(),
        name: text::line(&held.name, MAX_NAME_CHARS),
    };
    (pane, held.viewed)
}

pub struct HeldPane {
    terminal: Terminal,
    id: EscrowId,
}

impl HeldPane {
    pub fn of(pane: &Pane, terminal: &Terminal) -> Option<HeldPane> {
        let id = pane.id.parse().ok().filter(|_| pane.kind == PaneKind::Held)?;
        Some(HeldPane { terminal: terminal.clone(), id })
    }

    /// The screen as plain text, with this many lines of scrollback.
    pub async fn screen(&self, history: u32) -> Result<String, Failure> {
        match history {
            0 => self.text(Request::Screen { id: self.id, styled: false }).await,
            lines => self.history(Some(lines)).await,
        }
    }

    async fn text(&self, request: Request) -> Result<String, Failure> {
        match self.terminal.call(request).await? {
            Reply::Text { text } => Ok(text),
            _ => Err(Failure::unexpected_reply()),
        }
    }
}

impl PaneAccess for HeldPane {
    fn capture(&self) -> Done<'_, Capture> {
        Box::pin(async {
            let styled = self.text(Request::Screen { id: self.id, styled: true }).await?;
            Ok(Capture { styled, ..Capture::default() })
        })
    }

    fn history(&self, lines: Option<u32>) -> Done<'_, String> {
        Box::pin(self.text(Request::Capture { id: self.id, lines }))
    }

    fn tells_of_changes(&self) -> bool {
        true
    }

    fn view(&self, after: Option<u64>) -> Done<'_, View> {
        Box::pin(async move {
            match self.terminal.call(Request::Watch { id: self.id, after }).await? {
                Reply::View { view } => Ok(view),
                _ => Err(Failure::unexpected_reply()),
            }
        })
    }

    fn obstacle(&self) -> Done<'_, Option<&'static str>> {
        Box::pin(async { Ok(None) })
    }

    fn send(&self, input: Input, by: Option<Instant>) -> Done<'_, ()> {
        Box::pin(async move {
            let (text, paste) = match input {
                Input::Text(text) => (text, false),
                Input::Key(key) => (key.spelling().1, false),
                Input::Paste(text) => (text, true),
                Input::LeaveMode => return Ok(()),
            };
            let left = by.map(|by| by.saturating_duration_since(Instant::now()));
            let by_ms = left.map(|left| holdfast_os::monotonic_ms() + left.as_millis() as u64);
            self.terminal.call(Request::Type { id: self.id, text, paste, by_ms }).await.map(drop)
        })
    }
}
