//! The tools for starting a task, reviewing it and finishing it.

use holdfast_config::McpTool;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Tool};
use crate::client::work;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    prompt: String,
    /// By default, the folder of this server.
    folder: Option<std::path::PathBuf>,
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    worktree: bool,
    branch: Option<String>,
    base: Option<String>,
    /// A pull request, whose branch the worktree gets.
    pr: Option<String>,
}

impl Tool for Start {
    const NAME: &str = "start";
    const ABOUT: &str = "Starts an agent on a task, in a new git worktree if asked, and gives \
        its session.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Start);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        let prompt = super::acting::prompt(call, &self.prompt)?;
        let mut start =
            work::request(call.service, &self.folder.unwrap_or_else(|| ".".into()), false)?;
        (start.prompt, start.agent, start.name, start.pr) =
            (Some(prompt), self.agent, self.name, self.pr);
        start.worktree = self.worktree || self.branch.is_some() || self.base.is_some();
        (start.branch, start.base, start.assistant) =
            (self.branch, self.base, Some(std::process::id()));
        Ok(json!(work::start(call.service, start)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// Only the files and their sizes of change.
    #[serde(default)]
    stat: bool,
}

impl Tool for Diff {
    const NAME: &str = "diff";
    const ABOUT: &str = "Gives all that a session's checkout has changed since it left its \
        base, committed or not.";

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        let mut diff = call.service.run(&self.session, holdfast_protocol::operations::ShowDiff)?.1;
        diff.files.iter_mut().filter(|_| self.stat).for_each(|file| file.patch.clear());
        Ok(json!(diff))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// An id, a name, a tmux pane id, or a worktree's path.
    session: String,
    #[serde(default)]
    keep_branch: bool,
}

impl Tool for Finish {
    const NAME: &str = "finish";
    const ABOUT: &str = "Ends a session, and removes the worktree and branch that `start` made. \
        It refuses while the agent works, or any work would be lost.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Finish);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        Ok(json!(work::finish(call.service, &self.session, self.keep_branch, false)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrFeedback {
    /// A reference such as api#12.
    pr: String,
    #[serde(default)]
    send: bool,
}

impl Tool for PrFeedback {
    const NAME: &str = "pr_feedback";
    const ABOUT: &str = "Gives a pull request's failing checks, and the unresolved review \
        comments of people with write access. With `send`, queues them for the session that is \
        active on it.";
    const TYPES: bool = true;

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        Ok(json!(crate::client::prs::feedback(call.service, &self.pr, self.send)?))
    }
}
