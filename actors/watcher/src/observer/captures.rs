//! Capturing the screens that followers ask for, with one command for each tmux server.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use holdfast_agents::Screen;
use holdfast_panes::held::{HeldPane, Terminal};
use holdfast_panes::tmux;
use holdfast_protocol::session::SessionId;
use holdfast_runtime::actor::Address;

use super::sessions::Sessions;
use crate::messages::ToObserver;

/// How much scrollback is read where the screen is the evidence: what may pass between two ticks.
const HISTORY_LINES: u32 = 500;

/// Starts a capture for each of these sessions that needs one.
pub fn request(
    ids: &[SessionId],
    sessions: &mut Sessions,
    terminal: &Terminal,
    observer: &Address<ToObserver>,
) {
    let taken = Instant::now();
    let mut by_server: BTreeMap<PathBuf, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for id in ids.iter().cloned() {
        let Some(session) = sessions.get_mut(&id).filter(|one| one.needs_capture()) else {
            continue;
        };
        (session.is_capturing, session.captured_at) = (true, Some(taken));
        let has_history = session.state().is_some_and(|state| state.next_look.wants_history);
        let history = if has_history { HISTORY_LINES } else { 0 };
        if let Some(socket) = &session.pane.socket {
            let (ids, panes) = by_server.entry(socket.clone()).or_default();
            ids.push(id);
            panes.push((session.pane.id.clone(), history));
        } else if let Some(pane) = HeldPane::of(&session.pane, terminal) {
            let capture = async move {
                let text = pane.screen(history).await.ok();
                let screen = text.map(|text| Screen { text, title: None, has_history, taken });
                ToObserver::Captured(vec![(id, screen)])
            };
            observer.send_when(capture).detach();
        }
    }
    for (socket, (ids, panes)) in by_server {
        let capture = async move {
            let captured = tmux::screens(&socket, &panes).await.into_iter().zip(&panes);
            let screens = captured.map(|(captured, (_, history))| {
                let (text, title) = captured?;
                Some(Screen { text, title: Some(title), has_history: *history > 0, taken })
            });
            ToObserver::Captured(ids.into_iter().zip(screens).collect())
        };
        observer.send_when(capture).detach();
    }
}

/// A failed or empty capture proves nothing, so the last screen stands.
pub fn take(screens: Vec<(SessionId, Option<Screen>)>, sessions: &mut Sessions) {
    for (id, screen) in screens {
        let has_failed = screen.is_none();
        let screen = screen.filter(|screen| !screen.text.trim().is_empty());
        let session = if screen.is_some() { sessions.touch(&id) } else { sessions.get_mut(&id) };
        if let Some(session) = session {
            session.is_capturing = false;
            session.captured_at = session.captured_at.filter(|_| !has_failed);
            session.screen = screen.or(session.screen.take());
        }
    }
}
