//! opencode: a plugin for its terminal interface, and the entry that loads it.
//!
//! It is not put in `plugins/`. With any file there, opencode waits for an npm install before it
//! starts, and such a plugin cannot tell which session is on the screen.

use serde_json::{Value, json};

use crate::integration::jsonc::Step::{Index, Key};
use crate::integration::{Edit, Reporter, folder, jsonc, templates, variable};
use crate::native::plugin::assembled;

const PLUGIN_FILE: &str = "holdfast.js";
/// opencode reads this as well as `tui.json`, and would not move an older config's theme and keys
/// into a `tui.json` that already exists.
const CONFIG_FILE: &str = "tui.jsonc";
const PLUGIN: &str = include_str!("plugin/holdfast.js");
const PARTS: &[(&str, &str)] = &[
    ("box.js", include_str!("plugin/box.js")),
    ("orders.js", include_str!("plugin/orders.js")),
    ("screen.js", include_str!("plugin/screen.js")),
    ("transcript.js", include_str!("plugin/transcript.js")),
];
/// How every version of the plugin starts.
const SIGNATURE: &str = "// Holdfast's plugin for opencode";
const LIST: &str = "plugin";

pub fn edits() -> anyhow::Result<Vec<Edit>> {
    edits_of("OPENCODE_CONFIG_DIR", "opencode")
}

/// The same for a fork, given the variable that names its folder and that folder's usual name.
pub fn edits_of(name: &str, usual: &str) -> anyhow::Result<Vec<Edit>> {
    let folder = match variable(name)? {
        Some(folder) => folder,
        None => folder("XDG_CONFIG_HOME", ".config")?.join(usual),
    };
    // In this order, so that the config never names a file that is not there.
    Ok(vec![
        Edit::new(
            folder.join(PLUGIN_FILE),
            |text, reporter| {
                templates::write_own(text, SIGNATURE, assembled(PLUGIN, PARTS, reporter))
            },
            |text| Ok(templates::remove_own(text, SIGNATURE)),
        ),
        Edit::new(folder.join(CONFIG_FILE), add_entry, remove_entry),
    ])
}

fn add_entry(text: &str, reporter: &Reporter) -> anyhow::Result<String> {
    let mut options = json!({"program": reporter.program, "state": reporter.state});
    if let Some(home) = &reporter.home {
        options["home"] = json!(home);
    }
    let entry = json!([format!("./{PLUGIN_FILE}"), options]);
    if jsonc::list(text, &[LIST])?.iter().filter(|entry| is_ours(entry)).eq([&entry]) {
        return Ok(text.to_owned());
    }
    jsonc::push(&remove_entry(text)?, &[LIST], entry)
}

fn remove_entry(text: &str) -> anyhow::Result<String> {
    let mut text = text.to_owned();
    while let Some(index) = jsonc::list(&text, &[LIST])?.iter().position(is_ours) {
        text = jsonc::remove(&text, &[Key(LIST), Index(index)])?;
    }
    Ok(text)
}

fn is_ours(entry: &Value) -> bool {
    entry[0] == format!("./{PLUGIN_FILE}") && entry[1]["program"].is_string()
}
