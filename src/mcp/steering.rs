//! The tools that are off until `[mcp] allow` names them.

use holdfast_config::McpTool;
use holdfast_protocol::operations;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Tool};
use crate::client::steering;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interrupt {
    /// An id, a name, or a tmux pane id.
    session: String,
}

impl Tool for Interrupt {
    const NAME: &str = "interrupt";
    const ABOUT: &str = "Ends an agent's running turn, and holds its queued prompts.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Interrupt);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        call.steer(&self.session, operations::Interrupt)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// 1 to 64 characters, with no colon.
    name: String,
}

impl Tool for Rename {
    const NAME: &str = "rename";
    const ABOUT: &str = "Gives a session another name.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Rename);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        call.steer(&self.session, operations::Rename { name: self.name })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Unpin it.
    #[serde(default)]
    off: bool,
}

impl Tool for Pin {
    const NAME: &str = "pin";
    const ABOUT: &str = "Keeps a session at the top of the user's boards.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Pin);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        call.steer(&self.session, operations::Pin { pinned: !self.off })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkRead {
    /// An id, a name, or a tmux pane id. Without it, every session.
    session: Option<String>,
}

impl Tool for MarkRead {
    const NAME: &str = "mark_read";
    const ABOUT: &str = "Marks a session as read, or all of them.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::MarkRead);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        Ok(json!(steering::mark_read(call.service, self.session.as_deref())?))
    }
}
