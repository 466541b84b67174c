//! Holdfast's own transcript format, for a program or plugin that reports itself.

use holdfast_transcript::{Call, Entry, Row};
use serde_json::Value;

use crate::json::{self, string};

pub fn parse(line: &str) -> Option<Row> {
    let row: Value = serde_json::from_str(line).ok()?;
    let (text, call) = (string(&row["text"]), string(&row["call"]));
    let entry = match row["type"].as_str()? {
        "request" => Entry::Request(text),
        "reply" => Entry::Reply(text),
        "call" => Entry::Call(Call {
            id: call,
            tool: string(&row["tool"]),
            subject: string(&row["subject"]),
            ..Call::default()
        }),
        "result" => Entry::Returned { call, output: text },
        "tasks" => json::tasks(&row["tasks"], "subject"),
        "title" => Entry::Title { text, by_user: false },
        "error" if row["text"].is_string() => Entry::Failed(text),
        "turn_ended" if row["interrupted"] == true => Entry::Interrupted,
        "turn_ended" => Entry::TurnEnded,
        _ => return None,
    };
    json::row(&row["id"], &row["time"], vec![entry])
}
