//! Starting a task, finishing it, and setting its agent up.

use holdfast_protocol::operations::Finish;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Choices;

use super::{Effect, Model};
use crate::tui::sheet::{Form, Intent, Sheet};
use crate::tui::task::{Origin, TaskForm};

impl Model {
    pub(super) fn show_sheet(&mut self, session: SessionId, name: String, form: Form) {
        self.acting.sheet = Some(Sheet { session, name, form, refusal: None, top: 0 });
    }

    /// The task starts in the selected session's project, or else in the board's own folder.
    pub(super) fn open_start(&mut self) -> Option<Effect> {
        let local = self.selected().filter(|row| row.id.machine().is_none());
        let form = TaskForm::new(
            Origin::Folder,
            local.map_or(".", |row| &row.project_path),
            local.is_some_and(|row| row.git.is_some()),
        );
        self.show_sheet(SessionId::default(), "an agent".to_owned(), Form::Start(form));
        Some(Effect::ListChoices)
    }

    pub(super) fn show_choices(&mut self, choices: Result<Choices, String>) {
        if let Some(Sheet { form: Form::Start(form), .. }) = &mut self.acting.sheet {
            form.choices = Some(choices);
        }
    }

    pub(super) fn open_fork(&mut self) {
        let Some(row) = self.selected().cloned() else { return };
        let form = TaskForm::new(Origin::Fork(row.id), &row.project_path, true);
        self.show_sheet(SessionId::default(), format!("a fork of {}", row.name), Form::Start(form));
    }

    pub(super) fn open_stack(&mut self) -> Option<Effect> {
        let row = self.selected_task()?;
        let form = TaskForm::new(Origin::Base(row.id), &row.project_path, true);
        let name = format!("a task that builds on {}", row.name);
        self.show_sheet(SessionId::default(), name, Form::Start(form));
        Some(Effect::ListChoices)
    }

    /// Shows the refusal, and lets the open sheet offer to end them.
    pub(super) fn found_processes(&mut self, id: SessionId, refusal: String) -> Option<Effect> {
        if let Some(Sheet { session, form: Form::Finish { stop, plan, .. }, .. }) =
            &mut self.acting.sheet
            && *session == id
        {
            (*stop, *plan) = (Some(false), None);
        }
        self.told(id, Err(refusal))
    }

    pub(super) fn open_finish(&mut self) -> Option<Effect> {
        let row = self.selected()?.clone();
        self.show_sheet(
            row.id,
            row.name,
            Form::Finish { keep_branch: false, stop: None, plan: None },
        );
        self.act_on_selected(|_| Intent::Finish(Finish { dry_run: true, ..Finish::default() }))
    }

    pub(super) fn open_integrate(&mut self) -> Option<Effect> {
        let row = self.selected()?.clone();
        self.show_sheet(row.id, row.name, Form::Integrate { change: None });
        self.act_on_selected(|_| Intent::Integrate { dry_run: true })
    }
}
