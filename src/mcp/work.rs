//! The tools for starting a task, finishing it, and its pull request.

use holdfast_config::McpTool;
use holdfast_protocol::operations;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::Tool;
use crate::client::work;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    prompt: String,
    /// By default, the folder of this server.
    folder: Option<std::path::PathBuf>,
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    worktree: bool,
    branch: Option<String>,
    /// A ref, or a task whose branch the new one builds on.
    base: Option<String>,
    /// A session whose conversation and files are copied into a new worktree.
    fork: Option<String>,
    /// A pull request, whose branch the worktree gets.
    pr: Option<String>,
}

pub fn start() -> Tool {
    let about = "Starts an agent on a task, in a new git worktree if asked, and gives \
        its session.";
    Tool::acting("start", about, |call, args: Start| {
        let fork = args.fork.map(|query| call.service.target(&query)).transpose()?;
        let start = holdfast_protocol::work::Start {
            prompt: Some(super::acting::prompt(call, &args.prompt)?),
            folder: args.folder.unwrap_or_else(|| ".".into()),
            agent: args.agent,
            name: args.name,
            worktree: args.worktree
                || args.branch.is_some()
                || args.base.is_some()
                || fork.is_some(),
            branch: args.branch,
            base: args.base,
            fork: fork.map(|row| row.id),
            pr: args.pr,
            assistant: Some(std::process::id()),
            ..Default::default()
        };
        Ok(json!(work::start(call.service, start, None, false)?))
    })
    .needing(McpTool::Start)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    /// An id, a name, a tmux pane id, or a worktree's path.
    session: String,
    #[serde(default)]
    keep_branch: bool,
    /// End the processes that would be left running in the worktree.
    #[serde(default)]
    stop: bool,
}

pub fn finish() -> Tool {
    let about = "Ends a session, and removes the worktree and branch that `start` made. \
        It refuses while the agent works, or any work would be lost.";
    Tool::acting("finish", about, |call, args: Finish| {
        let finish =
            operations::Finish { keep_branch: args.keep_branch, stop: args.stop, dry_run: false };
        Ok(json!(work::finish(call.service, &args.session, finish)?))
    })
    .needing(McpTool::Finish)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PrFeedback {
    /// A reference such as api#12.
    pr: String,
    #[serde(default)]
    send: bool,
}

pub fn pr_feedback() -> Tool {
    let about = "Gives a pull request's failing checks, and the unresolved review \
        comments of people with write access. With `send`, queues them for the session that is \
        active on it.";
    Tool::acting("pr_feedback", about, |call, args: PrFeedback| {
        Ok(json!(crate::client::prs::feedback(call.service, &args.pr, args.send)?))
    })
}
