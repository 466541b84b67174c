//! Telling from an environment whether direnv has given it variables.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::Value;

use crate::variables::Variables;

/// A dash and the folder of the `.envrc`. direnv also sets it for a file that it refuses to run.
const FOLDER: &str = "DIRENV_DIR";
/// What direnv changed: JSON, compressed with zlib and in base64, with the new values under `n`.
const CHANGES: &str = "DIRENV_DIFF";
/// The folder for which Holdfast ran direnv. That changes nothing if the variables were set already.
const RAN_FOR: &str = "HOLDFAST_DIRENV";
pub(crate) const VARIABLES: [&str; 3] = [FOLDER, CHANGES, RAN_FOR];
const MAX_CHANGES_BYTES: usize = 4 << 20;

/// The folder whose `.envrc` has given this environment variables.
pub fn loaded_folder(environment: &BTreeMap<String, String>) -> Option<&str> {
    let folder = environment.get(FOLDER)?.strip_prefix('-')?;
    let gave_none = environment.get(CHANGES).and_then(|changes| has_only_its_own(changes));
    let was_run = environment.get(RAN_FOR).is_some_and(|ran_for| ran_for == folder);
    (was_run || gave_none != Some(true)).then_some(folder)
}

fn has_only_its_own(changes: &str) -> Option<bool> {
    let packed = URL_SAFE.decode(changes).ok()?;
    let json = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_CHANGES_BYTES);
    let changes: Value = serde_json::from_slice(&json.ok()?).ok()?;
    Some(changes["n"].as_object()?.keys().all(|name| name.starts_with("DIRENV_")))
}

/// The words that go before a command which is to get the variables of this folder. `variables`
/// are then set or unset, and so win over the `.envrc`.
pub fn runner(folder: &str, variables: &Variables) -> Vec<String> {
    let unset = variables.iter().filter(|(_, value)| value.is_none());
    let set = variables.iter().filter_map(|(name, it)| Some(format!("{name}={}", it.as_ref()?)));
    let words = ["direnv", "exec", folder, "env"].map(str::to_owned).into_iter();
    let words = words.chain(unset.map(|(name, _)| format!("-u{name}"))).chain(set);
    words.chain([format!("{RAN_FOR}={folder}")]).collect()
}

/// How many of a command's first words are those of a [`runner`].
pub(crate) fn runner_length(command: &[String]) -> usize {
    let last = command.iter().position(|word| word.starts_with(RAN_FOR));
    last.filter(|_| command[0] == "direnv").map_or(0, |last| last + 1)
}
