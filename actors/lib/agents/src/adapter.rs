//! What the watcher needs from each kind of agent.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use holdfast_os::{Process, ProcessId};
use holdfast_protocol::operations::Signal;
use holdfast_protocol::session::{Ask, Identity, Job, Status, Task};
use holdfast_wire::key::Key;
use holdfast_wire::terminal;
use jiff::Timestamp;

use crate::drawn_dialog::DrawnDialog;
pub use crate::rules::file::Keys;
use crate::rules::file::Rules;
use crate::variables::Variables;

/// One kind of agent.
pub trait Adapter: Send {
    /// Folders in which a change may announce an agent.
    fn folders(&self) -> Vec<PathBuf>;

    /// The live agents that its own records name, wherever they run.
    fn announced(&mut self) -> Vec<Announced>;

    /// Whether a process in the foreground of a pane looks like this agent.
    fn recognises(&self, process: &Process) -> bool;

    /// How to type into it.
    fn controls(&self) -> Arc<dyn Controls>;

    /// Starts following one process.
    fn follow(&self, process: ProcessId) -> Box<dyn Follower>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Announced {
    pub process: ProcessId,
    /// Whether it runs in the agent's own background service, whoever its ancestors are.
    pub detached: bool,
    /// Whether it is any program that has reported, a shell perhaps, and so gives way to an agent.
    pub is_weak: bool,
}

/// How to read an agent's input box and answer its dialogs, given its screen with its colours.
pub trait Controls: Send + Sync {
    fn input(&self, styled: &str) -> Input;

    /// The keys that choose the options at these places, if the dialog is there to take them.
    fn choose(&self, styled: &str, ask: &Ask, places: &[usize]) -> Option<Vec<Key>>;

    /// The keys that open a question's field for the user's own words, and those that submit it.
    fn own_words(&self, styled: &str, ask: &Ask) -> Option<(Vec<Key>, Vec<Key>)>;

    /// The keys that leave just the boxes at these places ticked, and the cursor where it is.
    /// `None` if the question has no boxes, or they cannot be read.
    fn tick(&self, _styled: &str, _ask: &Ask, _places: &[usize]) -> Option<Vec<Key>> {
        None
    }

    /// The agent's rule file.
    fn rules(&self) -> &Rules;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Absent,
    Empty,
    Draft(String),
    /// No rule says what its input box looks like.
    Unknown,
}

/// One running agent.
pub trait Follower: Send {
    /// What it is doing now, or `None` if it has turned out to deserve no row.
    fn observe(&mut self, view: &View) -> Option<AgentState>;
}

/// What the watcher can see of an agent's pane.
pub struct View<'a> {
    /// Whether the pane's screen can be captured at all.
    pub has_screen: bool,
    /// The last capture, if the follower has been asking for them.
    pub screen: Option<&'a Screen>,
    /// What a held session's program has said of itself.
    pub held: &'a terminal::Signs,
    /// What the agent's own interface says, if it has a link.
    pub link: Option<&'a crate::native::State>,
}

impl View<'_> {
    /// The title, and the status report unless it is from before the agent `started`.
    pub fn signs(&self, started: Option<Timestamp>) -> Signs {
        let title = self.screen.and_then(|screen| screen.title.as_ref());
        let report = self.held.report.clone().filter(|_| self.held.reported_at >= started);
        Signs { title: title.unwrap_or(&self.held.title).clone(), report, is_changing: false }
    }
}

pub struct Screen {
    pub text: String,
    /// tmux's title for the pane at that moment.
    pub title: Option<String>,
    /// Whether the text begins with scrollback.
    pub has_history: bool,
    /// When the capture was asked for; it shows nothing older.
    pub taken: Instant,
}

/// One look at an agent. Its text is as found, and is cleaned when it is published.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct AgentState {
    /// The word for it in `agent.kind`.
    pub kind: String,
    pub identity: Identity,
    pub status: Status,
    /// When the status began, by the agent's own records.
    pub since: Option<Timestamp>,
    /// When the latest turn began, which shows a whole turn that passed between two looks.
    pub turn_began: Option<Timestamp>,
    /// Whether the user stopped the last turn, by the agent's own records.
    pub was_interrupted: bool,
    /// Whether its transcript has a call that changes a file.
    pub has_edited: bool,
    /// The addresses of the pull requests that it has tied to its conversation.
    pub linked_prs: Vec<String>,
    /// Its `id` need only tell this dialog from the one before.
    pub ask: Option<Ask>,
    /// The dialog behind `ask`, if its `id` changes when the transcript gets its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialog: Option<DrawnDialog>,
    /// Whether `ask` is the agent's own request, and so is published at any length.
    pub is_ask_whole: bool,
    /// Whether it can be steered through its own interface.
    pub is_linked: bool,
    /// The step that would allow that. If a follower gives one, the agent's link is not used.
    pub control_hint: Option<String>,
    pub plan_limits: Vec<holdfast_protocol::usage::PlanLimit>,
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
    pub request: Option<String>,
    pub reply: Option<String>,
    pub step: Option<String>,
    pub error: Option<String>,
    /// The usage limit that `error` is.
    pub limit: Option<holdfast_protocol::usage::Limit>,
    pub tasks: Vec<Task>,
    pub jobs: Vec<Job>,
    /// The verified conversation, for a model to read.
    pub timeline: Option<holdfast_transcript::Timeline>,
    #[serde(flatten)]
    pub resuming: Resuming,
    /// Why this repeats an earlier look, if it does.
    pub stale: Option<String>,
    pub signals: Vec<Signal>,
    #[serde(flatten)]
    pub next_look: NextLook,
}

/// What it takes to start an agent again in its conversation.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Resuming {
    /// The command that would reopen the verified conversation.
    pub resume: Option<Vec<String>>,
    /// The same command with its secrets, if `resume` has had any taken out. It is never stored.
    #[serde(skip)]
    pub resume_with_secrets: Option<Vec<String>>,
    /// Why it cannot be put to sleep, if its kind of agent cannot.
    pub why_sleepless: Option<String>,
    /// The variables that this command needs.
    pub variables: Variables,
}

/// What the observer is to look at next, and how soon.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct NextLook {
    /// Files whose change calls for another look.
    pub files: Vec<PathBuf>,
    pub wants_screen: bool,
    pub wants_history: bool,
    /// Whether a screen now and then would do it good, although it needs none for its status.
    pub wants_occasional_screen: bool,
    /// Whether one signal is ahead of the others, so that a moment's wait will give a fuller row.
    pub unsettled: bool,
    /// Whether its dialog is yet to be drawn or may be laid out anew, or its title is changing. Each
    /// takes longer than that moment.
    pub is_redrawing: bool,
}

pub fn signal(source: &str, value: impl Into<String>, at: Option<Timestamp>) -> Signal {
    Signal { source: source.to_owned(), value: value.into(), at }
}

/// What a pane shows besides its screen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signs {
    pub title: String,
    pub report: Option<String>,
    /// Whether the text above the input box changed a moment ago.
    pub is_changing: bool,
}
