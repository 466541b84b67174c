//! The list of conversations, live or ended: searching, reading and resuming them.

use holdfast_protocol::history::Conversation;
use holdfast_protocol::session::SessionId;
use ratatui::crossterm::event::KeyCode;

use super::{Effect, Mode, Model};
use crate::tui::keys::Key;
use crate::tui::reader::Reader;
use crate::tui::sheet::Intent;

impl Model {
    pub(super) fn chosen_conversation(&self) -> Option<&Conversation> {
        self.past.as_ref()?.found.as_ref()?.as_ref().ok()?.get(self.past.as_ref()?.at)
    }

    /// Every printable key is part of the query.
    pub(super) fn past_key(&mut self, key: Key) -> Option<Effect> {
        let chosen = self.chosen_conversation().map(|one| one.conversation.clone());
        let past = self.past.as_mut()?;
        let last = past.found.iter().flatten().flatten().count().saturating_sub(1);
        match key {
            Key::Plain(KeyCode::Esc) | Key::Control('c') => {
                (self.past, self.mode) = (None, Mode::List)
            }
            Key::Plain(KeyCode::Down) | Key::Control('n') => past.at = last.min(past.at + 1),
            Key::Plain(KeyCode::Up) | Key::Control('p') => past.at = past.at.saturating_sub(1),
            Key::Plain(KeyCode::Tab) => {
                (self.reader, self.mode) = (Some(Reader::new(chosen?)), Mode::Reading)
            }
            Key::Plain(KeyCode::Enter) => return self.resume(chosen),
            _ => drop(past.query.press(key, usize::MAX)),
        }
        None
    }

    /// Resumes one conversation, or all that were cut off.
    pub(super) fn resume(&mut self, conversation: Option<String>) -> Option<Effect> {
        let nobody = SessionId::default();
        if self.acting.is_busy(&nobody) || conversation.is_none() && self.past.is_some() {
            return None;
        }
        self.acting.under_way.insert(nobody.clone(), String::new());
        (self.past, self.mode) = (None, Mode::List);
        self.tell("Resuming…".to_owned());
        Some(Effect::Act(nobody, Intent::Resume(conversation)))
    }

    /// One search is out at a time, and the next is for whatever has been typed by then.
    pub(super) fn search_past(&mut self) -> Option<Effect> {
        let past = self.past.as_mut().filter(|past| !past.is_searching)?;
        let words = past.query.text().to_owned();
        past.is_searching = past.searched.replace(words.clone()).as_ref() != Some(&words);
        past.is_searching.then_some(Effect::SearchPast(words))
    }

    pub(super) fn found_past(&mut self, found: Result<Vec<Conversation>, String>) {
        if let Some(past) = &mut self.past {
            (past.found, past.at, past.is_searching) = (Some(found), 0, false);
        }
    }
}
