//! Starting a task, reviewing its diff, and finishing it.

use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::text;
use holdfast_protocol::work::Diff;
use ratatui::crossterm::event::KeyCode;

use super::{Effect, Mode, Model};
use crate::present::diff;
use crate::tui::editor::Editor;
use crate::tui::keys::Key;
use crate::tui::sheet::{Form, Intent, Sheet};
use crate::tui::task::TaskForm;

impl Model {
    fn show_sheet(&mut self, session: SessionId, name: String, form: Form) {
        self.acting.sheet = Some(Sheet { session, name, form, refusal: None, top: 0 });
    }

    /// The task starts in the selected session's project, or else in the board's own folder.
    pub(super) fn open_start(&mut self) {
        let local = self.selected().filter(|row| row.id.machine().is_none());
        let form = TaskForm::new(
            local.map_or(".", |row| &row.project_path),
            local.is_some_and(|row| row.git.is_some()),
        );
        self.show_sheet(SessionId::default(), "an agent".to_owned(), Form::Start(form));
    }

    pub(super) fn open_finish(&mut self) -> Option<Effect> {
        let row = self.selected()?.clone();
        self.show_sheet(row.id, row.name, Form::Finish { keep_branch: false, plan: None });
        self.act_on_selected(|_| Intent::Finish(Finish { keep_branch: false, dry_run: true }))
    }

    pub(super) fn open_integrate(&mut self) -> Option<Effect> {
        let row = self.selected()?.clone();
        self.show_sheet(row.id, row.name, Form::Integrate { change: None });
        self.act_on_selected(|_| Intent::Integrate { dry_run: true })
    }

    pub(super) fn open_diff(&mut self) -> Option<Effect> {
        self.review.open(self.selected()?.id.clone());
        self.mode = Mode::Diff;
        Some(Effect::Diff(self.review.session.clone()))
    }

    pub(super) fn show_diff(&mut self, id: &SessionId, changes: Result<Diff, String>) {
        match changes {
            _ if self.mode != Mode::Diff || self.review.session != *id => {}
            Ok(changes) => self.review.load(&changes),
            Err(cause) => {
                self.mode = Mode::List;
                self.complain(cause);
            }
        }
    }

    /// Whether `key` belongs to the diff. Any other means the same here as on the board.
    pub(super) fn diff_key(&mut self, key: Key) -> bool {
        let id = self.review.session.clone();
        match key {
            Key::Plain(KeyCode::Tab) => self.review.step_file(true),
            Key::Plain(KeyCode::BackTab) => self.review.step_file(false),
            Key::Plain(KeyCode::Enter | KeyCode::Char('c')) => {
                match self.review.comment_at(self.review.at) {
                    Some(comment) => {
                        let name = text::line(&format!("{}:{}", comment.path, comment.line), 200);
                        self.show_sheet(id, name, Form::Comment(Editor::of(comment.text)));
                    }
                    None => self.review.step_file(true),
                }
            }
            Key::Plain(KeyCode::Char('S')) if self.review.comments().is_empty() => {
                self.tell("Enter writes a comment on a line.".to_owned())
            }
            Key::Plain(KeyCode::Char('S')) if let Some(row) = self.session(&id) => {
                // The user can read the prompt, and add to it, before it goes.
                let prompt = Editor::of(diff::prompt(self.review.comments()));
                self.show_sheet(id, row.name.clone(), Form::Review(prompt));
            }
            _ => return false,
        }
        true
    }

    pub(super) fn keep_comment(&mut self, text: String) {
        if let Some(comment) = self.review.comment_at(self.review.at) {
            self.review.keep(diff::Comment { text, ..comment });
        }
        self.acting.sheet = None;
    }
}
