//! Whether Enter still submits a prompt, by the agent's own key bindings.

use std::path::{Path, PathBuf};

use holdfast_os::{ProcessId, small_file};
use holdfast_wire::key::Key;
use serde::Deserialize;
use serde_json::Value;

use super::file::Rules;
use crate::{builtin, variables};

/// The keys that submit a prompt, or else the file that leaves no key which is safe to press.
pub type SubmitKeys = Result<Vec<Key>, PathBuf>;

/// Where an agent's settings name the keys that submit a prompt.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SubmitSetting {
    /// The variable that names the folder of its settings, and that folder in the home otherwise.
    variable: String,
    folder: String,
    /// TOML or JSON files in that folder, and JSON pointers into them. The first value found counts.
    files: Vec<String>,
    pointers: Vec<String>,
}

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
fn names_enter(keys: &Value) -> bool {
    match keys {
        Value::String(names) => names.split(',').any(is_enter),
        Value::Array(keys) => keys.iter().any(names_enter),
        Value::Object(key) => key.values().any(names_enter),
        _ => false,
    }
}

impl SubmitSetting {
    /// The file that takes Enter away from submitting.
    fn rebinding_file(&self, agent: ProcessId) -> Option<PathBuf> {
        let folder = variables::folder(agent, &self.variable, &self.folder)?;
        let (path, has_enter) = self.files.iter().find_map(|file| {
            let path = folder.join(file);
            let settings = read_settings(&path)?;
            let keys = self.pointers.iter().find_map(|pointer| settings.pointer(pointer))?;
            Some((path, names_enter(keys)))
        })?;
        (!has_enter).then_some(path)
    }
}

impl Rules {
    /// The keys that submit a prompt to this running agent, or else why there are none.
    ///
    /// A key that the user chose is never pressed. Most agents read their bindings only as they
    /// start, and until then that key may do something else, such as approve every command.
    pub fn submit_keys(&self, agent: ProcessId) -> Result<Vec<Key>, String> {
        let by_code = builtin::find(&self.kind).and_then(|definition| definition.submit_keys);
        let keys = match (&self.submit_setting, by_code) {
            (Some(setting), _) => setting.rebinding_file(agent).map_or(Ok(vec![Key::Enter]), Err),
            (None, Some(find)) => find(agent),
            (None, None) => Ok(vec![Key::Enter]),
        };
        keys.map_err(|file| {
            format!("Enter does not submit a prompt there, as {} rebinds it", file.display())
        })
    }
}
