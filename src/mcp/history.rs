//! The tools for conversations that have ended, and for sleep.

use holdfast_config::McpTool;
use holdfast_protocol::operations;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Tool};
use crate::client::{agents, history};
use crate::present::words;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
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

impl Tool for History {
    const NAME: &str = "history";
    const ABOUT: &str = "Lists or searches conversations, live or ended, newest first. \
        `transcript` reads one by its id.";

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        let mut query = history::query(&self.query, self.limit.unwrap_or(history::DEFAULT_LIMIT));
        query.since = self
            .since
            .as_deref()
            .map(words::parse_since)
            .transpose()
            .map_err(anyhow::Error::msg)?;
        query.project = self.project;
        let conversations = history::list(call.service, query)?;
        Ok(json!({"conversations": conversations, "unreadable": agents::unreadable(call.service)}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    /// The start of an id from `history`, or a pull request such as api#12.
    conversation: String,
}

impl Tool for Resume {
    const NAME: &str = "resume";
    const ABOUT: &str = "Opens a conversation again in its folder, unless it is live, and gives \
        its session.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Resume);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        let placement = history::placement(call.service, None, false);
        let row =
            history::resume(call.service, history::plain_resume(&self.conversation, placement))?;
        Ok(json!({"session": row.id, "name": row.name}))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sleep {
    /// An id, a name, or a tmux pane id.
    session: String,
}

impl Tool for Sleep {
    const NAME: &str = "sleep";
    const ABOUT: &str = "Ends an idle agent to free its memory. Its row stays, and a prompt \
        wakes it.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Sleep);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        call.steer(&self.session, operations::Sleep)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// The start of an id from `history`, or a pull request such as api#12.
    conversation: String,
}

impl Tool for Forget {
    const NAME: &str = "forget";
    const ABOUT: &str = "Deletes what Holdfast has stored of an ended conversation.";
    const TYPES: bool = true;
    const PERMISSION: Option<McpTool> = Some(McpTool::Forget);

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        Ok(json!(
            call.service.run_on(None, operations::Forget { conversation: self.conversation })?
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// day, project, session, agent or pr. By default, day.
    by: Option<String>,
    /// An age such as 7d, or a date.
    since: Option<String>,
}

impl Tool for Usage {
    const NAME: &str = "usage";
    const ABOUT: &str = "Adds up the tokens that the agents have spent.";

    fn run(self, call: &Call) -> anyhow::Result<Value> {
        let by =
            self.by.as_deref().map(agents::parse_by).transpose().map_err(anyhow::Error::msg)?;
        let since = self
            .since
            .as_deref()
            .map(words::parse_since)
            .transpose()
            .map_err(anyhow::Error::msg)?;
        let rows = call
            .service
            .run_on(None, operations::CountUsage { by: by.unwrap_or_default(), since })?;
        Ok(json!({"rows": rows, "unreadable": agents::unreadable(call.service)}))
    }
}
