//! What differs between the agents that play the matrix.

use serde_json::json;

use crate::agent::Agent;
use crate::model::Turn;
use crate::sandbox::Sandbox;
use crate::terminal::{Terminal, quoted};
use crate::tools::claude_binary;

/// Any of the real agents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Player {
    /// Claude Code.
    Claude,
    /// One of the others.
    Other(Agent),
}

impl Player {
    /// Holdfast's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Other(agent) => agent.name(),
        }
    }

    /// A sandbox in which it talks to the scripted model.
    pub fn sandbox(self) -> Sandbox {
        match self {
            Self::Claude => Sandbox::new(),
            Self::Other(agent) => agent.sandbox(),
        }
    }

    /// The shell command that starts it.
    pub fn command(self, sandbox: &Sandbox) -> String {
        match self {
            Self::Claude => quoted(claude_binary()),
            Self::Other(agent) => {
                format!(
                    "env {} {} {}",
                    agent.variables(sandbox),
                    quoted(agent.program()),
                    agent.arguments()
                )
            }
        }
    }

    /// Waits until its input box shows.
    pub fn wait_ready(self, terminal: &dyn Terminal) {
        match self {
            Self::Claude => drop(terminal.wait_text("❯")),
            Self::Other(agent) => agent.wait_ready(terminal),
        }
    }

    /// Whether it has native control once it is integrated, whoever starts it.
    pub(crate) fn has_link(self) -> bool {
        use Agent::{Codex, Kilo, Opencode, Pi};
        matches!(self, Self::Claude | Self::Other(Codex | Opencode | Kilo | Pi))
    }

    /// The control that it comes to have in a pane, once it is integrated. Its link opens a moment
    /// after its input box shows, so a test that did not wait for this would use either route by chance.
    pub fn control(self, sandbox: &Sandbox) -> &'static str {
        if self.has_link() && !sandbox.is_by_keys() { "native" } else { "keys" }
    }

    /// A call of its shell tool that needs the user's permission.
    pub fn guarded_command(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::bash(command, "Run it"),
            Self::Other(agent) => agent.guarded_command(command),
        }
    }

    /// How the first and the last option of its permission dialog begin.
    pub fn permission_options(self) -> [&'static str; 2] {
        match self {
            Self::Claude => ["Yes", "No"],
            Self::Other(Agent::Codex) => {
                ["Yes, proceed (y)", "No, and tell Codex what to do differently (esc)"]
            }
            Self::Other(Agent::Gemini) => ["Allow once", "No, suggest changes (esc)"],
            Self::Other(Agent::Opencode | Agent::Kilo) => ["Allow once", "Reject"],
            Self::Other(Agent::Copilot) => ["Yes", "No, and tell Copilot"],
            Self::Other(Agent::Qwen) => ["Yes, allow once", "No, suggest changes"],
            Self::Other(Agent::Kimi) => ["Approve once", "Reject with feedback"],
            Self::Other(Agent::Cline) => ["Approve", "Deny"],
            Self::Other(Agent::Aider | Agent::Pi) => ["Yes", "No"],
        }
    }

    /// Whether a moment of the scenario applies to it.
    pub(crate) fn has(self, moment: &str) -> bool {
        match (self, moment) {
            (Self::Other(Agent::Pi), "permission" | "answer")
            | (Self::Other(Agent::Cline | Agent::Aider), "verified" | "cleared") => false,
            (Self::Other(agent), "question" | "question answered") => {
                matches!(agent, Agent::Codex | Agent::Gemini | Agent::Opencode | Agent::Kilo)
            }
            _ => true,
        }
    }

    /// The commands that start a new conversation, and that exit.
    pub(super) fn commands(self) -> [&'static str; 2] {
        match self {
            Self::Other(Agent::Codex | Agent::Pi | Agent::Cline) => ["/new", "/quit"],
            Self::Other(Agent::Opencode | Agent::Kilo | Agent::Kimi) => ["/new", "/exit"],
            Self::Other(Agent::Gemini | Agent::Qwen) => ["/clear", "/quit"],
            _ => ["/clear", "/exit"],
        }
    }

    /// The command for the mode in which it can ask questions, and what it shows in that mode.
    pub fn question_mode(self) -> Option<(&'static str, &'static str)> {
        (self == Self::Other(Agent::Codex)).then_some(("/plan", "Plan mode"))
    }

    /// A call of its tool for asking the user.
    pub fn question(self, text: &str, labels: [&str; 2]) -> Turn {
        let options =
            labels.map(|label| json!({ "label": label, "description": "The team knows it" }));
        let mut question = json!({ "question": text, "header": "Database", "options": options });
        let (tool, key, value) = match self {
            Self::Claude => ("AskUserQuestion", "multiSelect", json!(false)),
            Self::Other(Agent::Codex) => ("request_user_input", "id", json!("database")),
            Self::Other(Agent::Gemini) => ("ask_user", "type", json!("choice")),
            Self::Other(_) => ("question", "multiple", json!(false)),
        };
        question[key] = value;
        Turn::call(tool, json!({ "questions": [question] }))
    }
}
