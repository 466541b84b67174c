//! The board's state, and how events change it. No terminal, no socket and no clock.

mod acting;
#[cfg(test)]
mod acting_tests;
mod events;
mod input;
mod landing;
#[cfg(test)]
mod landing_tests;
mod past;
mod reviewing;
mod selection;
mod steering;
#[cfg(test)]
mod tests;
mod turns;
mod work;

use std::collections::{BTreeSet, HashMap};

use holdfast_protocol::board::{Board, Urgency};
use holdfast_protocol::history::Conversation;
use holdfast_protocol::prs;
use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::{Ask, Session, SessionId};
use jiff::{SignedDuration, Timestamp};

pub use self::events::{Acted, Drawn, Effect, Event, Reviewing};
use super::editor::Editor;
use super::previews::Previews;
use super::reader::Reader;
use super::review::Review;
use super::rows::{Grouping, Rows};
use super::sheet::{Form, Sheet};
use crate::client::feed::Update;

/// Long enough to read two lines twice. Any key clears a notice sooner.
const NOTICE_LIFE: SignedDuration = SignedDuration::from_secs(10);

/// Where the board is shown.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    pub colour: bool,
    /// A tmux popup would cover the pane that the user jumps to.
    pub popup: bool,
}

/// What fills the screen and takes the keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    List,
    /// The list, while a query is typed.
    Search,
    Detail,
    Reading,
    Diff,
    /// The list of conversations.
    Past,
    Help,
}

impl Mode {
    /// Whether the selected session has the screen to itself.
    fn shows_one(self) -> bool {
        matches!(self, Mode::Detail | Mode::Reading | Mode::Diff)
    }
}

#[derive(Default)]
pub struct Past {
    pub query: Editor,
    /// The last words that were searched for.
    searched: Option<String>,
    pub is_searching: bool,
    pub found: Option<Result<Vec<Conversation>, String>>,
    pub at: usize,
}

/// What the status line says in place of its hints.
pub struct Notice {
    pub text: String,
    pub is_failure: bool,
    at: Timestamp,
}

#[derive(Default)]
pub struct Model {
    pub surroundings: Surroundings,
    pub now: Timestamp,
    pub board: Board,
    pub connected: bool,
    pub rows: Rows,
    pub grouping: Grouping,
    pub query: String,
    /// Whether removed pull requests are shown and searched.
    pub history: bool,
    pub mode: Mode,
    /// Whether the list shares the screen with the selected session's detail, room permitting.
    pub panel: bool,
    /// How far the detail or the help is scrolled.
    pub page_top: usize,
    /// Whether the help was opened from a diff, and so leads back to it.
    pub is_help_for_diff: bool,
    pub notice: Option<Notice>,
    pub acting: Acting,
    pub jobs: super::jobs::Jobs,
    /// The kinds of agent that are installed.
    pub agents: Vec<String>,
    pub previews: Previews,
    pub reader: Option<Reader>,
    pub review: Review,
    /// It stays while one of its conversations is read.
    pub past: Option<Past>,
    /// The memory of the session whose detail was opened last.
    pub memory: Option<(SessionId, Option<u64>)>,
    /// The sessions that a reply goes to, if any are ticked.
    pub ticked: BTreeSet<SessionId>,
    queue_listed: Option<Timestamp>,
    pub drawn: Drawn,
    selection: Option<Selection>,
    last_click: Option<(SessionId, Timestamp)>,
}

impl Model {
    pub fn new(surroundings: Surroundings, now: Timestamp) -> Model {
        Model { surroundings, now, panel: true, ..Model::default() }
    }

    pub fn update(&mut self, event: Event, now: Timestamp) -> Option<Effect> {
        self.now = now;
        self.notice.take_if(|notice| now.duration_since(notice.at).abs() >= NOTICE_LIFE);
        match event {
            Event::Feed(update) => self.follow(update),
            Event::Input(input) if self.acting.sheet.is_some() => return self.sheet_input(input),
            Event::Input(input) => return self.input(input),
            Event::Tick => return self.refresh(),
            Event::Drawn(drawn) => {
                self.acting.saw(drawn.ask.as_ref(), now);
                self.drawn = drawn;
                let id = self.drawn.preview.clone().filter(|_| self.connected)?;
                return self.previews.begin(&id, now).then_some(Effect::Capture(id));
            }
            Event::Captured(id, text) => self.previews.finish(&id, text),
            Event::Acted(id, outcome) => self.acted(id, outcome),
            Event::Told(id, outcome) => return self.told(id, outcome),
            Event::Read(subject, part, page) => {
                if let Some(reader) =
                    self.reader.as_mut().filter(|reader| reader.subject == subject)
                {
                    reader.take(part, page);
                }
            }
            Event::QueueListed(queue) => self.show_queue(queue),
            Event::FoundPast(found) => self.found_past(found),
            Event::ChoicesListed(choices) => self.show_choices(choices.map(|it| *it)),
            Event::Measured(id, bytes) => self.memory = Some((id, bytes)),
            Event::Diffed(id, scope, shown) => self.show_diff(&id, scope, shown),
            Event::Commented(id, at, comments) => self.show_comments(&id, at, comments),
            Event::TurnsListed(id, turns) => self.show_turns(&id, turns),
            Event::UndoPlanned(id, turns, words) => self.show_undo_plan(&id, turns, words),
            Event::Reviewed(id, outcome) => return self.reviewed(id, outcome),
            Event::JobEnded(id, job, outcome) => self.job_ended(id, &job, outcome),
            Event::FoundProcesses(id, refusal) => return self.found_processes(id, refusal),
            Event::Jumped => return self.surroundings.popup.then_some(Effect::Quit),
            Event::Failed(text) => self.complain(text),
        }
        None
    }

    /// The sessions that the list shows, from the top.
    pub fn shown(&self) -> impl Iterator<Item = &Session> {
        self.rows.groups.values().flatten().map(|&place| &self.board.sessions[place])
    }

    pub fn session(&self, id: &SessionId) -> Option<&Session> {
        self.board.sessions.iter().find(|session| session.id == *id)
    }

    /// A session's pull requests: active, done, and under history the removed.
    pub fn prs(&self, session: &Session) -> Vec<Pr> {
        prs::all([session], self.history).into_iter().map(|one| one.pr).collect()
    }

    /// Those that the search found, or else all.
    pub fn row_prs(&self, session: &Session) -> Vec<Pr> {
        let found = prs::search([session], &self.query, self.history);
        if found.is_empty() {
            self.prs(session)
        } else {
            found.into_iter().map(|one| one.pr).collect()
        }
    }

    fn follow(&mut self, update: Update) {
        let position = self.position();
        let open = self.selected().filter(|_| self.mode.shows_one() && self.past.is_none());
        let open = open.map(|session| (session.id.clone(), session.name.clone()));
        match update {
            Update::State(board) => (self.board, self.connected) = (board, true),
            Update::Changed { revision, change } => self.board.apply(revision, change),
            Update::Lost => {
                self.connected = false;
                self.board.sessions.iter_mut().for_each(|session| session.stale = true);
            }
        }
        let is_live = |id: &SessionId| self.board.sessions.iter().any(|row| row.id == *id);
        self.previews.retain(is_live);
        self.ticked.retain(is_live);
        if let Some((_, name)) = open.filter(|(id, _)| !is_live(id)) {
            self.mode = Mode::List;
            self.tell(format!("{name} has ended."));
        }
        self.arrange();
        // An open detail stays even when its session stops matching the search.
        if self.position().is_none() && !self.mode.shows_one() {
            self.select_position(position.unwrap_or(0));
        }
    }

    fn arrange(&mut self) {
        self.rows = Rows::arrange(&self.board.sessions, self.grouping, &self.query, self.history);
    }

    fn complain(&mut self, text: String) {
        self.notice = Some(Notice { text, is_failure: true, at: self.now });
    }

    fn tell(&mut self, text: String) {
        self.notice = Some(Notice { text, is_failure: false, at: self.now });
    }
}

#[derive(Default)]
pub struct Acting {
    /// Takes every key while it is open. Only the user or its own outcome closes it, so that keys
    /// meant for it never reach the list.
    pub sheet: Option<Sheet>,
    /// Replies that were left, or are not known to have arrived.
    drafts: HashMap<SessionId, Editor>,
    /// Comments that were left half written, by their session, file and line.
    comments: HashMap<(SessionId, String, u32), Editor>,
    /// The prompts of reviews that were edited and left, each with its text before the edit.
    review_prompts: HashMap<SessionId, (String, Editor)>,
    /// The name of each session with an action under way. It gets no second one meanwhile.
    under_way: HashMap<SessionId, String>,
    /// The ask that the screen offers, and since when it has been that one.
    offered: Option<(Ask, Timestamp)>,
}

impl Acting {
    pub fn is_busy(&self, id: &SessionId) -> bool {
        self.under_way.contains_key(id)
    }

    pub fn has_draft(&self, id: &SessionId) -> bool {
        self.drafts.contains_key(id)
    }

    /// Notes which ask a frame showed.
    pub fn saw(&mut self, ask: Option<&Ask>, now: Timestamp) {
        if self.offered.as_ref().map(|(offered, _)| offered) != ask {
            self.offered = ask.map(|ask| (ask.clone(), now));
        }
    }

    fn close(&mut self) {
        let Some(Sheet { session, form, .. }) = self.sheet.take() else { return };
        match form {
            Form::Reply(editor) if !editor.text().is_empty() => {
                drop(self.drafts.insert(session, editor))
            }
            Form::Comment(editor, comment) if editor.text() != comment.text => {
                self.comments.insert((session, comment.path, comment.line), editor);
            }
            Form::Review(editor, send) => {
                self.review_prompts.extend(send.text.map(|unedited| (session, (unedited, editor))));
            }
            _ => {}
        }
    }
}

/// A session, and its place in the queue when it was chosen. Reading or answering a session moves
/// it down the board; going on from its old place visits the rest of the queue in order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    urgency: Urgency,
    since: Timestamp,
    id: SessionId,
}

impl Selection {
    pub fn of(session: &Session) -> Selection {
        Selection { urgency: Urgency::of(session), since: session.since, id: session.id.clone() }
    }
}
