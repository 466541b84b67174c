//! The form that starts an agent on a task.

use holdfast_protocol::work::Start;
use ratatui::crossterm::event::KeyCode;

use super::editor::{Editor, TooLong};
use super::keys::Key;

pub const LABELS: [&str; 4] = ["Task", "Folder", "Agent", "From PR"];

pub struct TaskForm {
    /// One for each of [`LABELS`].
    pub fields: [Editor; 4],
    pub at: usize,
    pub worktree: bool,
}

impl TaskForm {
    pub fn new(folder: &str, worktree: bool) -> TaskForm {
        TaskForm {
            fields: ["", folder, "", ""].map(|text| Editor::of(text.to_owned())),
            at: 0,
            worktree,
        }
    }

    /// Gives the task once `key` submits it.
    pub fn press(&mut self, key: Key, width: usize) -> Result<Option<Box<Start>>, TooLong> {
        match key {
            Key::Plain(KeyCode::Enter) => {
                let [prompt, folder, agent, pr] = self.fields.each_ref().map(|field| {
                    Some(field.text().trim().to_owned()).filter(|text| !text.is_empty())
                });
                let (folder, worktree) = (folder.as_deref().unwrap_or(".").into(), self.worktree);
                let start = Start { prompt, folder, agent, pr, worktree, ..Start::default() };
                return Ok(Some(start.into()));
            }
            Key::Plain(KeyCode::Tab) => self.at = (self.at + 1) % LABELS.len(),
            Key::Plain(KeyCode::BackTab) => self.at = (self.at + LABELS.len() - 1) % LABELS.len(),
            Key::Control('t') => self.worktree = !self.worktree,
            Key::Control('j') if self.at == 0 => self.fields[0].insert("\n")?,
            _ => self.fields[self.at].press(key, width)?,
        }
        Ok(None)
    }
}
