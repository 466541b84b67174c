//! What the scripted model does for one request.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use uuid::Uuid;

/// One reply of the model.
#[derive(Clone, Default)]
pub struct Turn {
    pub(super) text: Option<String>,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) gate: Option<Gate>,
    pub(super) http_error: Option<u16>,
    pub(super) limit_reset: Option<u64>,
    pub(super) limit_kind: Option<&'static str>,
    pub(super) ends_late: bool,
    pub(super) headers: String,
}

impl Turn {
    /// Says this and ends the turn.
    pub fn say(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }

    /// Calls a tool.
    pub fn call(tool: &str, input: Value) -> Self {
        Self::default().and_call(tool, input)
    }

    /// Calls the shell tool.
    pub fn bash(command: &str, description: &str) -> Self {
        Self::call("Bash", json!({ "command": command, "description": description }))
    }

    /// Fails with an HTTP status.
    pub fn http_error(status: u16) -> Self {
        Self { http_error: Some(status), ..Self::default() }
    }

    /// Fails at a usage limit that resets at this second since 1970.
    pub fn usage_limit(reset: u64) -> Self {
        Self { limit_reset: Some(reset), ..Self::http_error(429) }
    }

    /// Fails at a limit of a kind that Codex knows, such as `workspace_owner_credits_depleted`.
    pub fn limit_of_kind(kind: &'static str) -> Self {
        Self { limit_kind: Some(kind), ..Self::usage_limit(0) }
    }

    /// Also says, in Anthropic's headers and in OpenAI's, how much of a five-hour limit is used.
    pub fn with_limit_used(self, percent: u32, reset: u64) -> Self {
        let (anthropic, share) = ("anthropic-ratelimit-unified", f64::from(percent) / 100.0);
        let headers = format!(
            "{anthropic}-status: allowed\r\n{anthropic}-5h-utilization: {share}\r\n{anthropic}-5h-reset: {reset}\r\n\
             x-codex-primary-used-percent: {percent}\r\nx-codex-primary-window-minutes: 300\r\n\
             x-codex-primary-reset-at: {reset}\r\n"
        );
        Self { headers, ..self }
    }

    /// Also calls a tool, in the same reply.
    pub fn and_call(mut self, tool: &str, input: Value) -> Self {
        self.calls.push((tool.to_owned(), input));
        self
    }

    /// Stops in the middle of the reply until the gate opens.
    pub fn held_by(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }

    /// Pauses between the reply's last block and its end, as a network can. Claude Code then keeps a
    /// call out of its transcript until the call's dialog has been answered.
    pub fn ending_late(self) -> Self {
        Self { ends_late: true, ..self }
    }

    pub(super) fn hold(&self) {
        self.gate.iter().for_each(Gate::wait);
    }
}

pub(crate) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

/// Holds replies back, so that a test can look at an agent in mid-turn.
#[derive(Clone, Default)]
pub struct Gate(Arc<OnceLock<()>>);

impl Gate {
    /// Lets them through, now and from now on.
    pub fn open(&self) {
        self.0.get_or_init(|| ());
    }

    /// Blocks until it is open.
    pub fn wait(&self) {
        self.0.wait();
    }
}
