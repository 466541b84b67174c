//! One row of the board, as it is published.

mod ask;
mod control;
mod id;

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::ask::{Ask, AskKind, AskOption};
pub use self::control::Control;
pub use self::id::{SessionId, short_hash};
use crate::obstacle::Obstacle;
use crate::prs::record::Pr;
use crate::prs::standing::BranchPr;
use crate::word_enums::words;

words! {
    /// What an agent is doing.
    Status {
        /// In the middle of a turn.
        Working = "working",
        /// Blocked by a dialog.
        Waiting = "waiting",
        /// Ready for a prompt.
        Idle = "idle",
        /// No signal says, or there is no agent.
        #[default]
        #[serde(other)]
        Unknown = "unknown",
    }
}

words! {
    /// The sort of terminal that a session runs in.
    PaneKind {
        /// A tmux pane.
        Tmux = "tmux",
        /// A terminal held by Holdfast.
        Held = "held",
        /// Any other terminal, or an editor.
        #[default]
        #[serde(other)]
        Process = "process",
    }
}

words! {
    /// How far a task has come.
    TaskStatus {
        /// Under way.
        InProgress = "in_progress",
        /// Finished.
        Completed = "completed",
        /// Not started.
        #[default]
        #[serde(other)]
        Pending = "pending",
    }
}

words! {
    /// The sort of work that runs in the background.
    JobKind {
        /// A subagent.
        Agent = "agent",
        /// A workflow of several agents.
        Workflow = "workflow",
        /// A command.
        #[default]
        #[serde(other)]
        Shell = "shell",
    }
}

/// Where a session runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pane {
    /// The sort of terminal.
    pub kind: PaneKind,
    /// tmux's pane id, a held terminal's escrow id, or else the process id.
    pub id: String,
    /// The pane's first process.
    pub pid: u32,
    /// The socket of a tmux pane's server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub socket: Option<PathBuf>,
}

/// The agent in a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    /// Which program it is, such as `claude`.
    pub kind: String,
    /// Its process.
    pub pid: u32,
}

/// Which conversation a session holds, if that can be proved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Identity {
    /// Whether a chain leads from the pane's process to the agent's own record.
    pub verified: bool,
    /// The agent's id for its chat; absent unless verified.
    pub conversation: Option<String>,
    /// Why it is unverified, and what would mend that.
    pub reason: Option<String>,
}

impl Identity {
    /// A proved conversation.
    pub fn verified(conversation: impl Into<String>) -> Identity {
        Identity { verified: true, conversation: Some(conversation.into()), reason: None }
    }

    /// No proof, for this reason.
    pub fn unverified(reason: impl Into<String>) -> Identity {
        Identity { verified: false, conversation: None, reason: Some(reason.into()) }
    }
}

/// An item of the agent's own task list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Task {
    /// What is to be done.
    pub subject: String,
    /// How far it has come.
    pub status: TaskStatus,
}

/// Work that the agent left running in the background.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Job {
    /// The sort of work.
    pub kind: JobKind,
    /// The agent's description of it.
    pub label: String,
}

/// A model's account of where a session stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    /// The last thing finished.
    pub done: String,
    /// A detour that the user raised.
    pub side: String,
    /// What the detour interrupted.
    pub paused: String,
    /// What is under way.
    pub active: Vec<String>,
    /// Open work; what waits on the user comes first.
    pub pending: Vec<Pending>,
}

impl Summary {
    /// The items that have a number, from 1: those under way, then the open ones.
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.active.iter().chain(self.pending.iter().map(|item| &item.text)).map(String::as_str)
    }
}

/// An open piece of work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pending {
    /// The work.
    pub text: String,
    /// Whether the user was asked about it and has not answered.
    pub waits_on_you: bool,
}

/// Something that the user should know, which stops nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Warning {
    /// A fixed word for scripts.
    pub code: String,
    /// A sentence for people.
    pub message: String,
}

impl Warning {
    /// A warning with this code.
    pub fn new(code: &str, message: impl Into<String>) -> Warning {
        Warning { code: code.to_owned(), message: message.into() }
    }
}

/// One row of the board. Its text is free of control characters, but for line feeds and tabs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Session {
    /// Opaque, and the same after any restart.
    pub id: SessionId,
    /// What the user calls it.
    pub name: String,
    /// The machine that it runs on.
    pub machine: String,
    /// Where it runs.
    pub pane: Pane,
    /// Its folder.
    pub cwd: String,
    /// The repository that owns that folder, or else the folder's name.
    pub project: String,
    /// The user's name for the conversation, or else the agent's.
    pub title: Option<String>,
    /// The agent, if there is one.
    pub agent: Option<Agent>,
    /// The conversation, if it can be proved.
    pub identity: Identity,
    /// How it can be steered.
    pub control: Control,
    /// The one step that would make its control native, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_hint: Option<String>,
    /// What the agent is doing.
    pub status: Status,
    /// When that began.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// Whether the latest look failed, so that this row shows an earlier one.
    pub stale: bool,
    /// Whether a turn ended or an ask appeared that the user has not looked at.
    pub unread: bool,
    /// The API error or usage limit that ended the last turn.
    pub error: Option<String>,
    /// The user's last request, as typed.
    pub request: Option<String>,
    /// The tool call in progress.
    pub step: Option<String>,
    /// What the agent asks.
    pub ask: Option<Ask>,
    /// The agent's task list.
    pub tasks: Vec<Task>,
    /// What runs in the background.
    pub jobs: Vec<Job>,
    /// A model's summary.
    pub summary: Option<Summary>,
    /// Pull requests: active, then done.
    pub prs: Vec<Pr>,
    /// Removed pull requests, for a client that asked for history.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pr_history: Vec<Pr>,
    /// What the user should know about this session.
    pub warnings: Vec<Warning>,
    /// What keeps a prompt from being typed into it now, as far as the service has seen.
    pub obstacle: Option<Obstacle>,
    /// How the agent's last reply begins.
    pub reply: Option<String>,
    /// How many of its prompts are in the queue and not finished.
    pub queued: u32,
    /// Whether a prompt is on its way, so that a turn will begin with nothing more from the user.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prompt_pending: bool,
    /// Why a prompt cannot go on until the user acts: it is held, uncertain or behind a draft.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled_prompt: Option<String>,
    /// Whether the user has pinned it.
    pub pinned: bool,
    /// The name that the user has given its tmux window.
    pub label: Option<String>,
    /// Where it is now, such as `main:1.0`. Unlike its name, this changes with splits and swaps.
    pub position: String,
    /// Whether that position was another session's before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub position_changed_owner: bool,
    /// Whether its tmux session or held session bears a name that is not its own. That name does
    /// not lead to it, so that it cannot pass to this row from an agent that has ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guest: bool,
    /// The folder of its repository, or else its own. Two projects may share a name, but not this.
    pub project_path: String,
    /// Whether its agent has been ended to free memory. A prompt wakes it.
    pub asleep: bool,
    /// Whether it is a task whose agent has exited. `agent` is the one that a prompt would resume.
    pub stopped: bool,
    /// Whether its last turn ended with its agent, as in a reboot, and nothing has been asked since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub turn_cut_off: bool,
    /// The TCP ports that its processes listen on.
    pub ports: Vec<u16>,
    /// How far an update, a land or a handoff has come, while one is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    /// What git says of its checkout, if it is in one.
    pub git: Option<crate::work::git::Git>,
    /// What its pull request has come to need, until the user has seen that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_news: Option<String>,
    /// What its conversation has spent, if its agent records that.
    pub usage: Option<crate::usage::Usage>,
    /// The usage limit that ended its last turn.
    pub limit: Option<crate::usage::Limit>,
    /// How much of its plan's limits is used, if its agent reports that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan_limits: Vec<crate::usage::PlanLimit>,
    /// The bytes of memory that its agent's processes use. It is measured only on demand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
}

impl Session {
    /// This row after `change`.
    pub fn with(mut self, change: impl FnOnce(&mut Session)) -> Session {
        change(&mut self);
        self
    }

    /// Whether a wait for `status` is over. An agent with a prompt on its way is not idle for long.
    pub fn has_reached(&self, status: Status) -> bool {
        self.status == status && !(status == Status::Idle && self.prompt_pending)
    }

    /// Whether it is asleep or stopped, and so has no pane until its conversation is resumed.
    pub fn is_dormant(&self) -> bool {
        self.asleep || self.stopped
    }

    /// Whether it has a pane to type into, or an agent that needs none.
    pub fn can_be_steered(&self) -> bool {
        self.pane.kind != PaneKind::Process || self.control == Control::Native || self.stopped
    }

    /// Whether a board queues a reply to it, and does not type that at once.
    pub fn queues_replies(&self) -> bool {
        let is_busy = |it: Obstacle| it.is_only_busy() || it == Obstacle::Dialog;
        self.queued > 0 || self.is_dormant() || self.obstacle.is_some_and(is_busy)
    }

    /// The open pull request of its checkout's branch.
    pub fn branch_pr(&self) -> Option<&BranchPr> {
        self.git.as_ref()?.pr.as_ref()
    }

    /// Whether background agents or workflows are running, so that an idle turn is not the end.
    pub fn has_agents_running(&self) -> bool {
        self.jobs.iter().any(|job| job.kind != JobKind::Shell)
    }

    /// Whether this is a tmux pane with no agent, which only `--all` lists.
    pub fn is_plain(&self) -> bool {
        self.agent.is_none() && self.pane.kind != PaneKind::Held && !self.stopped
    }
}
