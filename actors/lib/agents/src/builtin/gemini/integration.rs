//! Gemini CLI: hooks in `settings.json` that run `holdfast report`.

use serde_json::{Value, json};

use crate::integration::jsonc::Step::{Index, Key};
use crate::integration::{Edit, Reporter, folder, jsonc, templates};

/// The first fires at launch and on `/clear`; the second catches a conversation resumed later.
const EVENTS: [&str; 2] = ["SessionStart", "BeforeAgent"];
const NAME: &str = "holdfast";
const ARGUMENTS: &str = "report --agent gemini --hook";
/// Gemini waits for a hook, by default for a minute. This one only writes a small file.
const TIMEOUT_MS: u32 = 5_000;

pub fn edits() -> anyhow::Result<Vec<Edit>> {
    let path = folder("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json");
    Ok(vec![Edit::new(path, add, remove)])
}

fn add(text: &str, reporter: &Reporter) -> anyhow::Result<String> {
    let command = command(reporter);
    let hook = json!({"name": NAME, "type": "command", "command": command, "timeout": TIMEOUT_MS});
    let mut text = text.to_owned();
    for event in EVENTS {
        if !matches!(&ours(&text, event)?[..], [only] if only.hook["command"] == command) {
            let group = json!({"hooks": [hook]});
            text = jsonc::push(&without_ours(text, event)?, &["hooks", event], group)?;
        }
    }
    Ok(text)
}

fn remove(text: &str) -> anyhow::Result<String> {
    EVENTS.into_iter().try_rfold(text.to_owned(), without_ours)
}

/// Gemini shows a hook's output and its failure, so a deleted program must cause neither.
fn command(reporter: &Reporter) -> String {
    format!("{} {ARGUMENTS} >/dev/null 2>&1 || true", templates::program(reporter, quote))
}

/// One word for the shell. Gemini expands `$NAME` first, even in quotes, so no name follows a `$`.
fn quote(word: &str) -> String {
    holdfast_os::shell::quoted(word).replace('$', "$''")
}

struct Found {
    group: usize,
    /// Its place in the group, unless it is alone there.
    place: Option<usize>,
    hook: Value,
}

fn ours(text: &str, event: &str) -> anyhow::Result<Vec<Found>> {
    let mut found = Vec::new();
    for (group, value) in jsonc::list(text, &["hooks", event])?.iter().enumerate() {
        let hooks = value["hooks"].as_array().map_or(&[][..], Vec::as_slice);
        for (place, hook) in hooks.iter().enumerate() {
            let reports = hook["command"].as_str().is_some_and(|line| line.contains(ARGUMENTS));
            if hook["name"] == NAME && reports {
                let place = (hooks.len() > 1).then_some(place);
                found.push(Found { group, place, hook: hook.clone() });
            }
        }
    }
    Ok(found)
}

fn without_ours(mut text: String, event: &str) -> anyhow::Result<String> {
    while let Some(Found { group, place, .. }) = ours(&text, event)?.pop() {
        let mut path = vec![Key("hooks"), Key(event), Index(group)];
        path.extend(place.into_iter().flat_map(|place| [Key("hooks"), Index(place)]));
        text = jsonc::remove(&text, &path)?;
    }
    Ok(text)
}
