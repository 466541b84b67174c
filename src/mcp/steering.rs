//! The tools that are off until `[mcp] allow` names them.

use holdfast_config::McpTool;
use holdfast_protocol::operations;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::{OneSession, Tool};
use crate::client::steering;

pub fn interrupt() -> Tool {
    let about = "Ends an agent's running turn, and holds its queued prompts.";
    Tool::acting("interrupt", about, |call, args: OneSession| {
        call.steer(&args.session, operations::Interrupt)
    })
    .needing(McpTool::Interrupt)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rename {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// 1 to 64 characters, with no colon.
    name: String,
}

pub fn rename() -> Tool {
    let about = "Gives a session another name.";
    Tool::acting("rename", about, |call, args: Rename| {
        call.steer(&args.session, operations::Rename { name: args.name })
    })
    .needing(McpTool::Rename)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pin {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Unpin it.
    #[serde(default)]
    off: bool,
}

pub fn pin() -> Tool {
    let about = "Keeps a session at the top of the user's boards.";
    Tool::acting("pin", about, |call, args: Pin| {
        call.steer(&args.session, operations::Pin { pinned: !args.off })
    })
    .needing(McpTool::Pin)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MarkRead {
    /// An id, a name, or a tmux pane id. Without it, every session.
    session: Option<String>,
}

pub fn mark_read() -> Tool {
    let about = "Marks a session as read, or all of them.";
    Tool::acting("mark_read", about, |call, args: MarkRead| {
        Ok(json!(steering::mark_read(call.service, args.session.as_deref())?))
    })
    .needing(McpTool::MarkRead)
}
