//! What the watcher's actors send to each other.
//!
//! The board never waits for another actor while it handles a message, so the others may wait for it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use holdfast_agents::{Controls, Screen};
use holdfast_board::forgetting::Deletion;
use holdfast_board::observation::Observation;
use holdfast_board::queue::{Attempt, Report};
use holdfast_board::{Conversations, FirstPrompt, Input};
use holdfast_git::changes::Snapshot;
use holdfast_os::ProcessId;
use holdfast_panes::tmux::Polled;
use holdfast_panes::{Capture, Pane, PaneAccess};
use holdfast_protocol::history::Placement;
use holdfast_protocol::order::Order;
use holdfast_protocol::prs::Repo;
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::work::Start;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::actor::Address;
use holdfast_runtime::link::Event;
use holdfast_tracking::{Gathering, Plan};
use holdfast_transcript::Timeline;
use holdfast_wire::publisher::{Action, Outcome};
use holdfast_wire::{classifier, terminal, watcher};
use tokio::sync::{oneshot, watch};

pub type Responder = holdfast_runtime::link::Responder<watcher::Request>;

/// Gives a client the outcome of its action.
pub fn acted(responder: Responder, outcome: Result<Outcome, Failure>) {
    responder.reply(outcome.map(|outcome| watcher::Reply::Acted { outcome }));
}

pub fn session_ended() -> Failure {
    Failure::new(FailureKind::NotFound, "the session has ended")
}

/// The failure of a request that an actor dropped when it failed.
pub fn interrupted() -> Failure {
    Failure::failed("a part of the watcher has just restarted; try again")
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
    pub metering: Address<ToMeter>,
    /// For each row whose id is not its pane's, the pane's id. The observer knows only those.
    pub panes: watch::Sender<HashMap<SessionId, SessionId>>,
}

impl Actors {
    pub fn pane_of(&self, row: &SessionId) -> SessionId {
        self.panes.borrow().get(row).unwrap_or(row).clone()
    }

    /// Every row's id, name and observation, once the panes have been listed afresh.
    pub async fn fresh_rows(&self) -> Result<Vec<(SessionId, String, Observation)>, Failure> {
        self.observer.ask(ToObserver::Refresh).await.ok_or_else(interrupted)?;
        self.board.ask(ToBoard::Observations).await.ok_or_else(interrupted)
    }
}

/// Where the outcome of a request goes.
pub type Answer = Box<dyn FnOnce(Result<Outcome, Failure>) + Send + Sync>;

pub fn to_client(responder: Responder) -> Answer {
    Box::new(|outcome| acted(responder, outcome))
}

/// Makes a request of an actor as a client would, and waits for its outcome.
pub async fn answered<M: Send + 'static>(
    actor: &Address<M>,
    message: impl FnOnce(Answer) -> M,
) -> Result<Outcome, Failure> {
    actor
        .ask(|reply| message(Box::new(|outcome| drop(reply.send(outcome)))))
        .await
        .ok_or_else(interrupted)?
}

pub type SnapshotReply = oneshot::Sender<Result<Arc<Snapshot>, Failure>>;

pub enum ToCheckouts {
    /// With no reply it is for the board, and the checkout is kept until it is forgotten.
    Look(PathBuf, Option<SnapshotReply>),
    Forget(PathBuf),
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
    Start(Box<Start>, Answer),
    Diff(SessionId, Answer),
    Finish {
        subject: Subject,
        keep_branch: bool,
        dry_run: bool,
        answer: Answer,
    },
    /// A conversation is being resumed. If its worktree was finished, `is_asked` makes it again.
    MakeAgain {
        folder: PathBuf,
        last_active: jiff::Timestamp,
        is_asked: bool,
        reply: oneshot::Sender<Result<(), Failure>>,
    },
    LinkChanged,
}

pub enum ToHistory {
    Order(Order, Answer),
    /// Resumes the conversation of this sleeping row.
    Wake(SessionId, String, Placement),
    Prune,
    /// Goes on with what is being forgotten.
    GoOnForgetting,
    LinkChanged,
}

pub enum ToBoard {
    Input(Input),
    SettingsChanged,
    Prune,
    Order(Order, Answer),
    FirstPrompt(SessionId, FirstPrompt, Answer),
    Tell(SessionId, watcher::PrNews, Answer),
    /// Every row's id, name and last observation.
    Observations(oneshot::Sender<Vec<(SessionId, String, Observation)>>),
    /// See [`Input::Forget`].
    Forget(Box<Deletion>, Answer),
    Conversations(oneshot::Sender<Conversations>),
    /// The typist asks whether it may type this prompt, at this length of the transcript.
    Permit(u64, u64, oneshot::Sender<bool>),
    Subscribe(Responder),
    /// Answered once what the observer sent before it has been published.
    Refreshed(oneshot::Sender<()>),
    Act(SessionId, Action, Answer),
    /// Answered once the store has been read.
    StoredPanes(oneshot::Sender<Vec<Pane>>),
    /// The published row, and when its ask appeared.
    Session(SessionId, oneshot::Sender<Option<(Session, Option<Instant>)>>),
}

pub enum ToObserver {
    Tick,
    /// A new board needs every session.
    SendAll,
    StoredPanes(Vec<Pane>),
    FilesChanged(HashSet<PathBuf>),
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
    /// As `LookNow`, with a screen that was captured at the given time.
    Inspect(SessionId, Capture, Instant, oneshot::Sender<Option<Inspection>>),
    /// The way into a pane. There is none for an agent in a terminal that Holdfast cannot see.
    Open(SessionId, oneshot::Sender<Result<Option<Box<dyn PaneAccess>>, Failure>>),
    /// A session's verified conversation and its transcript, as they are now.
    Transcript(SessionId, oneshot::Sender<Option<(String, Timeline)>>),
    Explain(SessionId, Responder),
    Refresh(oneshot::Sender<()>),
    Report {
        process: ProcessId,
        announces: bool,
        report: Option<String>,
        responder: Responder,
    },
}

/// What the typist needs to know of a session besides its row.
pub struct Inspection {
    pub is_settling: bool,
    pub agent: Option<ProcessId>,
    pub controls: Option<Arc<dyn Controls>>,
    pub transcript: Option<Timeline>,
    /// Its title and status report, and the signals behind its status.
    pub signs: (holdfast_agents::rules::Signs, Vec<holdfast_wire::publisher::Signal>),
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
pub type AskPermit = oneshot::Sender<(u64, oneshot::Sender<bool>)>;

pub enum ToTypist {
    /// Ends an idle agent, and gives the memory that this freed.
    Exit(SessionId, oneshot::Sender<Result<u64, Failure>>),
    Attempt(Attempt, AskPermit, oneshot::Sender<Report>),
    Act(SessionId, Action, Responder),
}

/// What the user has asked to finish.
pub enum Subject {
    Session(SessionId),
    /// The name or the absolute path of a worktree that has no session.
    Worktree(String),
}
