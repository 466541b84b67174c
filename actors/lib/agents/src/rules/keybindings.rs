//! Reading the files in which agents keep their key bindings.

use std::path::{Path, PathBuf};

use holdfast_os::small_file;
use holdfast_wire::key::Key;
use serde_json::Value;

/// The keys that submit a prompt, or else the file that leaves no key which is safe to press.
pub type SubmitKeys = Result<Vec<Key>, PathBuf>;

/// A file of settings in TOML, or in JSON with comments. An agent ignores one that it cannot read.
pub fn read_settings(path: &Path) -> Option<Value> {
    let text = small_file::read(path).ok()?;
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(&text).ok();
    }
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
    parsed.ok()?.value.map(Value::from)
}

pub fn is_enter(key: &str) -> bool {
    ["enter", "return"].iter().any(|name| key.trim().eq_ignore_ascii_case(name))
}

/// Whether Enter is among some keys, given as a list or with commas between.
pub fn names_enter(keys: &Value) -> bool {
    match keys {
        Value::String(names) => names.split(',').any(is_enter),
        Value::Array(keys) => keys.iter().any(names_enter),
        Value::Object(key) => key.values().any(names_enter),
        _ => false,
    }
}
