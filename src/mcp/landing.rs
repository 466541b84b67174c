//! The tools that update a task, land it, and hand it over.

use holdfast_config::McpTool;
use holdfast_protocol::{operations, work};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::Tool;
use crate::client::{handoff, landing};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// On a conflict, queue a prompt that asks its agent to resolve it.
    #[serde(default)]
    ask_agent: bool,
}

pub fn update() -> Tool {
    let about = "Brings a task's branch up to its base, with its uncommitted work. A conflict \
        changes nothing.";
    Tool::acting("update", about, |call, args: Update| {
        let update = work::Update { ask_agent: args.ask_agent, ..Default::default() };
        Ok(json!(landing::update(call.service, &args.session, update)?))
    })
    .needing(McpTool::Update)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Land {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// The message for what is uncommitted, or for the one commit of a squash.
    message: Option<String>,
    #[serde(default)]
    squash: bool,
    /// End the processes that would be left running in the worktree.
    #[serde(default)]
    stop: bool,
    /// On a conflict or a failed check, queue a prompt that asks its agent to put that right.
    #[serde(default)]
    ask_agent: bool,
}

pub fn land() -> Tool {
    let about = "Commits what a task has left, runs the user's check on top of its base, moves \
        the base, and finishes the task. It pushes nothing. It may take minutes, and goes on if \
        the call is given up; `show` gives its `progress`.";
    Tool::acting("land", about, |call, args: Land| {
        let Land { session, message, squash, stop, ask_agent } = args;
        let land = work::Land { message, squash, stop, ask_agent, ..Default::default() };
        Ok(json!(landing::land(call.service, &session, land)?))
    })
    .needing(McpTool::Land)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LandPr {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// The message for what is uncommitted.
    message: Option<String>,
    #[serde(default)]
    draft: bool,
}

/// It is a tool apart from `land`, so that the user can allow either without the other.
pub fn land_pr() -> Tool {
    let about = "Commits what a task has left, pushes its branch, and opens a pull request \
        unless it has one. The session stays.";
    Tool::acting("land_pr", about, |call, args: LandPr| {
        let LandPr { session, message, draft } = args;
        let land = work::Land { message, pr: true, draft, ..Default::default() };
        Ok(json!(landing::land(call.service, &session, land)?))
    })
    .needing(McpTool::LandPr)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HandOff {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// The agent that takes over, such as codex.
    agent: String,
    /// What it is to do next.
    prompt: Option<String>,
}

pub fn hand_off() -> Tool {
    let about = "Ends a session's agent, and has another carry on in the same checkout with a \
        brief of the work so far. It gets past a usage limit.";
    Tool::acting("handoff", about, |call, args: HandOff| {
        let asked = operations::HandOff {
            agent: args.agent,
            prompt: args.prompt.map(|text| super::acting::prompt(call, &text)).transpose()?,
            assistant: Some(std::process::id()),
            ..Default::default()
        };
        Ok(json!(handoff::hand_off(call.service, &args.session, asked, None, false)?))
    })
    .needing(McpTool::Handoff)
}
