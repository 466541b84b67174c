//! A simulated agent that shows recorded screens, and keeps account of what it was made to do.

use std::collections::VecDeque;
use std::time::Duration;

use holdfast_agents::Input;
use holdfast_agents::prompt::may_be_command;
use holdfast_os::ProcessId;
use holdfast_protocol::session::{Identity, Status};
use holdfast_transcript::{Call, Entry, Place, Row, Timeline};
use holdfast_typist::Snapshot;
use holdfast_wire::key::Key;

use crate::recordings::{Recordings, Scene, with_cursor_at};

pub const PROCESS: ProcessId = ProcessId { pid: 7, start: 1 };

pub enum Typed {
    Text(String),
    Key(Key),
}

pub struct Agent<'a> {
    pub recordings: &'a Recordings,
    /// There is none once it has exited to a shell.
    pub scene: Option<Scene>,
    pub draft: String,
    /// How many dialogs it has opened. That is also the open one's id.
    pub dialogs: usize,
    pub unread: VecDeque<Typed>,
    /// The prompts that it has taken, and whether it approved each dialog that it closed.
    pub taken: Vec<String>,
    pub answers: Vec<bool>,
    /// What has been pasted into a question's field.
    pub words: String,
    pub rows: Vec<Row>,
    pub conversation: &'static str,
    /// Whether an interrupt puts the prompt back into the input box.
    pub returns_prompt: bool,
    /// Whether the dialog on the screen has been approved in the terminal already.
    pub is_answered: bool,
    /// For how long its status stays `waiting`, whatever it draws.
    pub says_waiting_for: Duration,
    /// How many more Enters it takes for line breaks.
    pub breaks_lines: usize,
    /// How many more keys it is too busy to notice.
    pub drops_keys: usize,
    blank_lines: usize,
    cursor: usize,
    keys: Vec<Key>,
}

impl<'a> Agent<'a> {
    pub fn new(recordings: &'a Recordings, scene: Scene, draft: &str) -> Agent<'a> {
        let mut agent = Agent {
            recordings,
            scene: None,
            draft: draft.to_owned(),
            dialogs: 0,
            unread: VecDeque::new(),
            taken: Vec::new(),
            answers: Vec::new(),
            words: String::new(),
            rows: Vec::new(),
            conversation: "first",
            returns_prompt: false,
            is_answered: false,
            says_waiting_for: Duration::ZERO,
            breaks_lines: 0,
            drops_keys: 0,
            blank_lines: 0,
            cursor: 0,
            keys: Vec::new(),
        };
        agent.show(scene);
        agent
    }

    pub fn show(&mut self, scene: Scene) {
        (self.scene, self.cursor, self.keys) = (Some(scene), 0, Vec::new());
        self.dialogs += usize::from(scene.is_dialog());
        if scene == Scene::Permission {
            let subject = self.recordings.screen(scene, "").ask.as_ref().unwrap().text.clone();
            self.record(Entry::Call(Call {
                id: self.dialogs.to_string(),
                subject,
                ..Call::default()
            }));
        }
    }

    pub fn record(&mut self, entry: Entry) {
        let end = self.rows.len() as u64 + 1;
        self.rows.push(Row { end, entries: vec![entry], ..Row::default() });
    }

    pub fn take(&mut self, prompt: String) {
        match &*prompt {
            "/model" => self.show(Scene::Menu),
            "/clear" | "/new" => (self.conversation, self.scene) = ("second", Some(Scene::Idle)),
            command if may_be_command(command) => self.show(Scene::Idle),
            _ => {
                self.record(Entry::Request(prompt.clone()));
                self.show(Scene::Working);
            }
        }
        self.taken.push(prompt);
    }

    pub fn read_input(&mut self) {
        while let Some((typed, scene)) = self.unread.pop_front().zip(self.scene) {
            match typed {
                Typed::Text(text) if scene.is_dialog() => self.words += &text,
                Typed::Text(text) => self.edit(self.draft.clone() + &text),
                Typed::Key(_) if self.drops_keys > 0 => self.drops_keys -= 1,
                Typed::Key(key) if scene.is_dialog() => self.read_in_dialog(scene, key),
                Typed::Key(key) if scene == Scene::Working => {
                    self.keys.push(key);
                    if self.keys.ends_with(&self.recordings.controls.rules().keys.interrupt) {
                        self.end_turn();
                    }
                }
                Typed::Key(Key::Enter) if self.breaks_lines > 0 => {
                    self.breaks_lines -= 1;
                    self.blank_lines += 1;
                }
                Typed::Key(Key::Enter) if scene == Scene::Draft => {
                    let prompt = std::mem::take(&mut self.draft);
                    self.take(prompt);
                }
                // It follows the keys that empty a line, and joins that line to the one above.
                Typed::Key(Key::Backspace) => {
                    self.edit(self.draft.rsplit_once('\n').unwrap_or_default().0.to_owned());
                }
                Typed::Key(_) => {}
            }
        }
    }

    fn edit(&mut self, draft: String) {
        self.show(if draft.is_empty() { Scene::Idle } else { Scene::Draft });
        self.draft = draft;
    }

    fn end_turn(&mut self) {
        self.record(Entry::Interrupted);
        match self.request() {
            Some(request) if self.returns_prompt => self.edit(request),
            // Some were recorded with their prompt back in the box.
            _ if self.recordings.has(Scene::Interrupted)
                && self.recordings.screen(Scene::Interrupted, "").input == Input::Empty =>
            {
                self.show(Scene::Interrupted)
            }
            _ => self.show(Scene::Idle),
        }
    }

    fn read_in_dialog(&mut self, scene: Scene, key: Key) {
        let screen = self.recordings.screen(scene, "");
        let ask = screen.ask.as_ref().unwrap();
        let place = match key {
            _ if self.is_answered => {
                self.answers.push(true);
                self.record(Entry::Approved { call: self.dialogs.to_string() });
                return self.edit(if let Key::Char(stray) = key {
                    stray.into()
                } else {
                    "".into()
                });
            }
            Key::Down | Key::Right => return self.cursor += 1,
            // Aider reads a whole line, and in a question a digit only opens the field.
            Key::Char(letter) if self.recordings.kind == "aider" => {
                return self.cursor = usize::from(letter == 'n');
            }
            Key::Char(_) | Key::Tab if scene == Scene::Question => return self.cursor += 1,
            Key::Char('y') => Some(0),
            Key::Char(digit) => digit.to_digit(10).map(|number| number as usize - 1),
            Key::Enter => Some(self.cursor),
            Key::Escape | Key::Control('c') => None,
            other => panic!("{other:?} means nothing in {scene:?}"),
        };
        let approves = place.is_some_and(|at| scene == Scene::Question || !ask.declines(at));
        self.answers.push(approves);
        if approves {
            self.record(Entry::Approved { call: self.dialogs.to_string() });
            self.show(Scene::Working);
        } else {
            self.end_turn();
        }
    }

    fn last_request(&self) -> Option<(u64, String)> {
        self.rows.iter().rev().find_map(|row| match &row.entries[0] {
            Entry::Request(text) => Some((row.end, text.clone())),
            _ => None,
        })
    }

    fn request(&self) -> Option<String> {
        self.last_request().map(|(_, text)| text)
    }

    pub fn snapshot(&self, ask_age: Duration) -> Snapshot {
        let mut seen =
            Snapshot { styled: "$ ".into(), input: Input::Absent, ask_age, ..Snapshot::default() };
        seen.session.status = Status::Idle;
        let Some(scene) = self.scene else { return seen };
        let screen = self.recordings.screen(scene, &self.draft);
        (seen.agent, seen.has_keyboard) = (Some(PROCESS), true);
        (seen.input, seen.controls) =
            (screen.input.clone(), Some(self.recordings.controls.clone()));
        seen.styled = match (self.cursor, self.blank_lines) {
            (0, 0) => screen.styled.clone(),
            (0, lines) => {
                screen.styled.replace("and more", &format!("and more{}", "\n".repeat(lines)))
            }
            (place, _) => with_cursor_at(&screen.styled, place) + &self.words,
        };
        (seen.session.status, seen.session.ask) = (screen.status, screen.ask.clone());
        if ask_age < self.says_waiting_for {
            seen.session.status = Status::Waiting;
        }
        seen.session.ask.iter_mut().for_each(|ask| ask.id = self.dialogs.to_string());
        if self.recordings.has_transcript() {
            let (last_request, request) = self.last_request().unzip();
            let end = Place { offset: self.rows.len() as u64, ..Place::default() };
            seen.transcript = Some(Timeline {
                last_request: last_request.unwrap_or(0),
                last_content: end.offset,
                in_turn: screen.status != Status::Idle,
                end,
                ..Timeline::default()
            });
            (seen.session.request, seen.session.identity) =
                (request, Identity::verified(self.conversation));
        }
        seen
    }
}
