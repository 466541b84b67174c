//! A turn as a reply of OpenAI's Responses API, which Codex speaks.

use std::io;
use std::net::TcpStream;

use serde_json::{Value, json};

use super::http;
use super::turn::{Turn, new_id};

pub(super) fn reply(stream: &TcpStream, _request: &Value, turn: &Turn) -> io::Result<()> {
    let id = new_id("resp");
    http::send_head_with(stream, 200, "text/event-stream", &turn.headers)?;
    let send = |event: Value| http::send_event(stream, &event);
    send(json!({ "type": "response.created", "response": { "id": id } }))?;
    turn.hold();

    let phase = if turn.calls.is_empty() { "final_answer" } else { "commentary" };
    let text = turn.text.iter().map(|text| {
        let content = json!([{ "type": "output_text", "text": text }]);
        json!({ "type": "message", "role": "assistant", "id": new_id("msg"), "phase": phase, "content": content })
    });
    let calls = turn.calls.iter().map(|(name, input)| {
        let id = new_id("call");
        // A custom tool takes free text.
        if input.is_string() {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        } else {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() })
        }
    });
    for (index, item) in text.chain(calls).enumerate() {
        send(json!({ "type": "response.output_item.done", "output_index": index, "item": item }))?;
    }
    let usage = json!({ "input_tokens": 100, "output_tokens": 20, "total_tokens": 120 });
    send(json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }))
}
