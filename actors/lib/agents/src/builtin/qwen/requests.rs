//! Qwen Code's requests to use a tool as asks, and the replies to them.

use serde_json::{Value, json};

use crate::json::{first_string, string};
use crate::native::{Form, Given, permission};

/// The link can only allow or refuse, which does not answer these.
const TOOLS_WITH_CHOICES: &[&str] = &["ask_user_question", "exit_plan_mode"];

pub fn form(body: &Value) -> Option<Form> {
    let (tool, input) = (string(&body["tool_name"]), &body["input"]);
    if TOOLS_WITH_CHOICES.contains(&&*tool) {
        return None;
    }
    let subject = first_string(input, &["command", "file_path", "url"]).unwrap_or_default();
    let detail = match &*tool {
        "run_shell_command" => None,
        "write_file" => Some(string(&input["content"])),
        _ => Some(format!("{input:#}")),
    };
    let labels = ["Yes, allow once", "No, suggest changes (esc)"];
    Some(vec![permission(format!("{tool}: {subject}"), detail, labels)].into())
}

pub fn reply(_: &Value, given: &[Given]) -> Value {
    json!(given.last().and_then(Given::place) == Some(0))
}
