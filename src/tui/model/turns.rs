//! The list of a session's turns, and taking turns back.

use holdfast_protocol::operations::Undo;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::turns::Turns;
use holdfast_protocol::work::DiffScope;
use ratatui::crossterm::event::KeyCode;

use super::{Effect, Model};
use crate::tui::keys::Key;
use crate::tui::sheet::{Form, Intent, Sheet};

impl Model {
    pub(super) fn open_turns(&mut self) -> Option<Effect> {
        let row = self.selected()?.clone();
        self.show_sheet(row.id.clone(), row.name, Form::Turns { listed: None, at: 0 });
        Some(Effect::ListTurns(row.id))
    }

    pub(super) fn show_turns(&mut self, id: &SessionId, turns: Result<Turns, String>) {
        if let Some(Sheet { session, form: Form::Turns { listed, at }, refusal, .. }) =
            &mut self.acting.sheet
            && session == id
        {
            *at = turns.as_ref().map_or(0, |it| it.turns.len().saturating_sub(1));
            (*refusal, *listed) = (turns.clone().err(), turns.ok());
        }
    }

    /// Gives `None` unless the list of turns is open and the key leaves it.
    pub(super) fn turns_key(&mut self, key: Key) -> Option<Option<Effect>> {
        let Sheet { session, form: Form::Turns { listed, at }, .. } = self.acting.sheet.as_ref()?
        else {
            return None;
        };
        let number = listed.as_ref()?.turns.get(*at)?.number;
        self.selected().filter(|row| row.id == *session)?;
        match key {
            Key::Plain(KeyCode::Enter) => {
                self.acting.sheet = None;
                Some(self.open_diff(DiffScope::Turn(number)))
            }
            Key::Plain(KeyCode::Char('U')) => Some(self.open_undo(Some(number))),
            _ => None,
        }
    }

    /// Shows what taking back the last turn, or all from `turn` on, would do.
    pub(super) fn open_undo(&mut self, turn: Option<u32>) -> Option<Effect> {
        let row = self.selected()?.clone();
        let undo = Undo { turn, dry_run: true, ..Undo::default() };
        self.show_sheet(row.id, row.name, Form::Undo { undo: undo.clone(), plan: None });
        self.act_on_selected(|_| Intent::Undo(undo))
    }

    /// A dry run has found which turns it is about, and what it would do.
    pub(super) fn show_undo_plan(&mut self, id: &SessionId, turns: Vec<u32>, words: String) {
        self.acting.under_way.remove(id);
        if let Some(Sheet { session, form: Form::Undo { undo, plan }, refusal, .. }) =
            &mut self.acting.sheet
            && session == id
        {
            (undo.expected, *plan, *refusal) = (Some(turns), Some(words), None);
        }
    }
}
