//! Opening a sheet on the selected session, sending its action, and telling what came of it.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use holdfast_protocol::operations::ClearError;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use jiff::SignedDuration;
use ratatui::crossterm::event::{Event as Input, KeyCode, KeyModifiers, MouseEventKind};

use super::{Acted, Effect, Model};
use crate::client::send::Sent;
use crate::present::words;
use crate::tui::editor::Editor;
use crate::tui::keys::{Command, Key};
use crate::tui::pr_form::PrForm;
use crate::tui::sheet::{Form, Intent, Sheet};

/// A key that comes sooner than this after an ask appeared was meant for what was there before.
pub(super) const READING_TIME: SignedDuration = SignedDuration::from_millis(500);

const ASK_HAS_GONE: &str = "this ask has been answered or replaced; Esc goes back";

impl Model {
    /// Why the open sheet can no longer be acted on.
    pub fn obstacle(&self) -> Option<&'static str> {
        let sheet = self.acting.sheet.as_ref()?;
        match (self.session(&sheet.session), &sheet.form) {
            (_, Form::Start(_)) => None,
            (None, _) => Some("this session has left the board; Esc goes back"),
            (
                Some(row),
                Form::Answer { ask, .. } | Form::Confirm { ask, .. } | Form::Words { ask, .. },
            ) if row.ask.as_ref() != Some(ask) => Some(ASK_HAS_GONE),
            _ => None,
        }
    }

    /// `place` is the option to start on.
    pub(super) fn open_sheet(&mut self, command: Command, place: Option<usize>) {
        match self.sheet_for(command, place) {
            Ok(sheet) => self.acting.sheet = Some(sheet),
            Err(reason) => self.tell(reason.to_string()),
        }
    }

    pub(super) fn clear_error(&mut self) -> Option<Effect> {
        let row = self.selected().filter(|row| !self.acting.is_busy(&row.id))?.clone();
        if row.error.is_none() {
            self.tell(format!("{} has no error.", row.name));
            return None;
        }
        self.act_on_selected(|_| Intent::ClearError(ClearError { error: row.error }))
    }

    fn sheet_for(&mut self, command: Command, place: Option<usize>) -> anyhow::Result<Sheet> {
        let row = self.selected().context("No session is selected.")?.clone();
        let name = &row.name;
        ensure!(!self.acting.is_busy(&row.id), "The last action on {name} is still under way.");
        let steers = matches!(command, Command::Answer | Command::Keys)
            || command == Command::Reply && self.ticked.is_empty();
        if let Some(why) = crate::present::control::why_watched_only(&row).filter(|_| steers) {
            anyhow::bail!(why);
        }
        let form = match command {
            Command::Answer => {
                let ask =
                    row.ask.clone().with_context(|| format!("{name} asks nothing; r replies."))?;
                let count = ask.options.len();
                ensure!(place < Some(count), "{name} offers {}.", words::count(count, "option"));
                let ticked: BTreeSet<_> = place.filter(|_| ask.multiple).into_iter().collect();
                Form::Answer { ask, at: place.unwrap_or(0), ticked }
            }
            Command::Queue => {
                self.queue_listed = None;
                Form::Queue { prompts: None, at: 0 }
            }
            Command::Keys if row.pane.kind == holdfast_protocol::session::PaneKind::Process => {
                anyhow::bail!("{name} runs in a terminal that Holdfast cannot press keys in.")
            }
            Command::Keys => Form::Keys { pressed: Vec::new(), waiting: Vec::new() },
            Command::Rename => Form::Rename(Editor::default()),
            Command::End => Form::End,
            Command::Dismiss => {
                let lines = row.summary.iter().flat_map(words::summary_lines);
                let items: Vec<_> = lines.map(|(label, text)| (label, text.to_owned())).collect();
                ensure!(!items.is_empty(), "{name} has no summary item to dismiss.");
                Form::Dismiss { items, at: 0 }
            }
            Command::Correct => match self.prs(&row) {
                prs if prs.is_empty() => Form::EditPr(PrForm::of(None)),
                prs => Form::PickPr { prs, at: 0 },
            },
            _ => Form::Reply(self.acting.drafts.remove(&row.id).unwrap_or_default()),
        };
        let is_for_several = matches!(form, Form::Reply(_)) && !self.ticked.is_empty();
        let name = if is_for_several {
            words::count(self.ticked.len(), "ticked session")
        } else {
            row.name
        };
        Ok(Sheet { session: row.id, name, form, refusal: None, top: 0 })
    }

    pub(super) fn sheet_input(&mut self, input: Input) -> Option<Effect> {
        let key = match &input {
            Input::Key(event)
                if (event.code, event.modifiers) == (KeyCode::Enter, KeyModifiers::ALT) =>
            {
                Some(Key::Control('j'))
            }
            Input::Key(event) => Key::of(*event),
            _ => None,
        };
        if let Some(effect) = key.and_then(|key| self.turns_key(key)) {
            return effect;
        }
        self.notice = None;
        self.keep_land_form(key);
        let sheet = self.acting.sheet.as_mut()?;
        let (page, last) = (self.drawn.ask_height.max(1), self.drawn.ask_overflow);
        let step = match (key, &input) {
            _ if matches!(sheet.form, Form::Keys { .. }) => {
                if key == Some(Key::Control('q')) {
                    self.acting.close();
                }
                return self.pass_key(key);
            }
            (Some(Key::Plain(KeyCode::Esc) | Key::Control('c')), _) => {
                self.acting.close();
                return None;
            }
            (Some(Key::Control('l')), _) => return Some(Effect::Repaint),
            _ if let Some(by) = scrolling(key, &input, page) => {
                sheet.top = sheet.top.min(last).saturating_add_signed(by).min(last);
                return None;
            }
            _ if self.acting.under_way.contains_key(&sheet.session) => return None,
            (Some(key), _) => {
                let was_choosing = matches!(sheet.form, Form::Answer { .. });
                let step = sheet.form.press(key, self.drawn.editor_width);
                if was_choosing && matches!(sheet.form, Form::Confirm { .. }) {
                    // An earlier capture may be from before the dialog. The dialog is at the screen's end.
                    self.previews.retain(|id| *id != sheet.session);
                    (sheet.top, sheet.refusal) = (usize::MAX, None);
                }
                step
            }
            (_, Input::Paste(pasted)) => sheet.form.paste(pasted),
            _ => return None,
        };
        let action = step.transpose()?.and_then(|action| self.check(action));
        let sheet = self.acting.sheet.as_mut()?;
        sheet.refusal = action.as_ref().err().map(ToString::to_string);
        let action = match action.ok()? {
            Intent::Run(job) => return self.start_job(job),
            action => action,
        };
        self.acting.under_way.insert(sheet.session.clone(), sheet.name.clone());
        Some(Effect::Act(sheet.session.clone(), action))
    }

    /// An answer goes only to an ask that the user has had before their eyes.
    fn check(&mut self, action: Intent) -> anyhow::Result<Intent> {
        if let Some(obstacle) = self.obstacle() {
            anyhow::bail!(obstacle);
        }
        if let Some(Sheet { session, form: Form::Confirm { .. }, .. }) = &self.acting.sheet {
            let is_shown = self.drawn.preview.as_ref() == Some(session)
                && self.previews.get(session).is_some_and(Result::is_ok);
            ensure!(is_shown, "its screen is not shown, so this ask cannot be approved yet");
        }
        if let Some(Sheet { form: Form::Answer { ask, .. }, .. }) = &self.acting.sheet {
            let was_read = self.acting.offered.as_ref().is_some_and(|(offered, since)| {
                offered == ask && self.now.duration_since(*since).abs() >= READING_TIME
            });
            if !was_read {
                // The time starts again, so that a held key never answers one ask after another.
                self.acting.offered = None;
            }
            ensure!(was_read, "this ask has only just appeared; read it, and choose again");
        }
        let session =
            self.acting.sheet.as_ref().map(|sheet| sheet.session.clone()).unwrap_or_default();
        Ok(match action {
            Intent::Send { text, .. } if !self.ticked.is_empty() => {
                Intent::Queue(text, self.ticked.iter().cloned().collect())
            }
            Intent::Send { text, now: false } if self.queues_for(&session) => {
                Intent::Queue(text, vec![session])
            }
            other => other,
        })
    }

    pub(super) fn acted(&mut self, session: SessionId, outcome: Result<Acted, String>) {
        let name = self.acting.under_way.remove(&session).unwrap_or_default();
        if let Some(sheet) = self.acting.sheet.as_mut().filter(|sheet| sheet.session == session) {
            if let Err(refusal) = outcome {
                sheet.refusal = Some(refusal);
                return;
            }
            self.acting.close();
        }
        let (went_well, text) = match outcome {
            Ok(Acted::Sent(delivery)) => {
                let has_arrived = delivery == Delivery::Delivered;
                self.acting.drafts.retain(|id, _| !(has_arrived && *id == session));
                (has_arrived, Sent::new(delivery, session, name).sentence())
            }
            Ok(Acted::Done { went_well, message }) => (went_well, message),
            Err(refusal) => (false, format!("{name}: {refusal}")),
        };
        if went_well { self.tell(text) } else { self.complain(text) }
    }
}

/// How many lines `input` scrolls an ask by.
fn scrolling(key: Option<Key>, input: &Input, page: usize) -> Option<isize> {
    match (key, input) {
        (Some(Key::Plain(KeyCode::PageDown)), _) => Some(page.cast_signed()),
        (Some(Key::Plain(KeyCode::PageUp)), _) => Some(-page.cast_signed()),
        (_, Input::Mouse(event)) if event.kind == MouseEventKind::ScrollDown => Some(1),
        (_, Input::Mouse(event)) if event.kind == MouseEventKind::ScrollUp => Some(-1),
        _ => None,
    }
}
