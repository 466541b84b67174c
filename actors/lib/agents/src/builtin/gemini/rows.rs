//! Gemini CLI's transcript. A row is written again, under the same id, whenever it changes.

use holdfast_transcript::{Call, Entry, Row};
use serde_json::Value;

use crate::json::{self, items, string, text_of};

const SUBJECT_KEYS: &[&str] = &["command", "file_path", "dir_path", "pattern", "query", "prompt"];

/// How the text of a row starts when the program wrote it, and not the user.
const NOT_PROMPTS: &[&str] =
    &["<session_context>", "<state_snapshot>", "<hook_context>", "System: "];

pub fn parse(line: &str) -> Option<Row> {
    let row: Value = serde_json::from_str(line).ok()?;
    let shown = row.get("displayContent").filter(|shown| !shown.is_null());
    let text = text_of(shown.unwrap_or(&row["content"]));
    let entries = match row["type"].as_str() {
        Some("user") if text.is_empty() => {
            items(&row["content"]).iter().filter_map(result).collect()
        }
        Some("user") if NOT_PROMPTS.iter().any(|start| text.starts_with(start)) => return None,
        Some("user") => {
            vec![Entry::Request(text.split("<hook_context>").next()?.trim().to_owned())]
        }
        Some("gemini") => {
            let calls = items(&row["toolCalls"]);
            let reply = (!text.trim().is_empty()).then_some(Entry::Reply(text));
            let end = calls.is_empty().then_some(Entry::TurnEnded);
            reply.into_iter().chain(calls.iter().flat_map(call)).chain(end).collect()
        }
        Some("error") if row.get("content").is_some() => vec![Entry::Failed(text)],
        Some("info") if text.starts_with("Request cancelled") => vec![Entry::Interrupted],
        _ => {
            vec![Entry::Title { text: row["$set"]["summary"].as_str()?.to_owned(), by_user: false }]
        }
    };
    // The row gets no id, because a repeated id would be dropped as a replay even when its text has changed.
    json::row(&Value::Null, &row["timestamp"], entries)
}

fn result(part: &Value) -> Option<Entry> {
    let response = part.get("functionResponse")?;
    let output =
        string(response["response"].get("output").unwrap_or(&response["response"]["error"]));
    Some(match response["name"] == "ask_user" {
        true => Entry::Answer(output),
        false => Entry::Returned { call: string(&response["id"]), output },
    })
}

fn call(call: &Value) -> Vec<Entry> {
    let (id, arguments) = (string(&call["id"]), &call["args"]);
    if matches!(call["status"].as_str(), Some("success" | "error" | "cancelled")) {
        let tasks = (call["name"] == "write_todos" && call["status"] == "success")
            .then(|| json::tasks(&arguments["todos"], "description"));
        let returned = Entry::Returned { call: id, output: String::new() };
        return tasks.into_iter().chain([returned]).collect();
    }
    let subject = json::first_string(arguments, SUBJECT_KEYS)
        .unwrap_or_else(|| string(&arguments["questions"][0]["question"]));
    let tool = string(call.get("displayName").unwrap_or(&call["name"]));
    let description = string(&arguments["description"]);
    vec![Entry::Call(Call { id, tool, subject, description, ..Call::default() })]
}
