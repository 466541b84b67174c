//! Reading one line of Claude Code's transcript.

use holdfast_protocol::session::JobKind;
use holdfast_transcript::{Call, Entry, Question, Row};
use serde::Deserialize;
use serde_json::Value;

use crate::builtin::claude::detail;
use crate::json::{self, first_string, items, string, strings, text_of};
use crate::prompt::may_be_command;

/// Blocks that the program or an editor adds to what the user typed.
const INJECTED_TAGS: &[&str] =
    &["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"];
/// How the text of a row starts when it is a local command or its output.
const NOT_PROMPTS: &[&str] = &["<local-command", "<bash-", "<teammate-message"];
/// The command that carries a prompt from Holdfast. The plugin rewrites its row, where it is allowed to.
const PLUGIN_COMMAND: &str = "/holdfast:prompt";
/// How an error starts when an allowance or the account's credit is spent.
const LIMITS: &[&str] = &[
    "You've hit your",
    "You've reached your",
    "You're out of",
    "Your org is out of usage",
    "Credit balance is too low",
];
/// The inputs that say what a tool acts on, most telling first.
const SUBJECT_KEYS: &[&str] = &[
    "command",
    "file_path",
    "notebook_path",
    "url",
    "pattern",
    "query",
    "plan",
    "skill",
    "path",
    "subject",
    "name",
];

/// The fields that matter, loosely typed so that a change to one does not spoil the others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    uuid: Value,
    subtype: Value,
    timestamp: Value,
    message: Value,
    attachment: Value,
    origin: Value,
    row_source: Value,
    is_meta: Value,
    quota_limits: Value,
    pr_url: Value,
    is_compact_summary: Value,
    is_sidechain: Value,
    is_api_error_message: Value,
    made_by: Value,
    tool_use_result: Value,
    tool_use_id: Value,
    operation: Value,
    content: Value,
    ai_title: Value,
    custom_title: Value,
    pending_background_agent_count: Value,
}

/// A row of a conversation's own transcript.
pub fn parse(text: &str) -> Option<Row> {
    serde_json::from_str::<Line>(text).ok().filter(|line| line.is_sidechain != true)?.into_row()
}

/// A row of a subagent's.
pub fn parse_subagent(text: &str) -> Option<Row> {
    serde_json::from_str::<Line>(text).ok()?.into_row()
}

impl Line {
    fn into_row(self) -> Option<Row> {
        let title = |text: &Value, by_user| vec![Entry::Title { text: string(text), by_user }];
        let entries = match self.r#type.as_str() {
            "user" => self.user(),
            "assistant" => self.assistant(),
            "system" if self.subtype == "turn_duration" => {
                let agents = self.pending_background_agent_count.as_u64().unwrap_or(0);
                vec![Entry::TurnEnded, Entry::AgentsRunning(agents as usize)]
            }
            "queue-operation" if self.operation == "enqueue" => {
                queued(&text_of(&self.content), Entry::Interjection)
            }
            "attachment" if self.attachment["type"] == "queued_command" => {
                // This prompt became the request when it was queued, and a later prompt may have replaced it since.
                queued(&text_of(&self.attachment["prompt"]), Entry::Joined)
            }
            "attachment" if let Some(path) = self.attachment["planFilePath"].as_str() => {
                vec![Entry::PlanFile(path.to_owned())]
            }
            "call-started" => vec![Entry::Approved { call: string(&self.tool_use_id) }],
            "pr-link" => {
                vec![Entry::LinkedPr(holdfast_protocol::text::line(self.pr_url.as_str()?, 300))]
            }
            "ai-title" => title(&self.ai_title, false),
            "custom-title" => title(&self.custom_title, true),
            _ => return None,
        };
        json::row(&self.uuid, &self.timestamp, entries)
    }

    fn user(&self) -> Vec<Entry> {
        let content = &self.message["content"];
        let results = items(content).iter().filter(|block| block["type"] == "tool_result");
        let results: Vec<_> =
            results.flat_map(|block| result(block, &self.tool_use_result)).collect();
        let text = text_of(content);
        // Holdfast's plugin passes on the user's own prompts.
        let is_passed_on = self.origin["kind"] == "plugin" && self.origin["name"] == "holdfast";
        let origin = self.origin["kind"].as_str().filter(|_| !is_passed_on);
        if !results.is_empty() {
            results
        } else if text.starts_with("[Request interrupted by user") {
            vec![Entry::Interrupted]
        } else if origin.is_some_and(|kind| kind != "human")
            || text.starts_with("<task-notification>")
        {
            ended_jobs(&text).into_iter().chain([Entry::Woken]).collect()
        } else if self.is_meta == true
            || self.is_compact_summary == true
            || matches!(self.row_source.as_str(), Some("local" | "harness"))
        {
            Vec::new()
        } else {
            let image = items(content).iter().any(|block| block["type"] == "image");
            let typed = as_typed(&text).or_else(|| image.then(|| "[Image]".to_owned()));
            typed.map(Entry::Request).into_iter().collect()
        }
    }

    fn assistant(&self) -> Vec<Entry> {
        let content = &self.message["content"];
        if self.is_api_error_message == true {
            let text = text_of(content);
            let is_limit = self.quota_limits["status"] == "rejected"
                || LIMITS.iter().any(|start| text.starts_with(start));
            let resets_at = self.quota_limits["resetsAt"].as_i64();
            let resets_at = resets_at.and_then(|second| jiff::Timestamp::from_second(second).ok());
            let mut entries = vec![Entry::Failed(text)];
            entries.extend(is_limit.then_some(Entry::Limited(resets_at)));
            return entries;
        }
        // Filler that a resume writes to close a turn which was cut off long ago.
        if self.made_by == "other" || self.message["model"] == "<synthetic>" {
            return Vec::new();
        }
        let reply = Some(text_of(content)).filter(|text| !text.trim().is_empty());
        let calls = items(content).iter().filter(|block| block["type"] == "tool_use").map(call);
        let has_ended = reply.is_some() && self.message["stop_reason"] == "end_turn";
        let end = has_ended.then_some(Entry::TurnEnded);
        reply.map(Entry::Reply).into_iter().chain(calls).chain(end).collect()
    }
}

/// What a call acts on.
pub(super) fn subject(tool: &str, input: &Value) -> String {
    first_string(input, SUBJECT_KEYS)
        .or_else(|| input["questions"][0]["question"].as_str().map(str::to_owned))
        .or_else(|| tool.starts_with("mcp__").then(|| input.to_string()))
        .unwrap_or_default()
}

fn call(block: &Value) -> Entry {
    let input = &block["input"];
    let question = |question: &Value| Question {
        text: string(&question["question"]),
        multiple: question["multiSelect"] == true,
        descriptions: strings(&question["options"], "description"),
        options: strings(&question["options"], "label"),
    };
    let questions: Vec<_> = items(&input["questions"]).iter().map(question).collect();
    let tool = string(&block["name"]);
    let subject = subject(&tool, input);
    let description = string(&input["description"]);
    let detail = detail::of(&tool, input, &subject);
    Entry::Call(Call { id: string(&block["id"]), tool, subject, description, detail, questions })
}

fn result(block: &Value, detail: &Value) -> Vec<Entry> {
    let call = string(&block["tool_use_id"]);
    let launched = |key: &str, kind| {
        Some(Entry::Launched { call: call.clone(), job: detail[key].as_str()?.to_owned(), kind })
    };
    let effect = if detail["status"] == "async_launched" {
        launched("agentId", JobKind::Agent).or_else(|| launched("taskId", JobKind::Workflow))
    } else if detail["timeoutMs"].is_number() && detail["taskId"].is_string() {
        launched("taskId", JobKind::Shell)
    } else if detail["task_type"].is_string() {
        Some(Entry::JobEnded { job: string(&detail["task_id"]) })
    } else if let Some(answers) = detail["answers"].as_object() {
        let lines = answers.iter().map(|(asked, answer)| format!("{asked} {}", string(answer)));
        Some(Entry::Answer(lines.collect::<Vec<_>>().join("\n")))
    } else if detail["plan"].is_string() {
        Some(Entry::Answer("I approve the plan.".into()))
    } else if detail["newTodos"].is_array() {
        Some(json::tasks(&detail["newTodos"], "content"))
    } else {
        launched("backgroundTaskId", JobKind::Shell)
    };
    let output = text_of(&block["content"]);
    effect.into_iter().chain([Entry::Returned { call, output }]).collect()
}

/// Something that arrived during a turn. `as_entry` takes the user's own words.
fn queued(text: &str, as_entry: fn(String) -> Entry) -> Vec<Entry> {
    if text.starts_with("<task-notification>") {
        return ended_jobs(text);
    }
    // A command, or a message from a program, is not the user's request.
    let is_tagged = text.starts_with('<') && !text.starts_with("<pasted_content");
    let typed = as_typed(text).filter(|_| !may_be_command(text) && !is_tagged);
    Vec::from_iter(typed.map(as_entry))
}

/// A notification with no status is a monitor's event, and its job goes on.
fn ended_jobs(text: &str) -> Vec<Entry> {
    let ended = |notice: &str| {
        inside(notice, "status").filter(|status| *status != "running")?;
        Some(Entry::JobEnded { job: inside(notice, "task-id")?.to_owned() })
    };
    text.split("<task-notification>").skip(1).filter_map(ended).collect()
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim())
}

/// `text` without each span from `open` to the next `close`.
fn without(text: &str, open: &str, close: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, tail)) = rest.split_once(open)
        && let Some((_, after)) = tail.split_once(close)
    {
        kept += before;
        rest = after;
    }
    kept + rest
}

/// What the user typed, if any of `text` is that.
fn as_typed(text: &str) -> Option<String> {
    let strip =
        |text: String, tag: &&str| without(&text, &format!("<{tag}>"), &format!("</{tag}>"));
    let text = INJECTED_TAGS.iter().fold(text.to_owned(), strip);
    let text = without(&without(&text, "<pasted_content", ">"), "</pasted_content", ">");
    let text = text.trim();
    if text.starts_with("<command-") {
        let arguments = inside(text, "command-args").unwrap_or_default();
        let command = Some(inside(text, "command-name")?).filter(|it| *it != PLUGIN_COMMAND);
        return Some(format!("{} {arguments}", command.unwrap_or_default()).trim().to_owned());
    }
    (!text.is_empty() && !NOT_PROMPTS.iter().any(|start| text.starts_with(start)))
        .then(|| text.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(row: Value) -> Option<String> {
        holdfast_transcript::Digest::of(parse(&row.to_string())).request
    }

    fn typed(content: Value) -> Option<String> {
        request(
            json!({"type": "user", "origin": {"kind": "human"}, "message": {"content": content}}),
        )
    }

    #[test]
    fn a_request_is_what_was_typed_without_what_was_added() {
        let blocks = json!([
            {"type": "text", "text": "<ide_opened_file>a.rs</ide_opened_file>"},
            {"type": "image", "source": {}},
            {"type": "text", "text": "Fix <b> <system-reminder>be brief</system-reminder>"},
        ]);
        assert_eq!(typed(blocks).unwrap(), "Fix <b>");
        assert_eq!(
            typed(json!("<pasted_content id=\"1\">\na\nb\n</pasted_content>")).unwrap(),
            "a\nb"
        );
        let skill = "<command-message>review</command-message><command-name>/review</command-name>\
                     <command-args>12</command-args>";
        assert_eq!(typed(json!(skill)).unwrap(), "/review 12");
        assert_eq!(typed(json!("<bash-stdout>ok</bash-stdout>")), None);
    }

    #[test]
    fn rows_that_the_user_did_not_type_are_no_request() {
        for (key, value) in [
            ("isMeta", json!(true)),
            ("isCompactSummary", json!(true)),
            ("isSidechain", json!(true)),
            ("rowSource", json!("local")),
            ("origin", json!({"kind": "task-notification"})),
        ] {
            assert_eq!(
                request(json!({"type": "user", key: value, "message": {"content": "x"}})),
                None
            );
        }
    }

    #[test]
    fn a_message_sent_mid_turn_is_a_request_and_a_queued_command_is_not() {
        let enqueue = |text| {
            request(json!({"type": "queue-operation", "operation": "enqueue", "content": text}))
        };
        assert_eq!(enqueue("/etc/hosts is wrong").unwrap(), "/etc/hosts is wrong");
        assert_eq!(enqueue("/compact"), None);
    }
}
