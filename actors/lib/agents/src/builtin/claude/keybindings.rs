//! The keys that submit a prompt to Claude Code and interrupt it, given its `keybindings.json`.

use std::path::PathBuf;

use holdfast_os::ProcessId;
use holdfast_wire::key::Key;
use serde_json::Value;

use crate::json::items;
use crate::rules::{SubmitKeys, is_enter, read_settings};
use crate::variables;

const SUBMITTING: &[&str] = &["chat:submit", "chat:queueSubmit"];
const INTERRUPTING: &[&str] = &["chat:cancel", "app:interrupt"];

fn bindings_file(agent: ProcessId) -> Option<PathBuf> {
    Some(variables::folder(agent, "CLAUDE_CONFIG_DIR", ".claude")?.join("keybindings.json"))
}

pub fn submit_keys(agent: ProcessId) -> SubmitKeys {
    let Some(path) = bindings_file(agent) else { return Ok(vec![Key::Enter]) };
    keys_from_bindings(&read_settings(&path).unwrap_or_default()).ok_or(path)
}

pub fn interrupt_rebinding(agent: ProcessId) -> Option<PathBuf> {
    let path = bindings_file(agent)?;
    let is_escape = |key: &str| matches!(key.trim().to_lowercase().as_str(), "escape" | "esc");
    (!is_default_or_bound_to(&read_settings(&path)?, is_escape, INTERRUPTING)).then_some(path)
}

/// Whether a key is left alone, or else bound to one of these actions.
fn is_default_or_bound_to(settings: &Value, is_key: fn(&str) -> bool, actions: &[&str]) -> bool {
    let applies = |block: &&Value| block["context"] == "Chat" || block["context"] == "Global";
    let blocks = items(&settings["bindings"]).iter().filter(applies);
    let mut bindings = blocks.filter_map(|all| all["bindings"].as_object()).flatten();
    let last = bindings.rfind(|(key, _)| is_key(key));
    last.is_none_or(|(_, action)| actions.iter().any(|name| *action == *name))
}

/// Enter, or else Ctrl-X and Enter, which also submit unless they are rebound.
fn keys_from_bindings(settings: &Value) -> Option<Vec<Key>> {
    let still_submits = |is_key| is_default_or_bound_to(settings, is_key, SUBMITTING);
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
