//! Reading loosely typed JSON, so that a field whose format has changed does not spoil the others.

use holdfast_protocol::session::Task;
use holdfast_transcript::{Entry, Row};
use serde_json::Value;

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The string under the first of these keys that has one.
pub fn first_string(value: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| value[key].as_str()).map(str::to_owned)
}

/// The string under `key` in each item of a list.
pub fn strings(list: &Value, key: &str) -> Vec<String> {
    items(list).iter().map(|item| string(&item[key])).collect()
}

/// The text of content that is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    let texts = || items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().map_or_else(|| texts().collect::<Vec<_>>().join("\n"), str::to_owned)
}

/// A task whose words are under `subject_key`, unless it has been dropped.
pub fn task(value: &Value, subject_key: &str) -> Option<Task> {
    let status = serde_json::from_value(value["status"].clone()).ok()?;
    let subject = value[subject_key].as_str()?.to_owned();
    (value["status"] != "deleted" && value["status"] != "cancelled")
        .then_some(Task { subject, status })
}

pub fn tasks(list: &Value, subject_key: &str) -> Entry {
    Entry::Tasks(items(list).iter().filter_map(|one| task(one, subject_key)).collect())
}

/// A row of these entries, if there are any.
pub fn row(id: &Value, time: &Value, entries: Vec<Entry>) -> Option<Row> {
    let at = time.as_str().and_then(|time| time.parse().ok());
    (!entries.is_empty()).then(|| Row { id: id.as_str().map(str::to_owned), at, end: 0, entries })
}

/// A time as text, or in milliseconds since 1970.
pub fn time(value: &Value) -> Option<jiff::Timestamp> {
    match value.as_str() {
        Some(text) => text.parse().ok(),
        None => jiff::Timestamp::from_millisecond(value.as_i64()?).ok(),
    }
}
