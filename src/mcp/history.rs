//! The tools for conversations that have ended, and for sleep.

use holdfast_config::McpTool;
use holdfast_protocol::operations::{CountUsage, Forget, Sleep};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::{OneSession, Tool};
use crate::client::{agents, history};
use crate::present::words;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct History {
    /// A pull request such as api#12, or words that one message holds.
    #[serde(default)]
    query: String,
    /// A project's name or folder.
    project: Option<String>,
    /// An age such as 7d, or a date.
    since: Option<String>,
    /// 30 by default.
    limit: Option<u32>,
}

pub fn history() -> Tool {
    let about = "Lists or searches conversations, live or ended, newest first. \
        `transcript` reads one by its id.";
    Tool::reading("history", about, |call, args: History| {
        let mut query = history::query(&args.query, args.limit.unwrap_or(history::DEFAULT_LIMIT));
        query.since = parse_since(args.since)?;
        query.project = args.project;
        let conversations = history::list(call.service, query)?;
        Ok(json!({"conversations": conversations, "unreadable": agents::unreadable(call.service)}))
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneConversation {
    /// The start of an id from `history`, or a pull request such as api#12.
    conversation: String,
}

pub fn resume() -> Tool {
    let about = "Opens a conversation again in its folder, unless it is live, and gives \
        its session.";
    Tool::acting("resume", about, |call, args: OneConversation| {
        let placement = history::placement(call.service, None, false);
        let row =
            history::resume(call.service, history::plain_resume(&args.conversation, placement))?;
        Ok(json!({"session": row.id, "name": row.name}))
    })
    .needing(McpTool::Resume)
}

pub fn sleep() -> Tool {
    let about = "Ends an idle agent to free its memory. Its row stays, and a prompt \
        wakes it.";
    Tool::acting("sleep", about, |call, args: OneSession| call.steer(&args.session, Sleep))
        .needing(McpTool::Sleep)
}

pub fn forget() -> Tool {
    let about = "Deletes what Holdfast has stored of an ended conversation.";
    Tool::acting("forget", about, |call, args: OneConversation| {
        Ok(json!(call.service.run_on(None, Forget { conversation: args.conversation })?))
    })
    .needing(McpTool::Forget)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Usage {
    /// day, project, session, agent or pr. By default, day.
    by: Option<String>,
    /// An age such as 7d, or a date.
    since: Option<String>,
}

pub fn usage() -> Tool {
    let about = "Adds up the tokens that the agents have spent.";
    Tool::reading("usage", about, |call, args: Usage| {
        let by =
            args.by.as_deref().map(agents::parse_by).transpose().map_err(anyhow::Error::msg)?;
        let count = CountUsage { by: by.unwrap_or_default(), since: parse_since(args.since)? };
        let rows = call.service.run_on(None, count)?;
        Ok(json!({"rows": rows, "unreadable": agents::unreadable(call.service)}))
    })
}

fn parse_since(since: Option<String>) -> anyhow::Result<Option<jiff::Timestamp>> {
    since.as_deref().map(words::parse_since).transpose().map_err(anyhow::Error::msg)
}
