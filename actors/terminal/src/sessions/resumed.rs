//! Finding out whether a snapshot's conversation is open already, so that it gets no second agent.

use std::time::Duration;

use holdfast_os::ProcessId;
use holdfast_panes::launch::resumes;
use holdfast_protocol::session::Session;
use holdfast_protocol::{Client, Home, Role};
use holdfast_wire::publisher::{Reply, Request};
use holdfast_wire::terminal::{Named, Note};

use super::Sessions;

/// How long a restore waits for the board. Without it, only held sessions are looked at.
const BOARD_TIMEOUT: Duration = Duration::from_secs(3);

/// The rows of this machine that are awake. It blocks.
pub fn rows(home: &Home) -> Vec<Session> {
    let listed = Client::connect(home, Role::Publisher).and_then(|mut board| {
        let _ = board.set_timeout(Some(BOARD_TIMEOUT));
        board.call(&Request::List { all: true, history: false })
    });
    let Ok(Reply::State(board)) = listed else { return Vec::new() };
    board
        .sessions
        .into_iter()
        .filter(|row| !row.is_dormant() && row.id.machine().is_none())
        .collect()
}

impl Sessions {
    /// The session that has the note's conversation, or is starting to resume it.
    pub(super) fn session_with_conversation(&self, note: &Note, rows: &[Session]) -> Option<Named> {
        let command = note.resume.as_ref()?;
        let is_starting = |pid| note.conversation.as_ref().is_some_and(|id| resumes(pid, id));
        let has_it = |row: &&Session| match (&row.agent, &row.identity.conversation) {
            (Some(agent), Some(id)) => {
                command.iter().any(|word| word.ends_with(id)) && ProcessId::of(agent.pid).is_some()
            }
            (agent, _) => agent.iter().map(|it| it.pid).chain([row.pane.pid]).any(is_starting),
        };
        let is_verified = |pid| rows.iter().any(|row| row.pane.pid == pid && row.identity.verified);
        let named =
            |row: &Session| Named { id: row.id.clone(), name: row.name.clone(), error: None };
        rows.iter().find(has_it).map(named).or_else(|| {
            let mut held = self.live().map(|open| (open, open.session.process.pid));
            let found = held.find(|&(_, pid)| !is_verified(pid) && is_starting(pid));
            found.map(|(open, _)| open.panel.named())
        })
    }
}
