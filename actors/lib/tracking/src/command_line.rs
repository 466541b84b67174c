//! Taking the secrets out of an agent's command line before it is stored.
//!
//! Settings that are given as JSON or as `KEY=VALUE` may also forbid things, so only their secrets
//! go. An MCP server that has any goes whole, since a part of it might be what keeps it read-only.

use serde_json::Value;

use crate::secrets::{is_name_of_secret, mask};

/// How further names end whose values count as secrets here. Prose has these words too often for
/// them to be masked, but a flag that is left out by mistake costs little.
const SUSPECT_ENDINGS: &[&str] = &[
    "key",
    "keys",
    "pass",
    "credential",
    "authorization",
    "cookie",
    "header",
    "headers",
    "queryparams",
];
/// The keys under which settings hold variables.
const VARIABLE_TABLES: &[&str] = &["env", "environment", "set"];
/// How the names of variables end that choose where a conversation is sent. Without them it would
/// go somewhere else.
const ROUTE_ENDINGS: &[&str] = &["baseurl", "model", "region", "profile", "projectid"];
/// Parts of the names of flags and keys whose values forbid things, and must not be changed.
const FORBIDDING: &[&str] = &["deny", "disable", "disallow", "exclude"];

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let name = letters(name);
    endings.iter().any(|ending| name.ends_with(ending))
}

/// A key such as `env_key` names the variable that holds a secret.
fn names_secret(name: &str) -> bool {
    (is_name_of_secret(name) || ends_in(name, SUSPECT_ENDINGS)) && !letters(name).starts_with("env")
}

fn forbids(name: &str) -> bool {
    name == "ask" || FORBIDDING.iter().any(|part| letters(name).contains(part))
}

fn cleaned_text(text: &str) -> String {
    let is_one_word = !text.contains(char::is_whitespace);
    match text.split_once('?') {
        _ if is_one_word && text.starts_with('/') => text.to_owned(),
        Some((address, _)) if is_one_word && address.contains("://") => mask(address),
        _ => mask(text),
    }
}

/// Whether a server's settings hold nothing that could be a secret.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            // Some servers have their key as a part of their address.
            let min_length = if text.contains("://") { 6 } else { 16 };
            let looks_random = |part: &str| {
                part.len() >= min_length && part.contains(|c: char| c.is_ascii_digit())
            };
            let name = text.split('=').next().unwrap_or_default();
            let has_random_part = text.split(|c: char| !c.is_alphanumeric()).any(looks_random);
            cleaned_text(text) == *text && !names_secret(name) && !has_random_part
        }
        Value::Array(items) => items.iter().all(is_plain),
        Value::Object(fields) => fields.iter().all(|(key, value)| {
            let is_empty = value.as_object().is_some_and(serde_json::Map::is_empty);
            is_empty
                || forbids(key)
                || !names_secret(key) && !VARIABLE_TABLES.contains(&&**key) && is_plain(value)
        }),
        _ => true,
    }
}

fn is_harmless_variable(name: &str, value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    ["", "0", "1", "true", "false"].contains(&&*text) || ends_in(name, ROUTE_ENDINGS)
}

/// The value of the flag or key `name`, without its secrets. `None` if it is one.
fn cleaned_value(name: &str, value: Value) -> Option<Value> {
    Some(match value {
        Value::Bool(_) | Value::Null => value,
        _ if forbids(name) => value,
        // A sandbox's `credentials` say what to protect.
        _ if names_secret(name) && !(name == "credentials" && value.is_object()) => return None,
        // A helper that prints a key may have it in its own command.
        Value::String(text) if letters(name).contains("key") && text.starts_with("echo ") => {
            return None;
        }
        Value::String(text) => cleaned_text(&text).into(),
        Value::Array(items) => items.into_iter().filter_map(|it| cleaned_value("", it)).collect(),
        Value::Object(mut fields) => {
            if VARIABLE_TABLES.contains(&name) {
                fields.retain(|name, value| is_harmless_variable(name, value));
            } else if letters(name) == "mcpservers" {
                fields.retain(|_, server| is_plain(server));
                return Some(fields.into());
            }
            let clean =
                |(key, value): (String, _)| Some((key.clone(), cleaned_value(&key, value)?));
            Value::Object(fields.into_iter().filter_map(clean).collect())
        }
        Value::Number(_) => value,
    })
}

/// A setting such as `model_providers.work.http_headers={...}`, whose value is TOML or plain text.
fn cleaned_setting(setting: &str) -> Option<String> {
    let Some((path, text)) = setting.split_once('=') else { return Some(cleaned_text(setting)) };
    let parsed = toml::from_str::<Value>(&format!("value = {text}"));
    let value = parsed.map_or_else(|_| text.into(), |mut table| table["value"].take());
    let keys = || path.trim().split('.').map(|key| key.trim_matches(['"', '\'']));
    let whole = keys().rev().fold(value.clone(), |inner, key| serde_json::json!({ key: inner }));
    let cleaned =
        keys().try_fold(cleaned_value("", whole)?, |mut it, key| Some(it.get_mut(key)?.take()))?;
    if cleaned == value {
        return Some(setting.to_owned());
    }
    Some(format!("{path}={}", toml::Value::try_from(cleaned).ok()?))
}

/// One value of `flag`, without its secrets. `None` if nothing of it can stay.
fn cleaned_argument(flag: &str, text: &str) -> Option<String> {
    match serde_json::from_str::<Value>(text) {
        _ if forbids(flag) => Some(text.to_owned()),
        _ if names_secret(flag) => None,
        Ok(value) if value.is_object() => {
            let cleaned = cleaned_value("", value.clone())?;
            Some(if cleaned == value { text.to_owned() } else { cleaned.to_string() })
        }
        _ if ["-c", "--config"].contains(&flag) => cleaned_setting(text),
        _ if ends_in(flag, &["env"]) && text.contains('=') => None,
        _ => Some(cleaned_text(text)),
    }
}

/// `command` without its secrets, and without the flags that held nothing else.
pub fn without_secrets(command: &[String]) -> Vec<String> {
    let (mut kept, mut flag) = (Vec::<String>::new(), "");
    for word in command {
        match word.split_once('=') {
            Some((name, value)) if word.starts_with('-') => {
                kept.extend(cleaned_argument(name, value).map(|value| format!("{name}={value}")));
                flag = "";
            }
            _ if word.starts_with('-') && !word.contains(char::is_whitespace) => {
                kept.push(word.clone());
                flag = word;
            }
            _ => {
                match cleaned_argument(flag, word) {
                    Some(value) => kept.push(value),
                    None => drop(kept.pop_if(|last| last == flag)),
                }
                // Only a list of forbidden things needs its flag for the values after the first.
                flag = if forbids(flag) { flag } else { "" };
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(words: &[&str]) -> String {
        without_secrets(&words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>()).join(" ")
    }

    #[test]
    fn secrets_go_and_what_forbids_or_routes_stays() {
        for (words, expected) in [
            (&["--openai-api-key", "hunter2", "-m", "x"][..], "-m x"),
            (&["--api-key=hunter2", "resume", "ID"], "resume ID"),
            (&["--ssh-passphrase", "hunter2", "--db-pwd=hunter2"], ""),
            (
                &[
                    "--settings",
                    r#"{"env": {"A_BASE_URL": "http://w", "KEY": "hunter2", "OTHER": "hunter2"}}"#,
                ],
                r#"--settings {"env":{"A_BASE_URL":"http://w"}}"#,
            ),
            (
                &[
                    r#"--settings={"apiKeyHelper":"echo hunter2","permissions":{"deny":["Bash(TOKEN=abcdefg:*)"]}}"#,
                ],
                r#"--settings={"permissions":{"deny":["Bash(TOKEN=abcdefg:*)"]}}"#,
            ),
            (
                &[
                    "--mcp-config",
                    r#"{"mcpServers":{"a":{"command":"a"},"b":{"headers":{"X":"hunter2"}}}}"#,
                    r#"{"mcpServers":{"c":{"args":["--token","hunter2"]},"d":{"url":"http://d/?k=hunter2"},"e":{"url":"http://e/mcp/hunter2"}}}"#,
                ],
                r#"--mcp-config {"mcpServers":{"a":{"command":"a"}}} {"mcpServers":{}}"#,
            ),
            (&["-c", "model_providers.w.experimental_bearer_token=hunter2", "resume"], "resume"),
            (
                &["-c", r#"mcp_servers.a.env={K="hunter2"}"#, "-c", "mcp_servers.a.env.K=hunter2"],
                "",
            ),
            (
                &["-c", r#"shell_environment_policy={inherit="none",set={K="hunter2"}}"#],
                r#"-c shell_environment_policy={ inherit = "none", set = {} }"#,
            ),
            (&["--plugin-url", "https://x/p.zip?sig=hunter2"], "--plugin-url https://x/p.zip"),
        ] {
            assert_eq!(cleaned(words), expected);
        }
        assert!(!cleaned(&["--proxy", "http://me:hunter2@proxy"]).contains("hunter2"));
    }

    #[test]
    fn a_command_without_secrets_is_unchanged() {
        let words = [
            "/opt/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb/agent",
            "--settings",
            r#"{ "model": "big" }"#,
            "-c",
            r#"model_providers.w.env_key="WORK_KEY""#,
            "-c",
            r#"tui.terminal_title=["activity","thread-id"]"#,
            "--secret-env-vars=A,B",
            "--append-system-prompt",
            "Why? Because a=b",
            "--resume",
            "35626273-ddf1-4815-a1f3-72461683553c",
        ];
        assert_eq!(cleaned(&words), words.join(" "));
    }
}
