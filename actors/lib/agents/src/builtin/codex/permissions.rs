//! The permissions of a fork. `codex fork` takes those of the settings, even if the user has made
//! the original read-only, so it is given flags for what the original's rollout last recorded.

use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

use super::settings::home_for;
use crate::environment::Environment;
use crate::json::items;
use crate::rules::read_settings;

pub fn for_fork(rollout: Option<&Path>, environment: &Environment) -> Vec<String> {
    let settings = home_for(environment).and_then(|home| read_settings(&home.join("config.toml")));
    let recorded = rollout.and_then(last_recorded);
    flags(&recorded.unwrap_or_default(), &settings.unwrap_or_default())
}

/// Each turn records them, and so does each change between turns.
fn last_recorded(rollout: &Path) -> Option<Value> {
    let lines = BufReader::new(holdfast_os::small_file::open(rollout).ok()?).lines();
    let read = |line: String| {
        let mut row: Value = line.contains("\"approval_policy\"").then(|| line.parse().ok())??;
        match (row["type"].as_str(), row["payload"]["type"].as_str()) {
            (Some("turn_context"), _) => Some(row["payload"].take()),
            (_, Some("thread_settings_applied")) => Some(row["payload"]["thread_settings"].take()),
            _ => None,
        }
    };
    lines.map_while(Result::ok).filter_map(read).last()
}

/// `-c` keeps Codex from its daemon, so it is used only for what has no flag of its own.
fn flags(recorded: &Value, settings: &Value) -> Vec<String> {
    let (profile, name) =
        (&recorded["permission_profile"], &recorded["active_permission_profile"]["id"]);
    let may_write =
        items(&profile["file_system"]["entries"]).iter().any(|it| it["access"] == "write");
    let mut flags = match name.as_str() {
        // The names of Codex's own profiles start with a colon.
        Some(own) if !own.starts_with(':') => {
            vec!["-c".into(), format!("default_permissions={name}")]
        }
        _ if profile["type"] == "disabled" => vec!["-s".into(), "danger-full-access".into()],
        _ if may_write => vec!["-s".into(), "workspace-write".into()],
        _ => vec!["-s".to_owned(), "read-only".to_owned()],
    };
    let policy = &recorded["approval_policy"];
    if policy == "never" {
        flags.extend(["-a", "never"].map(str::to_owned));
    } else if policy == "on-request" || policy.is_null() || settings["approval_policy"] == "never" {
        flags.extend(["-a", "on-request"].map(str::to_owned));
    }
    let by_default = settings["approvals_reviewer"].as_str().unwrap_or("user");
    if by_default != "user" && recorded["approvals_reviewer"].as_str().is_none_or(|it| it == "user")
    {
        flags.extend(["-c", "approvals_reviewer=\"user\""].map(str::to_owned));
    }
    flags
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fork_gets_what_was_recorded_and_with_no_record_the_least() {
        let with =
            |access| json!({"file_system": {"entries": [{"access": "read"}, {"access": access}]}});
        let automatic = json!({"approvals_reviewer": "auto_review"});
        for (recorded, settings, expected) in [
            (json!(null), json!(null), "-s read-only -a on-request"),
            (
                json!({"permission_profile": with("write"), "approval_policy": "never"}),
                json!(null),
                "-s workspace-write -a never",
            ),
            (
                json!({"permission_profile": with("read"), "approvals_reviewer": "user"}),
                automatic,
                "-s read-only -a on-request -c approvals_reviewer=\"user\"",
            ),
            (
                json!({"permission_profile": with("write"), "active_permission_profile": {"id": "own"}}),
                json!(null),
                "-c default_permissions=\"own\" -a on-request",
            ),
        ] {
            assert_eq!(flags(&recorded, &settings).join(" "), expected);
        }
    }
}
