//! What the watcher's actors send to each other.
//!
//! The board never waits for another actor while it handles a message, so the others may wait for it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_agents::native::{Link, Links};
use holdfast_agents::{Controls, OpenRequest, Screen};
use holdfast_board::observation::LiveRow;
use holdfast_board::queue::{Attempt, Report, Route};
use holdfast_board::turns::Activity;
use holdfast_board::{Conversations, Input, Parts, ReplyTo, Request};
use holdfast_git::changes::Snapshot;
use holdfast_git::made::Made;
use holdfast_os::ProcessId;
use holdfast_panes::tmux::Polled;
use holdfast_panes::{Capture, Pane, PaneAccess};
use holdfast_protocol::history::{Placement, Query, Unreadable};
use holdfast_protocol::operations::{
    AddComment, Answer, CountUsage, DeleteComment, Finish, Forget, Forgotten, Found, HandOff,
    HandedOff, Interrupted, MarkReviewed, ReadConversation, Resume, SendComments, SendReview,
    ShowDiff, ShowReview, Signal, Started, Stored, Undo,
};
use holdfast_protocol::prs::Repo;
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::review::{Comment, Review, Reviewed};
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::steering::Answered;
use holdfast_protocol::transcript::Page;
use holdfast_protocol::turns::{Turns, Undone};
use holdfast_protocol::usage::Total;
use holdfast_protocol::work::{
    Choices, Diff, Finished, Land, Landed, ListChoices, Start, Update, Updated,
};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::{Address, Task};
use holdfast_runtime::link::Event;
use holdfast_tracking::{Gathering, Plan};
use holdfast_transcript::Timeline;
use holdfast_wire::key::Key;
use holdfast_wire::{classifier, terminal, watcher};
use tokio::sync::{mpsc, oneshot, watch};

use crate::keyboards::Keyboards;
use crate::tickets::{Ticket, Tickets};

pub type Responder = holdfast_runtime::link::Responder<watcher::Request>;

pub fn session_ended() -> Failure {
    Failure::new(FailureKind::NotFound, "the session has ended")
}

/// The failure of a request that an actor dropped when it failed.
pub fn interrupted() -> Failure {
    Failure::new(FailureKind::Disconnected, "a part of the watcher has just restarted; try again")
}

#[derive(Clone)]
pub struct Actors {
    pub board: Address<ToBoard>,
    pub observer: Address<ToObserver>,
    pub summaries: Address<ToSummaries>,
    pub typist: Address<ToTypist>,
    pub history: Address<ToHistory>,
    pub checkouts: Address<ToCheckouts>,
    pub work: Address<ToWork>,
    pub turns: Address<ToTurns>,
    pub metering: Address<ToMeter>,
    /// For each row whose id is not its pane's, the pane's id. The observer knows only those.
    pub panes: watch::Sender<HashMap<SessionId, SessionId>>,
    pub tickets: Tickets,
    pub keyboards: Keyboards,
    pub links: Links,
    /// Held while an agent may be starting the daemon that its other terminals will share.
    pub daemon_start: Arc<tokio::sync::Mutex<()>>,
    /// The folder of the copies of prompts' pictures.
    pub images: PathBuf,
}

impl Actors {
    pub fn pane_of(&self, row: &SessionId) -> SessionId {
        self.panes.borrow().get(row).unwrap_or(row).clone()
    }

    /// The row with this id, or else the one that has taken the pane with this id.
    pub fn row_in(&self, id: &SessionId) -> SessionId {
        let panes = self.panes.borrow();
        let heir = panes.iter().find(|(_, pane)| *pane == id).filter(|_| !panes.contains_key(id));
        heir.map_or(id, |(row, _)| row).clone()
    }

    /// Has the board make a change to this session, or to none if the id is empty.
    pub async fn change<T: Send + Sync + 'static>(
        &self,
        id: &SessionId,
        change: impl FnOnce(&mut Parts) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<Stored<T>, Failure> {
        call(&self.board, |reply| ToBoard::Request(Request::change(id.clone(), change, reply)))
            .await
    }

    pub async fn tell_board(&self, input: Input) {
        self.board.send(ToBoard::Input(input)).await;
    }

    /// A row as it is published, unless it has gone or is settling.
    pub async fn row(&self, id: &SessionId) -> Option<Session> {
        Some(self.board.ask(|reply| ToBoard::Session(id.clone(), reply)).await??.0)
    }

    /// Takes a checkpoint of the checkout that a folder is in, if that can be done in time.
    pub async fn checkpoint(&self, folder: PathBuf) -> Option<u64> {
        let taking = self.turns.ask(|reply| ToTurns::Checkpoint(folder, reply));
        tokio::time::timeout(HOLD, taking).await.ok()?
    }

    /// Every row, once the panes have been listed afresh.
    pub async fn fresh_rows(&self) -> Result<Vec<LiveRow>, Failure> {
        ask(&self.observer, ToObserver::Refresh).await?;
        ask(&self.board, ToBoard::Observations).await
    }
}

/// Asks an actor something, and waits for its answer.
pub async fn ask<M: Send + 'static, T>(
    actor: &Address<M>,
    message: impl FnOnce(oneshot::Sender<T>) -> M,
) -> Result<T, Failure> {
    actor.ask(message).await.ok_or_else(interrupted)
}

/// Makes a request of an actor, and waits for its outcome.
pub async fn call<M: Send + 'static, T>(
    actor: &Address<M>,
    message: impl FnOnce(ReplyTo<T>) -> M,
) -> Result<T, Failure> {
    ask(actor, message).await?
}

pub fn send_after<M: Send + 'static>(actor: &Address<M>, pause: Duration, message: M) -> Task {
    actor.send_when(async move {
        tokio::time::sleep(pause).await;
        message
    })
}

pub struct SettingsChanged;

pub type SnapshotReply = ReplyTo<Arc<Snapshot>>;

pub enum ToCheckouts {
    /// With no reply it is for the board, and the checkout is kept until it is forgotten.
    Read(PathBuf, Option<SnapshotReply>),
    Forget(PathBuf),
    /// It is read again if its `HEAD` or its base has moved since it was last read.
    CheckRefs(PathBuf),
    FilesChanged(HashSet<PathBuf>),
    /// Whether an update or a land is changing it. It is then read once, at the end.
    Changing(PathBuf, bool),
    Taken(PathBuf, Result<Arc<Snapshot>, Failure>),
    /// Trial merges have ended. Each other checkout comes with the files that conflict, if any do.
    Merged {
        root: PathBuf,
        compared_with: Vec<(PathBuf, Option<String>)>,
    },
}

/// A session, its agent's kind and its transcript.
pub struct ToMeter(pub SessionId, pub String, pub PathBuf);

pub enum ToWork {
    ListChoices(ListChoices, ReplyTo<Choices>),
    Start(Box<Start>, ReplyTo<Started>),
    Finish(Subject, Finish, ReplyTo<Finished>),
    Update(SessionId, Update, ReplyTo<Updated>),
    Land(Subject, Land, ReplyTo<Landed>),
    HandOff(SessionId, HandOff, ReplyTo<HandedOff>),
    MakeAgain(Remake, ReplyTo<()>),
    LinkChanged,
}

/// The longest that an agent is kept waiting for a checkpoint.
pub const HOLD: Duration = Duration::from_secs(2);

pub enum ToTurns {
    /// The sender is dropped once any checkpoint that this calls for has been taken.
    Activity(SessionId, Option<Activity>, oneshot::Sender<()>),
    /// A prompt is about to be typed, and waits until the sender is dropped.
    Prompting(SessionId, String, oneshot::Sender<()>),
    /// That prompt was not typed after all.
    NotTyped(SessionId, String),
    /// An agent says that a turn begins, and waits in the same way until this time.
    Announced(ProcessId, jiff::Timestamp, oneshot::Sender<()>),
    /// Takes a checkpoint of the checkout that this folder is in.
    Checkpoint(PathBuf, oneshot::Sender<u64>),
    /// An agent has been started in this folder with a prompt, after this checkpoint.
    Launched(SessionId, PathBuf, String, u64),
    Request(SessionId, TurnRequest),
    /// Deletes the turns of these conversations, and those of these sessions that name none.
    Forget(BTreeSet<String>, BTreeSet<SessionId>, ReplyTo<()>),
    SettingsChanged,
}

pub enum TurnRequest {
    Diff(ShowDiff, ReplyTo<Diff>),
    List(ReplyTo<Turns>),
    Undo(Undo, ReplyTo<Undone>),
    ShowReview(ShowReview, ReplyTo<Review>),
    AddComment(AddComment, ReplyTo<Comment>),
    DeleteComment(DeleteComment, ReplyTo<Comment>),
    MarkReviewed(MarkReviewed, ReplyTo<Reviewed>),
    SendReview(SendReview, ReplyTo<Reviewed>),
    SendComments(SendComments, ReplyTo<Stored<QueuedPrompt>>),
}

/// A conversation is being resumed. If its worktree was finished, `is_asked` makes it again.
pub struct Remake {
    pub folder: PathBuf,
    pub last_active: jiff::Timestamp,
    pub is_asked: bool,
}

pub enum ToHistory {
    Search(Query, ReplyTo<Found>),
    Read(ReadConversation, ReplyTo<Page>),
    Resume(Resume, ReplyTo<SessionId>),
    Forget(Forget, ReplyTo<Forgotten>),
    CountUsage(CountUsage, ReplyTo<Vec<Total>>),
    /// Gives the folder of each project, with when a conversation was last active in it.
    ListProjects(ReplyTo<Vec<(PathBuf, jiff::Timestamp)>>),
    ListUnreadable(ReplyTo<Vec<Unreadable>>),
    /// Resumes the conversation of this sleeping or stopped row.
    Wake(SessionId, Placement),
    Prune,
    /// Goes on with what is being forgotten, after a pause or a change in a link.
    GoOnForgetting,
}

pub enum ToBoard {
    Input(Input),
    SettingsChanged,
    Prune,
    /// The store's records of worktrees, if they could be read.
    Worktrees(Option<Vec<Made>>),
    /// The record of a worktree has been written, or deleted.
    Worktree(u64, Option<Box<Made>>),
    Request(Request),
    Observations(oneshot::Sender<Vec<LiveRow>>),
    Conversations(oneshot::Sender<Conversations>),
    /// The copies of pictures that prompts name, if the queue has been read.
    ImageCopies(oneshot::Sender<Option<Vec<PathBuf>>>),
    /// The typist asks whether it may type this prompt, at this length of the transcript and by this route.
    Permit(u64, u64, Route, oneshot::Sender<bool>),
    Subscribe(Responder),
    /// Answered once what the observer sent before it has been published.
    Refreshed(oneshot::Sender<()>),
    /// Answered once the store has been read.
    StoredPanes(oneshot::Sender<Vec<Pane>>),
    /// The published row, once any end of a turn that has been seen is published too.
    Session(SessionId, SessionReply),
}

pub type SessionReply = oneshot::Sender<Option<(Session, Option<AskOrigin>)>>;

/// The agent's own id for an ask, and when that ask appeared.
pub type AskOrigin = (String, Instant);

pub enum ToObserver {
    Tick,
    /// A new board needs every session.
    SendAll,
    StoredPanes(Vec<Pane>),
    FilesChanged(HashSet<PathBuf>),
    LinksChanged,
    Polled(Polled),
    Captured(Vec<(SessionId, Option<Screen>)>),
    /// The remotes that this git config file names.
    Remotes(PathBuf, Vec<Repo>),
    Terminal(Event<terminal::Reply>),
    LookAgain(Vec<SessionId>),
    /// Answered once the board has been sent the session as it is now.
    LookNow(SessionId, oneshot::Sender<()>),
    /// The same, after a search of its pane for an agent.
    Place(SessionId, oneshot::Sender<()>),
    /// As `LookNow`, with a screen that was captured at the given time, if it has one.
    Inspect(SessionId, Option<Capture>, Instant, oneshot::Sender<Option<Inspection>>),
    /// The way into a pane. There is none for an agent in a terminal that Holdfast cannot see.
    Open(SessionId, oneshot::Sender<Result<Option<Box<dyn PaneAccess>>, Failure>>),
    Locate(SessionId, ReplyTo<Place>),
    /// A session's verified conversation and its transcript, as they are now.
    Transcript(SessionId, oneshot::Sender<Option<(String, Timeline)>>),
    Explain(SessionId, ReplyTo<Vec<Signal>>),
    Refresh(oneshot::Sender<()>),
    Report {
        process: ProcessId,
        announces: bool,
        report: Option<String>,
        responder: Responder,
    },
}

/// The way into a session's pane, the pane's first process, and its agent.
pub struct Place {
    pub access: Option<Box<dyn PaneAccess>>,
    pub process: ProcessId,
    pub agent: Option<ProcessId>,
}

/// What the typist needs to know of a session besides its row.
pub struct Inspection {
    pub is_settling: bool,
    pub agent: Option<ProcessId>,
    pub controls: Option<Arc<dyn Controls>>,
    pub transcript: Option<Timeline>,
    pub link: Option<Link>,
    /// The agent's own id for its ask, and the request behind that if its link can answer it.
    pub ask_id: Option<String>,
    pub request: Option<OpenRequest>,
    /// Its title and status report, and the signals behind its status.
    pub signs: (holdfast_agents::rules::Signs, Vec<Signal>),
}

pub enum ToSummaries {
    Classifier(Event<classifier::Reply>),
    /// A new board needs the model's status.
    SendStatus,
    Gather(Plan, oneshot::Sender<Gathering>),
    Classify(classifier::Request, oneshot::Sender<Result<String, classifier::Unanswered>>),
}

/// Asks whether a queued prompt may be typed, at this length of the transcript. It reaches only
/// the board that started the attempt, and not its successor.
pub type AskPermit = mpsc::Sender<(u64, Route, oneshot::Sender<bool>)>;

pub enum ToTypist {
    /// Ends an idle agent, and gives the memory that this freed.
    Exit(SessionId, ReplyTo<u64>),
    Attempt(Attempt, Ticket, AskPermit, oneshot::Sender<Report>),
    Act(SessionId, Ticket, Act),
}

/// Something other than a prompt to do to an agent.
pub enum Act {
    Answer(Answer, ReplyTo<Answered>),
    Interrupt(ReplyTo<Interrupted>),
    /// Has the text that the box is expected to hold.
    ClearDraft(Option<String>, ReplyTo<()>),
    /// Types nothing, and fails with what ending the agent would cut off.
    CheckIdle(ReplyTo<()>),
    Press(Vec<Key>, ReplyTo<()>),
    /// Types nothing, and lets nothing else be typed until the sender is dropped.
    LendTurn(ReplyTo<oneshot::Sender<()>>),
}

/// What the user has asked to finish or to land.
pub enum Subject {
    Session(SessionId),
    /// The name or the absolute path of a worktree that has no session.
    Worktree(String),
}
