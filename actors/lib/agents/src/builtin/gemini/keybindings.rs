//! Whether Enter submits a prompt to Gemini CLI, given its `keybindings.json`.

use holdfast_os::ProcessId;
use holdfast_wire::key::Key;
use serde_json::Value;

use crate::json::items;
use crate::rules::{SubmitKeys, is_enter, read_settings};
use crate::variables;

pub fn submit_keys(agent: ProcessId) -> SubmitKeys {
    let home = variables::folder(agent, "GEMINI_CLI_HOME", "");
    match home.map(|home| home.join(".gemini/keybindings.json")) {
        Some(path) if read_settings(&path).is_some_and(|all| !enter_submits(&all)) => Err(path),
        _ => Ok(vec![Key::Enter]),
    }
}

/// An entry adds keys to a command, or with `-` takes them away. A key that both commands have
/// starts a new line.
fn enter_submits(entries: &Value) -> bool {
    let names_enter = |entry: &&Value| {
        items(&entry["keys"]).iter().chain([&entry["key"]]).filter_map(Value::as_str).any(is_enter)
    };
    let (mut submits, mut breaks_line) = (true, false);
    for entry in items(entries).iter().filter(names_enter) {
        match entry["command"].as_str() {
            Some("input.submit") => submits = true,
            Some("-input.submit") => submits = false,
            Some("input.newline") => breaks_line = true,
            Some("-input.newline") => breaks_line = false,
            _ => {}
        }
    }
    submits && !breaks_line
}
