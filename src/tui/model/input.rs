//! What keys, clicks and pastes do to the model.

use holdfast_protocol::text;
use holdfast_protocol::work::DiffScope;
use jiff::SignedDuration;
use ratatui::crossterm::event::{Event as Input, KeyCode, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{Effect, Mode, Model, Selection};
use crate::present::words;
use crate::tui::keys::{Command, Key};
use crate::tui::reader::Reader;
use crate::tui::rows::Grouping;
use crate::tui::sheet::Intent;

/// What desktops allow by default.
const DOUBLE_CLICK: SignedDuration = SignedDuration::from_millis(400);
/// A query is a few words; this stops a stray paste from slowing every update.
const MAX_QUERY_CHARS: usize = 100;

impl Model {
    pub(super) fn input(&mut self, input: Input) -> Option<Effect> {
        match input {
            Input::Key(event) => {
                self.notice = None;
                let key = Key::of(event)?;
                if self.mode == Mode::Past {
                    return self.past_key(key);
                }
                if self.mode == Mode::Diff
                    && let Some(effect) = self.diff_key(key)
                {
                    return effect;
                }
                if self.mode == Mode::Search && self.edit_query(key) {
                    return None;
                }
                if let (Mode::Reading, Key::Plain(KeyCode::Char('o')), Some(reader)) =
                    (self.mode, key, &mut self.reader)
                {
                    reader.is_unfolded = !reader.is_unfolded;
                    return None;
                }
                if key.place().is_some() && self.mode != Mode::Help && self.past.is_none() {
                    self.open_sheet(Command::Answer, key.place());
                    return None;
                }
                self.command(key.command()?)
            }
            Input::Mouse(event) => self.mouse(event),
            Input::Paste(pasted) if let (Mode::Past, Some(past)) = (self.mode, &mut self.past) => {
                past.query.insert(&text::line(&pasted, MAX_QUERY_CHARS)).ok().and(None)
            }
            Input::Paste(pasted) if self.mode == Mode::Diff && self.review.is_typing => {
                self.extend_diff_query(&pasted);
                None
            }
            Input::Paste(pasted) if self.mode == Mode::Search => {
                self.search_for(&(self.query.clone() + &text::line(&pasted, MAX_QUERY_CHARS)));
                None
            }
            _ => None,
        }
    }

    fn command(&mut self, command: Command) -> Option<Effect> {
        let page = match self.mode {
            Mode::List | Mode::Search => self.drawn.rows.len(),
            Mode::Detail | Mode::Reading | Mode::Diff | Mode::Past | Mode::Help => {
                self.drawn.page_height
            }
        };
        let page = page.saturating_sub(1).max(1).cast_signed();
        match (command, self.mode) {
            (Command::Quit, _) => return Some(Effect::Quit),
            (Command::Repaint, _) => return Some(Effect::Repaint),
            (Command::Down, _) => self.step(1),
            (Command::Up, _) => self.step(-1),
            (Command::PageDown, _) => self.step(page),
            (Command::PageUp, _) => self.step(-page),
            (Command::First, _) => self.step(isize::MIN),
            (Command::Last, _) => self.step(isize::MAX),
            // An old conversation has no row for the other keys to act on.
            (Command::Back | Command::Read, _) if self.past.is_some() => self.mode = Mode::Past,
            (Command::Jump, _) if self.past.is_some() => {
                return self.past_key(Key::Plain(KeyCode::Enter));
            }
            (Command::Detail, _) if self.past.is_some() => self.step(page),
            _ if self.past.is_some() => {}
            (_, Mode::Help)
                if self.is_help_for_diff
                    && self.selected().is_some_and(|row| row.id == self.review.session) =>
            {
                self.return_to_diff()
            }
            (Command::Search, _) => self.open(Mode::Search),
            (Command::History, _) => {
                self.history = !self.history;
                self.arrange();
                if self.position().is_none() && !self.mode.shows_one() {
                    self.select_position(0);
                }
            }
            (Command::Back, Mode::List | Mode::Search | Mode::Past) => {
                self.search_for("");
                self.open(Mode::List);
            }
            (_, Mode::Help)
            | (Command::Back | Command::Detail, Mode::Detail)
            | (Command::Back | Command::Diff, Mode::Diff)
            | (Command::Back | Command::Read, Mode::Reading) => self.open(Mode::List),
            (Command::Help, mode) => {
                self.is_help_for_diff = mode == Mode::Diff;
                self.open(Mode::Help);
            }
            (Command::Read, _) => return self.open_reader(),
            (Command::Start, _) => return self.open_start(),
            (Command::Diff, _) => return self.open_diff(DiffScope::Unreviewed),
            (Command::Turns, _) => return self.open_turns(),
            (Command::Undo, _) => return self.open_undo(None),
            (Command::Update | Command::Land, _) => self.open_job(command),
            (Command::HandOff, _) => self.open_handoff(),
            (Command::Fork, _) => self.open_fork(),
            (Command::Stack, _) => return self.open_stack(),
            (Command::Finish, _) => return self.open_finish(),
            (Command::Feedback, _) => match self.selected().and_then(words::pr_in_need) {
                Some(pr) => {
                    let feedback = Intent::Feedback(pr.url.clone());
                    return self.act_on_selected(|_| feedback);
                }
                None => self.tell("It is active on no pull request.".to_owned()),
            },
            (Command::Integrate, _) => return self.open_integrate(),
            (Command::Interrupt, _) => return self.act_on_selected(|_| Intent::Interrupt),
            (Command::Pin, _) => return self.act_on_selected(|row| Intent::Pin(!row.pinned)),
            (Command::MarkAllRead, _) => return self.act_on_selected(|_| Intent::MarkAllRead),
            (Command::Sleep, _) => return self.act_on_selected(|_| Intent::Sleep),
            (Command::Past, _) => (self.past, self.mode) = (Some(Default::default()), Mode::Past),
            (Command::ResumeAll, _) => return self.resume(None),
            (Command::Mark, _) => self.tick_selected(),
            (Command::Queue | Command::Keys | Command::Rename | Command::End, _) => {
                self.open_sheet(command, None)
            }
            (Command::Detail, Mode::Reading | Mode::Diff) => self.step(page),
            (Command::Detail, _) => return self.open_detail(),
            (Command::Answer | Command::Reply | Command::Dismiss | Command::Correct, _) => {
                self.open_sheet(command, None);
            }
            (Command::ClearError, _) => return self.clear_error(),
            (Command::New, _) => {
                let local = self.selected().filter(|row| row.id.machine().is_none());
                let folder = local.map(|row| row.cwd.clone()).filter(|cwd| !cwd.is_empty());
                return Some(Effect::New { folder });
            }
            (Command::Jump, _) => return self.jump(),
            (Command::NextInNeed | Command::PreviousInNeed, mode) => {
                if !self.select_in_need(command == Command::NextInNeed) {
                    let among = if self.query.is_empty() { "" } else { " among these matches" };
                    self.tell(format!("Nothing else needs you{among}."));
                } else if mode == Mode::Detail {
                    return self.open_detail();
                } else if mode == Mode::Reading {
                    return self.open_reader();
                }
            }
            (Command::Group | Command::Panel, Mode::Detail | Mode::Reading | Mode::Diff) => {}
            (Command::Group, _) => {
                self.grouping = match self.grouping {
                    Grouping::Urgency => Grouping::Project,
                    Grouping::Project => Grouping::Urgency,
                };
                self.arrange();
            }
            (Command::Panel, _) => self.panel = !self.panel,
        }
        None
    }

    fn open(&mut self, mode: Mode) {
        (self.mode, self.page_top) = (mode, 0);
        if self.position().is_none() {
            self.select_position(0);
        }
    }

    fn open_reader(&mut self) -> Option<Effect> {
        self.reader = Some(Reader::new(self.selected()?.id.to_string()));
        let marking = self.open_detail();
        self.mode = Mode::Reading;
        marking
    }

    fn open_detail(&mut self) -> Option<Effect> {
        let session = self.selected()?;
        let effect =
            (session.unread && !session.stale).then(|| Effect::MarkRead(session.id.clone()));
        self.open(Mode::Detail);
        effect
    }

    fn jump(&mut self) -> Option<Effect> {
        let session = Box::new(self.selected()?.clone());
        // The search has found its session, and must not hide the others when the user is back.
        if self.mode == Mode::Search {
            self.search_for("");
            self.open(Mode::List);
        }
        Some(Effect::Jump(session))
    }

    /// Moves the selection in a list, and scrolls a page of text.
    fn step(&mut self, by: isize) {
        match self.mode {
            Mode::List | Mode::Search => {
                self.select_position(self.position().unwrap_or(0).saturating_add_signed(by));
            }
            Mode::Past => {
                drop(self.past_key(Key::Plain(if by < 0 { KeyCode::Up } else { KeyCode::Down })))
            }
            Mode::Diff => self.review.step(by),
            Mode::Reading => {
                let (starts, last) = (&self.drawn.message_starts, self.drawn.page_overflow);
                self.reader.iter_mut().for_each(|reader| reader.scroll(by, starts, last));
            }
            Mode::Detail | Mode::Help => {
                let last = self.drawn.page_overflow;
                self.page_top = self.page_top.min(last).saturating_add_signed(by).min(last);
            }
        }
    }

    /// Whether `key` belongs to the search line.
    fn edit_query(&mut self, key: Key) -> bool {
        let mut query = self.query.clone();
        match key {
            Key::Plain(KeyCode::Char(typed)) => query.push(typed),
            Key::Plain(KeyCode::Backspace) | Key::Control('h') => drop(query.pop()),
            Key::Control('w') => query.truncate(query.trim_end().rfind(' ').map_or(0, |at| at + 1)),
            Key::Control('u') => query.clear(),
            Key::Plain(KeyCode::Tab) => self.open(Mode::List),
            Key::Plain(KeyCode::Left | KeyCode::Right) => {}
            _ => return false,
        }
        if query != self.query {
            self.search_for(&query);
        }
        true
    }

    fn search_for(&mut self, query: &str) {
        self.query = text::plain(query).chars().take(MAX_QUERY_CHARS).collect();
        self.arrange();
        match self.rows.best_match {
            Some(place) => self.selection = Some(Selection::of(&self.board.sessions[place])),
            None if self.position().is_none() => self.select_position(0),
            None => {}
        }
    }

    fn mouse(&mut self, event: MouseEvent) -> Option<Effect> {
        match event.kind {
            MouseEventKind::ScrollDown => self.step(1),
            MouseEventKind::ScrollUp => self.step(-1),
            MouseEventKind::Down(MouseButton::Left) => {
                return self.click(Position::new(event.column, event.row));
            }
            _ => {}
        }
        None
    }

    fn click(&mut self, at: Position) -> Option<Effect> {
        let (_, id) = self.drawn.rows.iter().find(|(area, _)| area.contains(at))?.clone();
        let clicked = self.shown().find(|session| session.id == id).map(Selection::of)?;
        self.selection = Some(clicked);
        match self.last_click.take() {
            Some((last, at)) if last == id && self.now.duration_since(at).abs() < DOUBLE_CLICK => {
                self.jump()
            }
            _ => {
                self.last_click = Some((id, self.now));
                None
            }
        }
    }
}
