//! A turn as a reply of Anthropic's Messages API.

use std::io::{self, BufWriter, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::http;
use super::turn::{Turn, new_id};

/// Long, since an agent that stalls for all of it would see no pause.
const LATE_END: Duration = Duration::from_secs(2);

/// Sends the turn, as a stream if the request asked for one.
pub(super) fn reply(stream: &TcpStream, request: &Value, turn: &Turn) -> io::Result<()> {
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
        turn.hold();
        message["content"] = blocks.into();
        message["stop_reason"] = stop_reason.into();
        return http::send_json(stream, 200, &message);
    }

    http::send_head_with(stream, 200, "text/event-stream", &turn.headers)?;
    // Events are sent together, so that no pause comes between them unless the turn asks for one.
    let mut events = BufWriter::new(stream);
    http::send_event(&mut events, &json!({ "type": "message_start", "message": message }))?;
    for (index, mut block) in blocks.into_iter().enumerate() {
        let delta = if block["type"] == "text" {
            json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) })
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({ "type": "input_json_delta", "partial_json": input.to_string() })
        };
        let start =
            json!({ "type": "content_block_start", "index": index, "content_block": block });
        http::send_event(&mut events, &start)?;
        let delta = json!({ "type": "content_block_delta", "index": index, "delta": delta });
        http::send_event(&mut events, &delta)?;
        events.flush()?;
        turn.hold();
        http::send_event(&mut events, &json!({ "type": "content_block_stop", "index": index }))?;
    }
    if turn.ends_late {
        events.flush()?;
        std::thread::sleep(LATE_END);
    }
    let delta = json!({ "stop_reason": stop_reason, "stop_sequence": null });
    let delta =
        json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 20 } });
    http::send_event(&mut events, &delta)?;
    http::send_event(&mut events, &json!({ "type": "message_stop" }))?;
    events.flush()
}
