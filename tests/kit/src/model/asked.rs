//! What a request asks, in any of the three APIs.

use std::collections::HashMap;

use serde_json::{Value, json};

pub const TITLE: &str = "Scripted session title";

/// The conversation that the agent names in a header. Gemini CLI names none.
pub(super) fn conversation(headers: &HashMap<String, String>) -> Option<String> {
    if let Some(metadata) = headers.get("x-codex-turn-metadata") {
        return metadata.parse::<Value>().ok()?["thread_id"].as_str().map(str::to_owned);
    }
    headers.get("x-claude-code-session-id").or(headers.get("x-opencode-session-id")).cloned()
}

/// The text of each message that is not the model's own. Tool results are left out.
pub(super) fn user_texts_newest_first(body: &Value) -> impl Iterator<Item = String> {
    let messages = ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array());
    let is_told = |message: &&Value| message["role"] != "assistant" && message["role"] != "model";
    messages.into_iter().flatten().rev().filter(is_told).map(|message| {
        match message.get("parts").unwrap_or(&message["content"]) {
            Value::Array(blocks) => blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect::<Vec<_>>()
                .join("\n"),
            content => content.as_str().unwrap_or_default().to_owned(),
        }
    })
}

impl super::Request {
    /// The text of each message in it that is not the model's own, newest first.
    pub fn user_texts(&self) -> Vec<String> {
        user_texts_newest_first(&self.body).collect()
    }
}

/// The answer to a call that is no part of the conversation: one that wants JSON, or offers no tools.
pub(super) fn side_call_answer(body: &Value) -> Option<String> {
    let schemas = [
        "/output_config/format/schema",
        "/text/format/schema",
        "/generationConfig/responseJsonSchema",
    ];
    // Codex offers its tools within `input`.
    let has_tools = body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) || body["input"].is_array()
// Aider offers none.
|| body["messages"][0]["content"].as_str().is_some_and(|text| text.contains("SEARCH/REPLACE"));
    match schemas.iter().find_map(|place| body.pointer(place)) {
        Some(schema) => Some(smallest_instance(schema).to_string()),
        None => (!has_tools).then(|| TITLE.to_owned()),
    }
}

fn smallest_instance(schema: &Value) -> Value {
    if let Some(first) = schema.pointer("/enum/0") {
        return first.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, schema)| (name.clone(), smallest_instance(schema))).collect()
        }
        Some("array") => json!([]),
        Some("boolean") => json!(false),
        Some("integer" | "number") => json!(1),
        _ => json!(TITLE),
    }
}
