//! Anthropic's Messages API.

use holdfast_wire::classifier::Prompt;
use serde_json::json;

use super::api::Api;
use crate::answer::{self, Attempt, AttemptError, Tokens};

pub const DEFAULT_URL: &str = "https://api.anthropic.com";
/// Claude Code sends this version, so every gateway knows it.
const API_VERSION: &str = "2023-06-01";

pub async fn attempt(api: &Api, prompt: &Prompt) -> Result<Attempt, AttemptError> {
    let root = api.server.path().trim_end_matches("/messages").trim_end_matches("/v1");
    let mut headers = vec![("anthropic-version", API_VERSION.to_owned())];
    headers.extend(api.key.clone().map(|key| ("x-api-key", key)));
    let cap = api.output_tokens();
    let body = format!(
        r#"{{"model":{},"max_tokens":{cap},"system":{},"messages":{},"output_config":{{"format":{{"type":"json_schema","schema":{}}}}}}}"#,
        json!(api.model),
        json!(prompt.system),
        json!([{ "role": "user", "content": prompt.prompt }]),
        prompt.schema,
    );
    let reply = api.post(&format!("{root}/v1/messages"), &headers, body).await?;

    let blocks = reply["content"].as_array().into_iter().flatten();
    let has_thought = blocks
        .clone()
        .any(|block| matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking")));
    let text: String = blocks.filter_map(|block| block["text"].as_str()).collect();
    let json = match early_stop(reply["stop_reason"].as_str()) {
        _ if has_thought && reply["stop_reason"] == "max_tokens" => Err(api.ran_out_thinking(cap)),
        Some(error) => Err(error),
        None => answer::object_in(&text),
    };
    Ok(Attempt { json, tokens: Tokens::of_anthropic(&reply["usage"]) })
}

/// The stop reasons after which the text need not fit the schema, however whole it looks.
pub fn early_stop(stop_reason: Option<&str>) -> Option<AttemptError> {
    match stop_reason? {
        "refusal" => Some(AttemptError::refused()),
        "max_tokens" | "model_context_window_exceeded" => Some(AttemptError::cut_off()),
        "schema_enforcement_failed" => {
            Some(AttemptError::transient("the answer did not fit the schema"))
        }
        _ => None,
    }
}
