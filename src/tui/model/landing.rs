//! Updating and landing a task while the board stays usable, and handing a session over.

use holdfast_protocol::session::{Session, SessionId};
use ratatui::crossterm::event::KeyCode;

use super::acting::READING_TIME;
use super::{Effect, Mode, Model};
use crate::present::task;
use crate::tui::editor::Editor;
use crate::tui::keys::{Command, Key};
use crate::tui::landing::{HandoffForm, Job, LandForm, Offer, Setback};
use crate::tui::sheet::{Form, Intent, Sheet};

impl Model {
    /// The selected session, if it is a task. If it is not, this says so.
    pub(super) fn selected_task(&mut self) -> Option<Session> {
        let row = self.selected()?.clone();
        if task::git(&row).is_none() {
            self.tell(format!("{} is not a task; s starts one in a new worktree.", row.name));
            return None;
        }
        Some(row)
    }

    /// Opens the sheet for an update or a land, or else the failure of the last one.
    pub(super) fn open_job(&mut self, command: Command) {
        let Some(row) = self.selected_task() else { return };
        if self.jobs.running.contains_key(&row.id) {
            return self.tell(format!("The last action on {} is still under way.", row.name));
        }
        let base = row.git.as_ref().map(task::base).unwrap_or_default();
        let form = match self.jobs.unseen.remove(&row.id) {
            Some(failure) => return self.show_failure(row.id, row.name, failure),
            None if command == Command::Update => Form::Offer(Offer::update(base)),
            None => {
                let earlier = self.jobs.forms.get(&row.id).cloned().unwrap_or_default();
                Form::Land(LandForm { base: base.to_owned(), ..earlier })
            }
        };
        self.show_sheet(row.id, row.name, form);
    }

    /// Keeps what an open land form holds, and on Enter replaces it with its confirmation.
    pub(super) fn keep_land_form(&mut self, key: Option<Key>) {
        let Some(sheet) = &mut self.acting.sheet else { return };
        let Form::Land(form) = &sheet.form else { return };
        self.jobs.forms.insert(sheet.session.clone(), form.clone());
        if key == Some(Key::Plain(KeyCode::Enter)) {
            sheet.form = Form::Offer(form.offer());
        }
    }

    /// Closes the sheet, and goes back to the list, where the row shows the job's progress.
    pub(super) fn start_job(&mut self, job: Job) -> Option<Effect> {
        // A second `y` that was meant for the confirmation must not end processes unread.
        let is_early = self.now.duration_since(self.jobs.shown_at).abs() < READING_TIME;
        if is_early && matches!(&job, Job::Land(land) if land.stop) {
            self.jobs.shown_at = self.now;
            self.acting.sheet.as_mut()?.refusal =
                Some("this has only just appeared; read it, and choose again".to_owned());
            return None;
        }
        let Sheet { session, name, .. } = self.acting.sheet.take()?;
        self.mode = Mode::List;
        self.jobs.running.insert(session.clone(), name);
        Some(Effect::Act(session, Intent::Run(job)))
    }

    /// Whether this board is waiting for an update or a land of this session.
    pub fn has_job(&self, id: &SessionId) -> bool {
        self.jobs.running.contains_key(id)
    }

    pub(super) fn job_ended(&mut self, id: SessionId, job: &Job, outcome: Result<String, Setback>) {
        let name = self.jobs.running.remove(&id).unwrap_or_default();
        let setback = match outcome {
            Ok(message) => {
                if matches!(job, Job::Land(land) if !land.ask_agent) {
                    self.jobs.forms.remove(&id);
                }
                return self.tell(message);
            }
            Err(setback) if self.session(&id).is_none() => {
                return self.complain(format!("{name}: {}", setback.message));
            }
            Err(setback) => setback,
        };
        let offer = Offer::after(job, setback);
        // A sheet that opened unasked would take the keys that are being typed elsewhere.
        let is_watching = self.acting.sheet.is_none()
            && self.mode == Mode::List
            && self.selected().is_some_and(|row| row.id == id);
        if is_watching {
            self.notice = None;
            self.show_failure(id, name, offer);
        } else {
            self.complain(format!("{} {name}. L on its row shows why.", offer.verb));
            self.jobs.unseen.insert(id, offer);
        }
    }

    /// A long failure opens at its end, which is where a check says what went wrong.
    fn show_failure(&mut self, session: SessionId, name: String, offer: Offer) {
        let form = Form::Offer(offer);
        self.jobs.shown_at = self.now;
        self.acting.sheet = Some(Sheet { session, name, form, refusal: None, top: usize::MAX });
    }

    /// The form starts on an agent other than the one that the session has.
    pub(super) fn open_handoff(&mut self) {
        let Some(row) = self.selected().cloned() else { return };
        if row.agent.is_none() && !row.stopped {
            return self
                .tell(format!("{} has no agent whose work could be handed over.", row.name));
        }
        if self.agents.is_empty() {
            return self.tell("No agent is on the PATH.".to_owned());
        }
        let (agents, from) = (self.agents.clone(), row.agent.map(|agent| agent.kind));
        let at = agents.iter().position(|kind| Some(kind) != from.as_ref()).unwrap_or(0);
        let form = HandoffForm { agents, at, from, prompt: Editor::default() };
        self.show_sheet(row.id, row.name, Form::HandOff(form));
    }
}
