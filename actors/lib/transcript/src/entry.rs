//! What one line of a transcript says.

use holdfast_protocol::session::{JobKind, Task};
use jiff::Timestamp;

/// Turns one line of an agent's format into a row, or nothing if it tells us nothing.
pub type Parser = fn(&str) -> Option<Row>;

/// What one line says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The agent's own id for it, which a replay keeps.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    /// The offset just after its line.
    pub end: u64,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// What the user typed to start a turn.
    Request(String),
    /// What the user typed during one.
    Interjection(String),
    /// The turn has taken in that interjection, which therefore starts no turn of its own.
    Joined(String),
    /// The user's answer to a question or a plan.
    Answer(String),
    /// A turn that something else started, such as a job that ended.
    Woken,
    Reply(String),
    Call(Call),
    /// A call got past its approval.
    Approved {
        call: String,
    },
    Returned {
        call: String,
        output: String,
    },
    /// A call left work running in the background.
    Launched {
        call: String,
        job: String,
        kind: JobKind,
    },
    JobEnded {
        job: String,
    },
    Tasks(Vec<Task>),
    /// The address of a pull request that the agent has tied to the conversation.
    LinkedPr(String),
    /// The file in which the agent writes its plan.
    PlanFile(String),
    Title {
        text: String,
        by_user: bool,
    },
    /// An API error or a usage limit, which also ends the turn.
    Failed(String),
    /// The failure just before was a usage limit, which resets then.
    Limited(Option<Timestamp>),
    TurnEnded,
    /// The user stopped the turn, with a key or by refusing a call.
    Interrupted,
    /// How many agents the turn that just ended left running.
    AgentsRunning(usize),
}

/// One use of a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// What it acts on: a command, a path, a plan.
    pub subject: String,
    /// The agent's words for it, where it gave any.
    pub description: String,
    /// What it would write or send, where the subject does not say.
    pub detail: Option<String>,
    /// What it asks the user, for a tool that does.
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    /// What the agent says about each option.
    pub descriptions: Vec<String>,
    pub multiple: bool,
}

impl Call {
    /// What the agent calls it, or else what it acts on.
    pub fn label(&self) -> &str {
        if self.description.is_empty() { &self.subject } else { &self.description }
    }

    /// Whether its tool changes a file, going by the names that agents give such tools.
    pub fn edits(&self) -> bool {
        let tool = self.tool.to_lowercase();
        tool.ends_with("edit")
            || ["write", "write_file", "create", "replace", "patch", "apply_patch"]
                .contains(&&*tool)
    }

    /// The tool's name, followed by `detail` if there is any.
    pub fn with_tool(&self, detail: &str) -> String {
        if detail.is_empty() { self.tool.clone() } else { format!("{}: {detail}", self.tool) }
    }
}
