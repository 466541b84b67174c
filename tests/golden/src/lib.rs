//! Samples of every format that a release has written, by version, under `wire/` and `stored/`.
//!
//! Stored samples are added to and never edited. A message's sample goes only when that message does.
//! Each stored format's test stands beside its reader.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

/// Where a sample is, such as `stored/1/session.json`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// A copy of a stored sample, which a reader may change, and the folder that holds it.
pub fn stored(name: &str) -> (TempDir, PathBuf) {
    let (folder, sample) = (tempfile::tempdir().unwrap(), path("stored").join(name));
    let copy = folder.path().join(sample.file_name().unwrap());
    fs::copy(&sample, &copy).unwrap_or_else(|error| panic!("{}: {error}", sample.display()));
    (folder, copy)
}

/// Whether `new` says all that `old` does. It may have more fields.
pub fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| keeps(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

/// Asserts that nothing of `old` was lost in reading it as `read`.
#[track_caller]
pub fn assert_kept(old: &Value, read: &impl Serialize) {
    let new = serde_json::to_value(read).unwrap();
    assert!(keeps(old, &new), "\n{old}\nwas read as\n{new}");
}

/// The JSON in a file.
pub fn json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// [`assert_kept`], for the `value` of a versioned file.
#[track_caller]
pub fn assert_value_kept(file: &Path, read: &impl Serialize) {
    let old = json(file);
    assert_kept(old.get("value").expect("a value"), read);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_may_be_added_and_nothing_dropped_or_changed() {
        let old = json!({"a": [{"b": null}]});
        assert!(keeps(&old, &json!({"a": [{"b": null, "c": 1}]})));
        for new in [json!({"a": []}), json!({"a": [{}]}), json!({"a": [{"b": 1}]})] {
            assert!(!keeps(&old, &new), "{new}");
        }
    }
}
