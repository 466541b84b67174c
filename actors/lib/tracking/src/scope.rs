//! Whose records these are, and the state of its session.

use holdfast_protocol::prs::Repo;
use holdfast_protocol::session::{SessionId, Status, short_hash};
use holdfast_transcript::Timeline;
use holdfast_wire::store::session_key;

/// What owns records and a summary: one verified conversation, in one pane with one first process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope(String);

impl Scope {
    /// `pane` names the server's generation, the pane and its process's start.
    pub fn new(session: &SessionId, pane: &str, conversation: &str) -> Scope {
        Scope(format!("{}/{}/{conversation}", session_key(session), short_hash(pane)))
    }

    /// Its key in the store.
    pub fn key(&self) -> &str {
        &self.0
    }
}

/// The state of a session at one moment.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub status: Status,
    pub timeline: Timeline,
    /// True while its only evidence is a screen that has shown nothing yet. The user can correct
    /// its records, but nothing is classified.
    pub awaits_baseline: bool,
    /// The labels of its background jobs.
    pub jobs: Vec<String>,
    /// The repositories of its git remotes.
    pub remotes: Vec<Repo>,
    /// The host of a repository that names none.
    pub host: String,
    /// Its checkout's branch, and the address of that branch's pull request.
    pub branch: Option<String>,
    pub branch_pr: Option<String>,
    /// The addresses of the pull requests that its agent has linked to the conversation.
    pub linked_prs: Vec<String>,
    /// False while it has an open task list, or summaries are off.
    pub wants_summary: bool,
    pub wants_title: bool,
}

impl Situation {
    /// Whether the last turn has ended, and its reply has reached the timeline.
    pub(crate) fn turn_is_over(&self) -> bool {
        self.status == Status::Idle && !self.timeline.in_turn
    }
}
