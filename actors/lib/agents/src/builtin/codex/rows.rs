//! Reading one line of a Codex rollout.

use holdfast_protocol::session::JobKind;
use holdfast_transcript::{Call, Entry, Row};
use serde_json::Value;

use crate::json::{self, string, text_of};

pub fn parse(line: &str) -> Option<Row> {
    let row: Value = serde_json::from_str(line).ok()?;
    let payload = &row["payload"];
    let entries = match (row["type"].as_str()?, payload["type"].as_str()?) {
        ("event_msg", "task_started") => vec![Entry::Woken],
        ("event_msg", "task_complete") if payload["error"].is_object() => {
            vec![Entry::Failed(string(&payload["error"]["message"]))]
        }
        ("event_msg", "task_complete") => vec![Entry::TurnEnded],
        ("event_msg", "turn_aborted") => vec![Entry::Interrupted],
        ("event_msg", "item_completed") => item(&payload["item"]),
        ("response_item", "custom_tool_call" | "function_call") => call(payload),
        ("response_item", "custom_tool_call_output" | "function_call_output") => result(payload),
        ("retained_context", "verified_answer") => {
            vec![Entry::Answer(json::strings(&payload["questions"], "answer").join("\n"))]
        }
        _ => return None,
    };
    json::row(&Value::Null, &row["timestamp"], entries)
}

/// A line of `session_index.jsonl`, as a title under its thread's id.
pub fn parse_index(line: &str) -> Option<Row> {
    let row: Value = serde_json::from_str(line).ok()?;
    let title = Entry::Title { text: string(&row["thread_name"]), by_user: false };
    json::row(&row["id"], &Value::Null, vec![title])
}

fn item(item: &Value) -> Vec<Entry> {
    let job = string(&item["agent_thread_id"]);
    match (item["type"].as_str().unwrap_or_default(), item["kind"].as_str()) {
        // Not the `response_item` of the same message, which has context added to it.
        ("UserMessage", _) => vec![Entry::Request(text_of(&item["content"]))],
        ("AgentMessage", _) => vec![Entry::Reply(text_of(&item["content"]))],
        ("Plan", _) => vec![Entry::Reply(string(&item["text"]))],
        ("CommandExecution", _) => vec![Entry::JobEnded { job: string(&item["process_id"]) }],
        ("SubAgentActivity", Some("started")) => {
            vec![Entry::Launched { call: string(&item["id"]), job, kind: JobKind::Agent }]
        }
        ("SubAgentActivity", Some("completed" | "failed" | "interrupted" | "closed")) => {
            vec![Entry::JobEnded { job }]
        }
        _ => Vec::new(),
    }
}

/// The string after each `key:` in JSON or JavaScript source.
fn strings_after(source: &str, key: &str) -> Vec<String> {
    let value = |(at, _): (usize, &str)| {
        let rest = source[at + key.len()..].trim_start_matches(['"', '\'']);
        let rest = rest.trim_start().strip_prefix(':')?.trim_start();
        match rest.chars().next()? {
            '"' => serde_json::Deserializer::from_str(rest).into_iter::<String>().next()?.ok(),
            quote @ ('\'' | '`') => Some(rest[1..].split(quote).next()?.to_owned()),
            _ => None,
        }
    };
    source.match_indices(key).filter_map(value).collect()
}

/// The default model calls its tools from JavaScript, so their arguments are read from source.
fn call(payload: &Value) -> Vec<Entry> {
    let source = string(payload.get("input").unwrap_or(&payload["arguments"]));
    let tool = match source.split_once("tools.").and_then(|(_, rest)| rest.split_once('(')) {
        Some((inner, _)) if payload["name"] == "exec" => inner.to_owned(),
        _ => string(&payload["name"]),
    };
    let subject = ["cmd", "task_name", "question", "title"]
        .iter()
        .find_map(|key| strings_after(&source, key).into_iter().next())
        .unwrap_or_default();
    let steps = strings_after(&source, "step").into_iter().zip(strings_after(&source, "status"));
    let plan: Value =
        steps.map(|(step, status)| serde_json::json!({"step": step, "status": status})).collect();
    let tasks = (tool == "update_plan" || source.contains("tools.update_plan("))
        .then(|| json::tasks(&plan, "step"));
    let tool = if tool == "exec_command" { "Shell".to_owned() } else { tool };
    let call = Call { id: string(&payload["call_id"]), tool, subject, ..Call::default() };
    [Entry::Call(call)].into_iter().chain(tasks).collect()
}

fn result(payload: &Value) -> Vec<Entry> {
    let (call, output) = (string(&payload["call_id"]), text_of(&payload["output"]));
    let number_after = |marker| {
        let digits: String =
            output.split_once(marker)?.1.chars().take_while(char::is_ascii_digit).collect();
        Some(digits).filter(|digits| !digits.is_empty())
    };
    let job = ["\"session_id\":", "running with session ID ", "running with cell ID "]
        .into_iter()
        .find_map(number_after);
    let launched = job.map(|job| Entry::Launched { call: call.clone(), job, kind: JobKind::Shell });
    launched.into_iter().chain([Entry::Returned { call, output }]).collect()
}

#[cfg(test)]
mod tests {
    use holdfast_transcript::Digest;
    use serde_json::json;

    use super::*;

    #[test]
    fn commands_and_plans_are_read_from_javascript_however_it_is_quoted() {
        let input = r#"await tools.update_plan({plan: [{step: 'Write it', status: "in_progress"}]});
                       await tools.exec_command({"cmd": "echo \"hi\""})"#;
        let row = json!({"type": "response_item", "payload": {"type": "custom_tool_call", "name": "exec", "input": input}});
        let digest = Digest::of(parse(&row.to_string()));
        assert_eq!(
            (&*digest.tasks[0].subject, digest.tasks[0].status.name()),
            ("Write it", "in_progress")
        );
        assert_eq!(digest.open_calls[0].0.subject, "echo \"hi\"");
    }
}
