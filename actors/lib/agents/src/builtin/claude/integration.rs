//! Claude Code: two plugins in a folder of Holdfast's own, and the entries that load them.
//!
//! The settings load them into new sessions, and the list of installed plugins into those that are
//! running. A running plugin stops once its files have gone.

use std::path::Path;

use serde_json::{Value, json};

use crate::integration::{Edit, Reporter, folder, jsonc};
use crate::native::plugin::assembled;

const MARKETPLACE: &str = "holdfast";
/// In the order in which they must load.
const PLUGINS: [&str; 2] = ["holdfast-retry", "holdfast"];
/// The version of `installed_plugins.json` that has a list for each plugin.
const LIST_VERSION: u32 = 2;

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("plugin/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    ".claude-plugin/marketplace.json",
    "holdfast-retry/.claude-plugin/plugin.json",
    "holdfast-retry/state.d.ts",
    "holdfast-retry/hooks/hooks.json",
    "holdfast-retry/hooks/register.js",
    "holdfast/.claude-plugin/plugin.json",
    "holdfast/state.d.ts",
    "holdfast/commands/prompt.md",
    "holdfast/hooks/hooks.json",
    "holdfast/hooks/relay.sh",
    "holdfast/hooks/prompts.js",
    "holdfast/hooks/register.js",
    "holdfast/hooks/relays.js",
    "holdfast/hooks/requests.js",
    "holdfast/hooks/session.js",
    "holdfast/hooks/subagents.js",
    "holdfast/hooks/transcript.js",
];

/// The edits that write the plugins into `root`.
pub fn plugin(root: &Path) -> Vec<Edit> {
    let file = |&(name, source): &(&str, &'static str)| Edit {
        own_folder: Some(root.to_owned()),
        ..Edit::new(
            root.join(name),
            |_, reporter| Ok(assembled(source, &[], reporter)),
            |_| Ok(String::new()),
        )
    };
    FILES.iter().map(file).collect()
}

pub fn edits() -> anyhow::Result<Vec<Edit>> {
    let home = folder("CLAUDE_CONFIG_DIR", ".claude")?;
    let root = home.join("holdfast");
    let mut edits = plugin(&root);
    let with_root = |add: fn(&str, &Path) -> anyhow::Result<String>| {
        let root = root.clone();
        move |text: &str, _: &Reporter| add(text, &root)
    };
    edits.extend([
        Edit::new(home.join("plugins/known_marketplaces.json"), with_root(record), |text| {
            jsonc::unset(text, &[MARKETPLACE])
        }),
        Edit::new(home.join("settings.json"), with_root(enable), disable),
        Edit::new(home.join("plugins/installed_plugins.json"), with_root(install), uninstall),
    ]);
    Ok(edits)
}

fn id(plugin: &str) -> String {
    format!("{plugin}@{MARKETPLACE}")
}

/// Leaves a value that is right where it is.
fn ensure(text: String, keys: &[&str], value: Value) -> anyhow::Result<String> {
    if jsonc::get(&text, keys)?.as_ref() == Some(&value) {
        Ok(text)
    } else {
        jsonc::set(&text, keys, value)
    }
}

fn source(root: &Path) -> anyhow::Result<Value> {
    Ok(json!({"source": "directory", "path": serde_json::to_value(root)?}))
}

/// Claude Code would add this entry at its next start, and then load the plugins a second time.
fn record(text: &str, root: &Path) -> anyhow::Result<String> {
    let source = source(root)?;
    if jsonc::get(text, &[MARKETPLACE, "source"])?.as_ref() == Some(&source) {
        return Ok(text.to_owned());
    }
    let now = format!("{:.3}", jiff::Timestamp::now());
    let entry = json!({"installLocation": source["path"], "source": source, "lastUpdated": now});
    jsonc::set(text, &[MARKETPLACE], entry)
}

fn enable(text: &str, root: &Path) -> anyhow::Result<String> {
    let source = json!({ "source": source(root)? });
    let mut text = ensure(text.to_owned(), &["extraKnownMarketplaces", MARKETPLACE], source)?;
    let is_enabled = |plugin: &&str| {
        jsonc::get(&text, &["enabledPlugins", &id(plugin)]).is_ok_and(|it| it == Some(json!(true)))
    };
    if !PLUGINS.iter().all(is_enabled) {
        for plugin in PLUGINS {
            text = jsonc::set(&text, &["enabledPlugins", &id(plugin)], json!(true))?;
        }
    }
    Ok(text)
}

fn without_plugins(text: &str, table: &str) -> anyhow::Result<String> {
    let unset = |text: String, plugin: &&str| jsonc::unset(&text, &[table, &id(plugin)]);
    PLUGINS.iter().try_rfold(text.to_owned(), unset)
}

fn disable(text: &str) -> anyhow::Result<String> {
    jsonc::unset(
        &without_plugins(text, "enabledPlugins")?,
        &["extraKnownMarketplaces", MARKETPLACE],
    )
}

/// An entry that is there stays, since Claude Code adds to it.
fn install(text: &str, root: &Path) -> anyhow::Result<String> {
    let version = jsonc::get(text, &["version"])?;
    anyhow::ensure!(
        version.is_none_or(|it| it == LIST_VERSION),
        "its version is not {LIST_VERSION}"
    );
    let mut text = ensure(text.to_owned(), &["version"], json!(LIST_VERSION))?;
    for plugin in PLUGINS {
        let (keys, path) = (["plugins", &id(plugin)], serde_json::to_value(root.join(plugin))?);
        if jsonc::list(&text, &keys)?.is_empty() {
            let entry = json!({"scope": "user", "installPath": path, "version": "unknown"});
            text = jsonc::push(&text, &keys, entry)?;
        }
    }
    Ok(text)
}

fn uninstall(text: &str) -> anyhow::Result<String> {
    let rest = without_plugins(text, "plugins")?;
    let is_bare =
        rest != text && jsonc::get(&rest, &[])? == Some(json!({ "version": LIST_VERSION }));
    Ok(if is_bare { String::new() } else { rest })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_gain_both_plugins_in_order_and_come_back_byte_for_byte() {
        let root = Path::new("/home/a b/.claude/holdfast");
        for settings in [
            "",
            "{\"model\": \"opus\"}",
            "{\n\t// mine\n\t\"enabledPlugins\": {\n\t\t\"lint@shop\": true\n\t}\n}\n",
            "{\r\n  \"extraKnownMarketplaces\": { \"shop\": {} },\r\n}\r\n",
        ] {
            let added = enable(settings, root).unwrap();
            assert!(added.find("holdfast-retry@").unwrap() < added.find("\"holdfast@").unwrap());
            assert_eq!(enable(&added, root).unwrap(), added);
            assert_eq!(disable(&added).unwrap(), settings);
        }
    }

    #[test]
    fn other_installed_plugins_stay_and_a_list_of_another_version_is_refused() {
        let root = Path::new("/r");
        for list in ["", r#"{"version": 2, "plugins": {"lint@shop": [{"scope": "user"}]}}"#] {
            let added = install(list, root).unwrap();
            assert_eq!(jsonc::list(&added, &["plugins", "holdfast@holdfast"]).unwrap().len(), 1);
            assert_eq!(install(&added, root).unwrap(), added);
            assert_eq!(uninstall(&added).unwrap(), list);
        }
        assert!(install(r#"{"version": 3}"#, root).is_err());
    }
}
