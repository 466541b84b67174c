//! The shapes of the Messages API: what a request asks, and a turn as a reply.

use std::io;
use std::net::TcpStream;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Model, Turn, http};

/// The text of each message that is not the model's own. Tool results are left out.
pub(super) fn user_texts_newest_first(body: &Value) -> impl Iterator<Item = String> {
    let messages = body["messages"].as_array().into_iter().flatten().rev();
    messages.filter(|message| message["role"] != "assistant").map(
        |message| match &message["content"] {
            Value::Array(blocks) => blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect::<Vec<_>>()
                .join("\n"),
            content => content.as_str().unwrap_or_default().to_owned(),
        },
    )
}

/// The answer to a call that is no part of the conversation: one that wants JSON, or offers no tools.
pub(super) fn side_call_answer(body: &Value) -> Option<String> {
    match body.pointer("/output_config/format/schema") {
        Some(schema) => Some(smallest_instance(schema).to_string()),
        None => body["tools"].as_array().is_none_or(Vec::is_empty).then(|| Model::TITLE.to_owned()),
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
        _ => json!(Model::TITLE),
    }
}

/// Sends the turn, as a stream if the request asked for one.
pub(super) fn reply(stream: &TcpStream, request: &Value, turn: &Turn) -> io::Result<()> {
    let hold = || turn.gate.iter().for_each(super::Gate::wait);
    if let Some(status) = turn.http_error {
        hold();
        let error = json!({ "type": "error", "error": { "type": "api_error", "message": "Scripted failure" } });
        return http::send_json(stream, status, &error);
    }

    let new_id = |prefix: &str| format!("{prefix}_{}", Uuid::new_v4().simple());
    let text = turn.text.iter().map(|text| json!({ "type": "text", "text": text }));
    let calls = turn.calls.iter();
    let calls = calls.map(|(name, input)| json!({ "type": "tool_use", "id": new_id("toolu"), "name": name, "input": input }));
    let blocks: Vec<Value> = text.chain(calls).collect();
    let stop_reason = if turn.calls.is_empty() { "end_turn" } else { "tool_use" };
    let mut message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": { "input_tokens": 100, "output_tokens": 1 },
    });
    if request["stream"] != true {
        hold();
        message["content"] = blocks.into();
        message["stop_reason"] = stop_reason.into();
        return http::send_json(stream, 200, &message);
    }

    http::send_head(stream, 200, "text/event-stream")?;
    let send = |event: Value| http::send_event(stream, &event);
    send(json!({ "type": "message_start", "message": message }))?;
    for (index, mut block) in blocks.into_iter().enumerate() {
        let delta = if block["type"] == "text" {
            json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) })
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({ "type": "input_json_delta", "partial_json": input.to_string() })
        };
        send(json!({ "type": "content_block_start", "index": index, "content_block": block }))?;
        send(json!({ "type": "content_block_delta", "index": index, "delta": delta }))?;
        hold();
        send(json!({ "type": "content_block_stop", "index": index }))?;
    }
    let delta = json!({ "stop_reason": stop_reason, "stop_sequence": null });
    send(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 20 } }))?;
    send(json!({ "type": "message_stop" }))
}
