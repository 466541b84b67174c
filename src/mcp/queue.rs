//! The tools that look after queued prompts. `send` adds one.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::Tool;
use crate::client::queue;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Only those of this session.
    session: Option<String>,
}

pub fn queue_ls() -> Tool {
    let about = "The queued prompts, and those that finished in the last day. A held or \
        uncertain one waits for a decision.";
    Tool::reading("queue_ls", about, |call, args: List| {
        Ok(json!({"queue": queue::list(call.service, args.session.as_deref())?}))
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OnePrompt {
    /// The prompt's id, from `send` or `queue_ls`.
    id: String,
}

pub fn queue_cancel() -> Tool {
    let about = "Takes back a prompt that has not been typed.";
    Tool::acting("queue_cancel", about, |call, args: OnePrompt| {
        Ok(json!(queue::cancel(call.service, &args.id)?))
    })
}

pub fn queue_retry() -> Tool {
    let about = "Queues a held or uncertain prompt again. An uncertain one may have \
        arrived, so read the transcript first.";
    Tool::acting("queue_retry", about, |call, args: OnePrompt| {
        Ok(json!(queue::retry(call.service, &args.id)?))
    })
}
