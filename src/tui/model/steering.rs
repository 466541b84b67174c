//! The queue, named keys, and the actions that need no form.

use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::session::{Session, SessionId};
use jiff::SignedDuration;

use super::{Effect, Mode, Model};
use crate::tui::keys::Key;
use crate::tui::sheet::{Form, Intent, Sheet};

const QUEUE_REFRESH_PERIOD: SignedDuration = SignedDuration::from_millis(900);
/// How many of the keys that were passed on are shown, and how many may wait.
const MAX_KEYS: usize = 16;

impl Model {
    /// Asks for what the screen shows and no event brings.
    pub(super) fn refresh(&mut self) -> Option<Effect> {
        let now = self.now;
        let is_due =
            self.queue_listed.is_none_or(|at| now.duration_since(at).abs() >= QUEUE_REFRESH_PERIOD);
        if is_due && matches!(self.acting.sheet, Some(Sheet { form: Form::Queue { .. }, .. })) {
            self.queue_listed = Some(now);
            return Some(Effect::ListQueue);
        }
        if self.mode == Mode::Past {
            return self.search_past();
        }
        if self.mode == Mode::Diff {
            return self.refresh_diff();
        }
        let opened =
            self.selected().filter(|_| self.mode == Mode::Detail).map(|row| row.id.clone());
        if let Some(id) =
            opened.filter(|id| self.memory.as_ref().is_none_or(|(measured, _)| measured != id))
        {
            self.memory = Some((id.clone(), None));
            return Some(Effect::Measure(id));
        }
        let reader =
            self.reader.as_mut().filter(|_| self.mode == Mode::Reading && self.connected)?;
        reader.next_part(now).map(|part| Effect::Read(reader.subject.clone(), part))
    }

    /// Shows the session's unfinished prompts, and those whose own session has ended.
    pub(super) fn show_queue(&mut self, listed: Result<Vec<QueuedPrompt>, String>) {
        let Some(Sheet { session, form: Form::Queue { prompts, at }, refusal, .. }) =
            &mut self.acting.sheet
        else {
            return;
        };
        let mut listed = match listed {
            Ok(listed) => listed,
            Err(cause) => return *refusal = Some(cause),
        };
        let has_row = |id: &SessionId| self.board.sessions.iter().any(|row| row.id == *id);
        listed.retain(|one| {
            !one.state.is_finished() && (one.session == *session || !has_row(&one.session))
        });
        let chosen = prompts.iter().flatten().nth(*at);
        *at = listed.iter().position(|one| Some(&one.id) == chosen.map(|one| &one.id)).unwrap_or(0);
        *prompts = Some(listed);
    }

    /// Whether a reply to this session is queued, and not typed at once.
    pub fn queues_for(&self, id: &SessionId) -> bool {
        !self.ticked.is_empty() || self.session(id).is_some_and(Session::queues_replies)
    }

    pub(super) fn tick_selected(&mut self) {
        if let Some(id) = self.selected().map(|row| row.id.clone())
            && !self.ticked.remove(&id)
        {
            self.ticked.insert(id);
        }
    }

    /// Acts on the selected session.
    pub(super) fn act_on_selected(
        &mut self,
        intent: impl FnOnce(&Session) -> Intent,
    ) -> Option<Effect> {
        let row = self.selected().filter(|row| !self.acting.is_busy(&row.id))?.clone();
        self.acting.under_way.insert(row.id.clone(), row.name.clone());
        Some(Effect::Act(row.id.clone(), intent(&row)))
    }

    /// Passes a key on. Those that come while one is on its way go together afterwards.
    pub(super) fn pass_key(&mut self, key: Option<Key>) -> Option<Effect> {
        let Sheet { session, name, form: Form::Keys { pressed, waiting }, .. } =
            self.acting.sheet.as_mut()?
        else {
            return None;
        };
        waiting.extend(key.and_then(Key::name).filter(|_| waiting.len() < MAX_KEYS));
        if waiting.is_empty() || self.acting.under_way.contains_key(session) {
            return None;
        }
        pressed.extend(waiting.clone());
        pressed.drain(..pressed.len().saturating_sub(MAX_KEYS));
        self.acting.under_way.insert(session.clone(), name.clone());
        Some(Effect::Act(session.clone(), Intent::Keys(std::mem::take(waiting))))
    }

    pub(super) fn told(
        &mut self,
        session: SessionId,
        outcome: Result<String, String>,
    ) -> Option<Effect> {
        self.acting.under_way.remove(&session);
        self.queue_listed = None;
        let Some(sheet) = self.acting.sheet.as_mut().filter(|sheet| sheet.session == session)
        else {
            match outcome {
                Ok(text) => self.tell(text),
                Err(refusal) => self.complain(refusal),
            }
            return None;
        };
        sheet.refusal = outcome.clone().err();
        match (&mut sheet.form, outcome) {
            (Form::Keys { waiting, .. }, Err(_)) => waiting.clear(),
            (Form::Keys { .. }, Ok(_)) => {
                self.previews.expire(&session);
                return self.pass_key(None);
            }
            (
                Form::Finish { plan: plan @ None, .. } | Form::Integrate { change: plan @ None },
                Ok(text),
            ) => *plan = Some(text),
            (Form::Queue { .. }, _) | (_, Err(_)) => {}
            (form, Ok(text)) => {
                if matches!(form, Form::Reply(_)) {
                    self.ticked.clear();
                }
                self.acting.sheet = None;
                self.tell(text);
            }
        }
        None
    }
}
