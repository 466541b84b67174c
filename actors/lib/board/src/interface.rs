//! What goes into the board, and what comes out.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use holdfast_config::Settings;
use holdfast_os::ProcessId;
use holdfast_protocol::Failure;
use holdfast_protocol::board::Change;
use holdfast_protocol::history::Placement;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::Git;
use holdfast_tracking::{Gathering, Plan};
use holdfast_wire::{classifier, store};
use jiff::Timestamp;

use crate::conversation::Kept;
use crate::observation::Batch;
use crate::queue::{Attempt, Report, Route};
use crate::turns::{Activity, TurnNews};

/// One moment, on the clock that never jumps and on the calendar.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    pub wall: Timestamp,
}

/// Where the outcome of a request goes.
pub type ReplyTo<T> = tokio::sync::oneshot::Sender<Result<T, Failure>>;

/// A stored session whose pane's process is proved gone.
pub struct Gone {
    pub id: SessionId,
    /// Whether a reboot, or the death of its tmux server, took it.
    pub has_lost_its_server: bool,
}

/// What the board knows of conversations that the store may not have yet.
#[derive(Default)]
pub struct Conversations {
    /// The row that has each open or asleep, and whether it sleeps.
    pub live: HashMap<String, (SessionId, bool)>,
    pub kept: Vec<Kept>,
    pub cut_off: HashSet<String>,
    /// The rows that are stopped.
    pub stopped: HashSet<SessionId>,
    /// The rows that have an agent.
    pub agents: HashSet<SessionId>,
}

pub struct FirstPrompt {
    pub id: String,
    pub session_name: String,
    pub text: String,
    pub images: Vec<crate::queue::StoredImage>,
    /// `Typing` if the agent has been given it as an argument.
    pub state: holdfast_protocol::queue::PromptState,
    pub reason: Option<&'static str>,
}

pub enum Input {
    /// About a second has passed.
    Tick,
    /// A caller's time to wait has run out.
    DeadlinePassed,
    Observed(Batch),
    Settings(Arc<Settings>),
    Gone(Vec<Gone>),
    StoreConnected,
    StoreDisconnected,
    StoreAnswered(Result<store::Reply, Failure>),
    /// What the classifier says of the model, or `None` while it is away.
    Model(Option<classifier::Status>),
    Gathered(SessionId, Gathering),
    Classified(SessionId, Result<String, classifier::Unanswered>),
    /// The typist is about to type the prompt with this number, at this length of the transcript.
    /// [`Effect::Permit`] answers it.
    Typing(u64, u64, Route),
    Attempted(u64, Report),
    /// The user has stopped this session's turn through Holdfast.
    Interrupted(SessionId),
    /// The account that an agent is to wake with, if the last look at it allows its sleep.
    SleepChecked(SessionId, Result<holdfast_panes::account::Account, Failure>),
    /// The agent has exited and freed this much memory, or it has not been ended.
    Exited(SessionId, Result<u64, Failure>),
    WakeFailed(SessionId, String),
    /// The account that this agent uses.
    Account(SessionId, ProcessId, holdfast_panes::account::Account),
    /// Every task, by its id.
    Tasks(BTreeMap<u64, Task>),
    /// What git says of a checkout, or `None` if it can say nothing.
    GitAnswered(PathBuf, Option<CheckoutState>),
    Metered(SessionId, PathBuf, Option<holdfast_protocol::usage::Usage>),
    /// The actor that runs git has restarted, and knows no checkout.
    GitRestarted,
    /// Every start and finish that a crash has cut off.
    WorkWarnings(Vec<holdfast_protocol::session::Warning>),
    /// The keeper of checkpoints has restarted, and knows no session.
    TurnsRestarted,
    /// The checkpoint at the end of this session's turn has been taken, or has had its time.
    Checkpointed(SessionId),
    TurnNews(SessionId, TurnNews),
    /// What is to be said of the checkpoints of all checkouts.
    CheckpointWarning(Option<holdfast_protocol::session::Warning>),
    /// A turn of this session is being taken back, or brought back.
    Undoing(SessionId),
    /// How far the work on this session's task has come, or that it has ended.
    Progress(SessionId, Option<String>),
    /// The ports of every session that has any.
    Ports(HashMap<SessionId, Vec<u16>>),
    /// A pane with this id has been opened, whose row is to have this name.
    Launched(SessionId, String),
}

/// Effects are carried out in order, so a client sees a change before the reply that reports it.
pub enum Effect {
    /// The board has its first complete state, which subscribers are to be given whole.
    Ready,
    Publish(Vec<Change>),
    /// Calls the store. [`Input::StoreAnswered`] must follow.
    Store(store::Request),
    /// Reads a session's new evidence. [`Input::Gathered`] must follow.
    Gather(SessionId, Plan),
    /// Calls the model. [`Input::Classified`] must follow.
    Classify(SessionId, classifier::Request),
    /// Answers a request.
    Reply(Box<dyn FnOnce() + Send + Sync>),
    /// Has the typist try a queued prompt. [`Input::Attempted`] must follow. A prompt whose caller
    /// waits for it comes with that caller's ticket.
    Deliver(Attempt, Option<u64>),
    /// Whether the prompt with this number may be typed.
    Permit(u64, bool),
    /// Looks at the stored panes. [`Input::Gone`] must follow.
    CheckPanes,
    /// For each row whose id is not its pane's, the pane's id. A sleeping row's is empty.
    Panes(HashMap<SessionId, SessionId>),
    /// Has git look at a checkout. [`Input::GitAnswered`] follows.
    AskGit(PathBuf),
    /// The same, unless git has looked since that checkout's `HEAD` moved.
    HeadMoved(PathBuf),
    /// Counts the tokens in this transcript of this kind of agent. [`Input::Metered`] follows.
    Meter(SessionId, String, PathBuf),
    ForgetCheckout(PathBuf),
    /// Tells the keeper of checkpoints what a session's agent is doing, or that it has none in a
    /// checkout. At the end of a turn, [`Input::Checkpointed`] must follow.
    Activity {
        session: SessionId,
        activity: Option<Activity>,
        is_turn_end: bool,
    },
    /// Takes a last look at this kind of agent before its sleep. [`Input::SleepChecked`] must follow.
    CheckSleep(SessionId, String),
    /// Ends the agent. [`Input::Exited`] must follow.
    Exit(SessionId),
    /// Resumes the conversation of a sleeping or stopped row.
    Wake(SessionId, Placement),
    /// Reads this agent's account. [`Input::Account`] follows.
    ReadAccount(SessionId, ProcessId),
}

impl Effect {
    pub(crate) fn reply<T: Send + Sync + 'static>(
        to: ReplyTo<T>,
        outcome: Result<T, Failure>,
    ) -> Effect {
        Effect::Reply(Box::new(|| drop(to.send(outcome))))
    }
}

/// What git has said of one checkout.
#[derive(Clone, Debug, Default)]
pub struct CheckoutState {
    pub facts: Git,
    /// Names its files' contents.
    pub tree: String,
    /// The other checkouts that it would not merge with, and in which files.
    pub conflicts: BTreeMap<PathBuf, String>,
}

/// A worktree that `start` has made, and that is not finished.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub name: String,
    pub path: PathBuf,
    pub project: String,
    pub project_path: PathBuf,
    pub began: Timestamp,
    /// Whether `finish` has begun to remove it.
    pub is_ending: bool,
}

/// How the brief for an agent that takes over begins.
pub const BRIEF_START: &str = "Take over this task";
