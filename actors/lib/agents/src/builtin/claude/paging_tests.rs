//! A prompt that is sent in mid-turn is read once, wherever a page of the transcript ends.

use holdfast_protocol::transcript::{Author, Page, Part};
use serde_json::{Value, json};

use super::rows::parse;

/// Claude Code's rows, in the order in which it writes them.
fn lines() -> Vec<String> {
    let user = |content: Value| json!({"type": "user", "message": {"content": content}});
    let request = |text: &str| user(text.into());
    let reply = |text| json!({"type": "assistant", "message": {"content": text}});
    let queued = |text| json!({"type": "queue-operation", "operation": "enqueue", "content": text});
    let joined = |text| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let output = || user(json!([{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]));
    let turns = [
        vec![request("one"), queued("a"), queued("a"), queued("b"), reply("Done.")],
        vec![request("a"), request("a"), request("b"), reply("Read.")],
        // This one joins the turn, and the user then says the same again.
        vec![request("two"), queued("c"), output(), joined("c"), reply("Done."), request("c")],
        // This one comes too late to join it.
        vec![queued("d"), output(), reply("Done."), request("d"), reply("Read.")],
    ];
    turns.concat().iter().map(|row| format!("{row}\n")).collect()
}

const SAID: &str = "one a a b two c c d";

fn said(pages: &[Page]) -> String {
    let messages = pages.iter().flat_map(|page| &page.messages);
    let own = messages.filter(|one| one.role == Author::User).map(|one| one.text.as_str());
    own.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_prompt_in_mid_turn_is_read_once_forwards_and_backwards() {
    let (lines, folder) = (lines(), tempfile::tempdir().unwrap());
    let path = folder.path().join("chat.jsonl");
    let read = |written: usize, part| {
        std::fs::write(&path, lines[..written].concat()).unwrap();
        holdfast_transcript::read_page(&path, parse, part).unwrap()
    };
    for first in 0..=lines.len() {
        for second in first..=lines.len() {
            let mut pages = vec![read(first, Part::Turns { count: 10, before: None })];
            for written in [second, lines.len()] {
                pages.push(read(written, Part::After { offset: pages[pages.len() - 1].end }));
            }
            assert_eq!(said(&pages), SAID, "with pages that end at lines {first} and {second}");
        }
    }
    for count in 1..=4 {
        let mut pages = vec![read(lines.len(), Part::Turns { count, before: None })];
        while pages[0].more {
            pages.insert(0, read(lines.len(), Part::Turns { count, before: Some(pages[0].start) }));
        }
        assert_eq!(said(&pages), SAID, "with pages of {count} turns");
    }
}
