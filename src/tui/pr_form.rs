//! The form in which the user corrects or adds a pull request's record.

use holdfast_protocol::operations::SetPr;
use holdfast_protocol::prs::{Pr, PrStatus, Reference};
use ratatui::crossterm::event::KeyCode;
use ratatui::crossterm::event::KeyCode::Char;

use super::editor::Editor;
use super::keys::Key;
use super::keys::Key::Plain;

pub const STATUSES: [PrStatus; 3] = [PrStatus::Active, PrStatus::Done, PrStatus::Removed];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Reference,
    Status,
    Context,
}

pub struct PrForm {
    pub reference: Editor,
    /// A place in [`STATUSES`].
    pub status: usize,
    pub context: Editor,
    pub field: Field,
}

impl PrForm {
    pub fn of(pr: Option<&Pr>) -> PrForm {
        let editor = |text: fn(&Pr) -> String| Editor::of(pr.map(text).unwrap_or_default());
        let status = pr.and_then(|pr| STATUSES.iter().position(|&status| status == pr.status));
        PrForm {
            reference: editor(crate::present::words::reference),
            status: status.unwrap_or(0),
            context: editor(|pr| pr.context.to_string()),
            field: if pr.is_some() { Field::Status } else { Field::Reference },
        }
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        match self.field {
            Field::Reference => Some(&mut self.reference),
            Field::Status => None,
            Field::Context => Some(&mut self.context),
        }
    }

    /// Gives the record once `key` submits it.
    pub fn press(&mut self, key: Key, width: usize) -> anyhow::Result<Option<SetPr>> {
        let (before, after) = match self.field {
            Field::Reference => (Field::Context, Field::Status),
            Field::Status => (Field::Reference, Field::Context),
            Field::Context => (Field::Status, Field::Reference),
        };
        match (key, self.editor()) {
            (Plain(KeyCode::Enter), _) => return self.action().map(Some),
            (Plain(KeyCode::Tab | KeyCode::Down), _) => self.field = after,
            (Plain(KeyCode::BackTab | KeyCode::Up), _) => self.field = before,
            (_, Some(editor)) => editor.press(key, width)?,
            (Plain(KeyCode::Left), None) => self.status = self.status.saturating_sub(1),
            (Plain(KeyCode::Right | Char(' ')), None) => {
                self.status = (self.status + 1) % STATUSES.len();
            }
            (_, None) => {}
        }
        Ok(None)
    }

    fn action(&self) -> anyhow::Result<SetPr> {
        let (reference, context) = (self.reference.text().trim(), self.context.text().trim());
        reference.parse::<Reference>()?;
        let context = (!context.is_empty()).then(|| context.parse()).transpose()?;
        Ok(SetPr { reference: reference.to_owned(), status: STATUSES[self.status], context })
    }
}
