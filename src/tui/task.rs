//! The form that starts an agent on a task.

use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Choices, Start};
use ratatui::crossterm::event::KeyCode;

use super::editor::{Editor, TooLong};
use super::keys::Key;
use super::landing::filled;

const LABELS: [&str; 4] = ["Task", "Folder", "Agent", "From PR"];

/// What a new task starts from.
pub enum Origin {
    Folder,
    /// A copy of this session's conversation and files.
    Fork(SessionId),
    /// The branch of this task.
    Base(SessionId),
}

pub struct TaskForm {
    pub origin: Origin,
    /// One for each of [`LABELS`].
    fields: [Editor; 4],
    /// A place among the fields that are shown.
    pub at: usize,
    pub worktree: bool,
    /// What the service offers, or why it could not say. There is none until it has answered.
    pub choices: Option<Result<Choices, String>>,
}

impl TaskForm {
    pub fn new(origin: Origin, folder: &str, worktree: bool) -> TaskForm {
        let fields = ["", folder, "", ""].map(|text| Editor::of(text.to_owned()));
        TaskForm { origin, fields, at: 0, worktree, choices: None }
    }

    /// The places of the fields that the origin leaves open.
    fn places(&self) -> &'static [usize] {
        match self.origin {
            Origin::Folder => &[0, 1, 2, 3],
            Origin::Fork(_) => &[0],
            Origin::Base(_) => &[0, 2],
        }
    }

    /// Each field that is shown, with its label.
    pub fn shown(&self) -> impl Iterator<Item = (&'static str, &Editor)> {
        self.places().iter().map(|&place| (LABELS[place], &self.fields[place]))
    }

    pub fn editor(&mut self) -> &mut Editor {
        &mut self.fields[self.places()[self.at]]
    }

    /// What is offered for the field that has the cursor.
    pub fn offered(&self) -> Vec<&str> {
        match (&self.choices, LABELS[self.places()[self.at]]) {
            (Some(Ok(all)), "Folder") => all.projects.iter().map(|it| &*it.folder).collect(),
            (Some(Ok(all)), "Agent") => all.agents.iter().map(|it| &*it.kind).collect(),
            _ => Vec::new(),
        }
    }

    /// Fills the field with the next thing that is offered, or the one before.
    fn step(&mut self, is_forwards: bool) {
        let (offered, typed) = (self.offered(), self.fields[self.places()[self.at]].text());
        let step = if is_forwards { 1 } else { offered.len() - 1 };
        let now = offered.iter().position(|one| *one == typed);
        let next = offered[now.map_or(0, |at| (at + step) % offered.len())].to_owned();
        *self.editor() = Editor::of(next);
    }

    /// Gives the task once `key` submits it.
    pub fn press(&mut self, key: Key, width: usize) -> Result<Option<Box<Start>>, TooLong> {
        let count = self.places().len();
        match key {
            Key::Plain(KeyCode::Enter) => {
                let [prompt, folder, agent, pr] = self.fields.each_ref().map(filled);
                // A folder's name may end in a space, so the service decides whether one counts.
                let folder = folder.map_or(".", |_| self.fields[1].text()).into();
                let worktree = self.worktree;
                let mut start = Start { prompt, folder, agent, pr, worktree, ..Start::default() };
                match &self.origin {
                    Origin::Folder => {}
                    Origin::Fork(id) => start.fork = Some(id.clone()),
                    Origin::Base(id) => start.base = Some(id.to_string()),
                }
                return Ok(Some(start.into()));
            }
            Key::Plain(KeyCode::Tab) => self.at = (self.at + 1) % count,
            Key::Plain(KeyCode::BackTab) => self.at = (self.at + count - 1) % count,
            Key::Plain(code @ (KeyCode::Down | KeyCode::Up)) if !self.offered().is_empty() => {
                self.step(code == KeyCode::Down)
            }
            Key::Control('t') => self.worktree ^= matches!(self.origin, Origin::Folder),
            Key::Control('j') if self.at == 0 => self.editor().insert("\n")?,
            _ => self.editor().press(key, width)?,
        }
        Ok(None)
    }
}
