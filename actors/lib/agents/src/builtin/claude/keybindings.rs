//! The keys that submit a prompt to Claude Code, given its `keybindings.json`.

use holdfast_os::ProcessId;
use holdfast_wire::key::Key;
use serde_json::Value;

use crate::json::items;
use crate::rules::{SubmitKeys, is_enter, read_settings};
use crate::variables;

const SUBMITTING: &[&str] = &["chat:submit", "chat:queueSubmit"];

pub fn submit_keys(agent: ProcessId) -> SubmitKeys {
    let folder = variables::folder(agent, "CLAUDE_CONFIG_DIR", ".claude");
    let Some(path) = folder.map(|folder| folder.join("keybindings.json")) else {
        return Ok(vec![Key::Enter]);
    };
    keys_given(&read_settings(&path).unwrap_or_default()).ok_or(path)
}

/// Enter, or else Ctrl-X and Enter, which also submit unless they are rebound.
fn keys_given(settings: &Value) -> Option<Vec<Key>> {
    let applies = |block: &&Value| block["context"] == "Chat" || block["context"] == "Global";
    let blocks = items(&settings["bindings"]).iter().filter(applies);
    let bindings: Vec<_> = blocks.filter_map(|all| all["bindings"].as_object()).flatten().collect();
    let still_submits = |is_key: fn(&str) -> bool| {
        let last = bindings.iter().rfind(|(key, _)| is_key(key));
        last.is_none_or(|(_, action)| SUBMITTING.iter().any(|name| **action == *name))
    };
    let is_chord = |keys: &str| {
        let keys = keys.to_lowercase().replace("control+", "ctrl+");
        keys.trim().strip_prefix("ctrl+x").is_some_and(|rest| rest.is_empty() || is_enter(rest))
    };
    if still_submits(is_enter) {
        Some(vec![Key::Enter])
    } else {
        still_submits(is_chord).then(|| vec![Key::Control('x'), Key::Enter])
    }
}
