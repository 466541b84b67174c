//! What Codex's own settings say about its variables.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::environment::Environment;
use crate::rules::read_settings;

/// The folder of a Codex that has these variables.
pub fn home_for(environment: &Environment) -> Option<PathBuf> {
    let folder = |name: &str| environment.get(name).filter(|it| !it.is_empty()).map(Path::new);
    folder("CODEX_HOME").map(Path::to_owned).or_else(|| Some(folder("HOME")?.join(".codex")))
}

/// The variables from which its model providers take a key or a header.
pub fn key_variables(environment: &Environment) -> Vec<String> {
    let settings = home_for(environment).and_then(|home| read_settings(&home.join("config.toml")));
    named_in(&settings.unwrap_or_default())
}

fn named_in(settings: &Value) -> Vec<String> {
    fn values(table: &Value) -> impl Iterator<Item = &Value> {
        table.as_object().into_iter().flat_map(|table| table.values())
    }
    // A shell can neither set nor unset any other name.
    let is_name = |name: &&str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let named = values(&settings["model_providers"])
        .flat_map(|provider| values(&provider["env_http_headers"]).chain([&provider["env_key"]]));
    let names: BTreeSet<_> = named.filter_map(Value::as_str).filter(is_name).collect();
    names.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_provider_s_key_and_headers_are_named_once_and_only_if_a_shell_can_set_them() {
        let settings = json!({"model_providers": {
            "work": {"env_key": "WORK_SECRET", "env_http_headers": {"X-Team": "TEAM"}},
            "spare": {"env_key": "WORK_SECRET"},
            "local": {"base_url": "http://localhost"},
            "pasted": {"env_key": "sk-the-key-itself"},
            "empty": {"env_key": ""},
        }});
        assert_eq!(named_in(&settings), ["TEAM", "WORK_SECRET"]);
        assert_eq!(named_in(&Value::Null), [] as [String; 0]);
    }
}
