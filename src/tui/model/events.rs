//! What the board's model is told, and what it asks to have done.

use holdfast_protocol::history::Conversation;
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::session::{Ask, Session, SessionId};
use holdfast_protocol::transcript::{Page, Part};
use holdfast_protocol::turns::Turns;
use holdfast_protocol::work::DiffScope;
use ratatui::crossterm::event::Event as Input;
use ratatui::layout::{Position, Rect};

use crate::client::feed::Update;
use crate::tui::landing::{Job, Setback};
use crate::tui::review::Shown;
use crate::tui::sheet::Intent;

/// What came of an action whose sheet closes once it has been carried out.
pub enum Acted {
    Sent(holdfast_protocol::steering::Delivery),
    Done { went_well: bool, message: String },
}

/// What came of an action on the open diff.
pub struct Reviewing {
    pub message: String,
    /// The comments as they are now, or `None` if the whole diff is out of date.
    pub comments: Option<holdfast_protocol::review::Review>,
}

pub enum Event {
    Feed(Update),
    Input(Input),
    /// Only the time has changed.
    Tick,
    Drawn(Drawn),
    Captured(SessionId, Result<String, String>),
    /// What an action came to, or why it was refused.
    Acted(SessionId, Result<Acted, String>),
    /// The same, for an action that words its own outcome.
    Told(SessionId, Result<String, String>),
    /// Part of the conversation with this subject.
    Read(String, Part, Result<Page, String>),
    QueueListed(Result<Vec<QueuedPrompt>, String>),
    FoundPast(Result<Vec<Conversation>, String>),
    ChoicesListed(Result<Box<holdfast_protocol::work::Choices>, String>),
    Measured(SessionId, Option<u64>),
    Diffed(SessionId, DiffScope, Result<Box<Shown>, String>),
    /// The comments at this checkpoint's lines, unless they could not be read.
    Commented(SessionId, Option<u64>, Option<holdfast_protocol::review::Review>),
    TurnsListed(SessionId, Result<Turns, String>),
    /// The turns that an undo would take back, and what that would do.
    UndoPlanned(SessionId, Vec<u32>, String),
    /// As [`Event::Told`], for an action on the open diff.
    Reviewed(SessionId, Result<Reviewing, String>),
    /// What an update or a land came to.
    JobEnded(SessionId, Job, Result<String, Setback>),
    /// A finish was refused in these words, because processes run in the worktree.
    FoundProcesses(SessionId, String),
    Jumped,
    Failed(String),
}

/// What the model wants done.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Answered by [`Event::Captured`].
    Capture(SessionId),
    MarkRead(SessionId),
    /// Answered by [`Event::Read`].
    Read(String, Part),
    /// Answered by [`Event::QueueListed`].
    ListQueue,
    /// Answered by [`Event::FoundPast`].
    SearchPast(String),
    /// Answered by [`Event::ChoicesListed`].
    ListChoices,
    /// Answered by [`Event::Measured`].
    Measure(SessionId),
    /// Answered by [`Event::Diffed`].
    Diff(SessionId, DiffScope),
    /// Answered by [`Event::Commented`].
    Comments(SessionId, Option<u64>),
    /// Answered by [`Event::TurnsListed`].
    ListTurns(SessionId),
    /// Answered by [`Event::Acted`] or [`Event::Told`].
    Act(SessionId, Intent),
    /// Answered by [`Event::Jumped`] or [`Event::Failed`].
    Jump(Box<Session>),
    /// Answered like a jump.
    New {
        folder: Option<String>,
    },
    Repaint,
    Quit,
}

/// What the last frame showed, so that the model needs to know nothing of layout.
#[derive(Clone, Debug, Default)]
pub struct Drawn {
    /// Where each visible row is.
    pub rows: Vec<(Rect, SessionId)>,
    /// How many lines of the list were above the screen.
    pub list_top: usize,
    /// How many lines of a page of text fitted, and how many did not.
    pub page_height: usize,
    pub page_overflow: usize,
    /// The session whose pane could be seen.
    pub preview: Option<SessionId>,
    /// The ask that a key would answer.
    pub ask: Option<Ask>,
    /// How many lines of it fitted in a sheet, and how many did not.
    pub ask_height: usize,
    pub ask_overflow: usize,
    /// The line at which each message of the open conversation starts.
    pub message_starts: Vec<usize>,
    pub editor_width: usize,
    pub cursor: Option<Position>,
}
