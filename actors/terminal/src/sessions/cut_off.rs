//! The shells that a reboot or a logout has ended, until they are respawned or dismissed.
//!
//! A session that had a conversation is not among them. The watcher knows whether that conversation
//! was cut off, and resumes it.

use std::collections::BTreeSet;

use holdfast_protocol::Failure;
use holdfast_protocol::escrow::EscrowId;
use holdfast_protocol::session::Warning;
use holdfast_runtime::task::blocking;
use holdfast_wire::terminal::{Caller, Note, Reply};

use super::Sessions;
use crate::snapshots::Panel;

/// Whether its command resumes a conversation. One that starts an unprompted agent afresh does not.
fn has_history(note: &Note) -> bool {
    let is_named = |id: &String| note.resume.iter().flatten().any(|word| word.contains(id));
    note.conversation.as_ref().is_some_and(is_named)
}

/// Which of the last launch's sessions were cut off. If any is alive, the holder has lived too, so
/// the others ended by themselves.
fn cut_off(panels: &[Panel], is_alive: impl Fn(&EscrowId) -> bool) -> BTreeSet<EscrowId> {
    let has_survivor = panels.iter().any(|panel| is_alive(&panel.id));
    let shells = panels.iter().filter(|panel| !has_history(&panel.note));
    shells.filter(|_| !has_survivor).map(|panel| panel.id).collect()
}

impl Sessions {
    /// Reads the last launch's snapshot, before that is written over.
    pub(super) async fn find_cut_off(&mut self) {
        let snapshots = self.snapshots.clone();
        let Some(last) = blocking(move || snapshots.current()).await else { return };
        let is_alive = |id: &EscrowId| self.draining.contains(id) || self.open.contains_key(id);
        let mut found = cut_off(&last.panels, is_alive);
        found.extend(last.cut_off.into_iter().filter(|id| !is_alive(id)));
        self.cut_off = found;
    }

    /// The shells that were cut off. One that no snapshot names any more stops counting.
    pub(super) async fn cut_off_panels(&mut self) -> Vec<Panel> {
        let snapshots = self.snapshots.clone();
        let mut panels = blocking(move || snapshots.all_panels()).await;
        panels.retain(|panel| self.cut_off.contains(&panel.id));
        self.unsaved |= panels.len() != self.cut_off.len();
        self.cut_off = panels.iter().map(|panel| panel.id).collect();
        panels
    }

    pub(super) async fn restore_cut_off(&mut self, caller: Caller) -> Result<Reply, Failure> {
        let panels = self.cut_off_panels().await;
        self.restore_panels(panels, caller).await
    }

    pub(super) async fn dismiss_cut_off(&mut self) -> Reply {
        self.unsaved |= !std::mem::take(&mut self.cut_off).is_empty();
        self.save_and_claim().await;
        Reply::Done
    }

    pub(super) fn cut_off_warning(&self) -> Option<Warning> {
        let (subject, them) = match self.cut_off.len() {
            0 => return None,
            1 => ("1 held shell was".to_owned(), "it"),
            count => (format!("{count} held shells were"), "them"),
        };
        let message = format!(
            "{subject} cut off; `holdfast resume --all` reopens {them}, and `holdfast resume --dismiss` hides this"
        );
        Some(Warning::new("shells_cut_off", message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_session_whose_command_resumes_its_conversation_is_left_to_the_watcher() {
        let note = |command: &str| Note {
            resume: Some(command.split(' ').map(str::to_owned).collect()),
            conversation: Some("61fcd0b0".to_owned()),
            ..Note::default()
        };
        let notes = [note("claude --resume 61fcd0b0"), note("claude"), Note::default()];
        assert_eq!(notes.each_ref().map(has_history), [true, false, false]);
    }
}
