//! What the watcher needs from each kind of agent. Everything that knows one is under here.

mod claude;
mod styled;

use std::path::PathBuf;
use std::time::Instant;

use holdfast_protocol::messages::publisher::Signal;
use holdfast_protocol::session::{Ask, Identity, Job, Status, Task};
use holdfast_runtime::config::Config;
use holdfast_runtime::os::{Process, ProcessId};
use jiff::Timestamp;

/// Every kind of agent that this build knows.
pub fn adapters(config: &Config) -> Vec<Box<dyn Adapter>> {
    vec![Box::new(claude::Claude::new(config))]
}

/// Reads a line of a saved transcript whose agent is not known.
pub fn parse_any_row(line: &str) -> Option<crate::transcript::Row> {
    claude::parse_row(line)
}

/// One kind of agent.
pub trait Adapter: Send {
    /// The word for it in `agent.kind`.
    fn kind(&self) -> &'static str;

    /// Folders in which a change may announce an agent.
    fn folders(&self) -> Vec<PathBuf>;

    /// The live agents that its own records name, wherever they run.
    fn announced(&mut self) -> Vec<Announced>;

    /// Whether a process in the foreground of a pane looks like this agent.
    fn recognises(&self, process: &Process) -> bool;

    /// How to type into it.
    fn controls(&self) -> Controls;

    /// Starts following one process.
    fn follow(&self, process: ProcessId) -> Box<dyn Follower>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Announced {
    pub process: ProcessId,
    /// Whether it runs in the agent's own background service, whoever its ancestors are.
    pub detached: bool,
}

/// How to read an agent's input box and answer its dialogs, given its screen with its colours.
#[derive(Clone, Copy)]
pub struct Controls {
    pub input: fn(&str) -> Input,
    /// The keys that choose the options at these places, if the dialog is there to take them.
    pub choose: fn(&str, &Ask, &[usize]) -> Option<Vec<crate::typing::Key>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Absent,
    Empty,
    Draft(String),
}

/// One running agent.
pub trait Follower: Send {
    /// What it is doing now, or `None` if it has turned out to deserve no row.
    fn observe(&mut self, view: &View) -> Option<Observation>;
}

/// What the watcher can see of an agent's pane.
pub struct View<'a> {
    /// Whether the pane's screen can be captured at all.
    pub has_screen: bool,
    /// The last capture, if the follower has been asking for them.
    pub screen: Option<&'a Screen>,
}

pub struct Screen {
    pub text: String,
    /// When the capture was asked for; it shows nothing older.
    pub taken: Instant,
}

/// One look at an agent. Its text is as found, and is cleaned when it is published.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub identity: Identity,
    pub status: Status,
    /// When the status began, by the agent's own records.
    pub since: Option<Timestamp>,
    /// When the latest turn began, which shows a whole turn that passed between two looks.
    pub turn_began: Option<Timestamp>,
    /// Its `id` need only tell this dialog from the one before.
    pub ask: Option<Ask>,
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
    pub request: Option<String>,
    pub step: Option<String>,
    pub error: Option<String>,
    pub tasks: Vec<Task>,
    pub jobs: Vec<Job>,
    /// The verified conversation, for a model to read.
    pub timeline: crate::classify::Timeline,
    /// The command that would reopen the verified conversation.
    pub resume: Option<Vec<String>>,
    /// Why this repeats an earlier look, if it does.
    pub stale: Option<String>,
    pub signals: Vec<Signal>,
    /// Files whose change calls for another look.
    pub files: Vec<PathBuf>,
    pub wants_screen: bool,
    /// Whether one signal is ahead of the others, so that a moment's wait will give a fuller row.
    pub unsettled: bool,
}

pub fn signal(source: &str, value: impl Into<String>, at: Option<Timestamp>) -> Signal {
    Signal { source: source.to_owned(), value: value.into(), at }
}
