//! Adding the page's own wording beside each message that the API gives.

use serde_json::Value;

use crate::present::notice;

/// The fields that hold a message, and the field that holds the notice of each.
const FIELDS: [(&str, &str); 3] =
    [("message", "notice"), ("stalled_prompt", "stalled_notice"), ("model_note", "model_notice")];

/// For a reply, a row or the service's health, and for the warnings and queued prompts in it.
pub fn add(value: &mut Value) {
    FIELDS.into_iter().for_each(|field| add_one(value, field));
    for (list, message) in [("warnings", "message"), ("queue", "reason")] {
        let items = value.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        items.for_each(|item| add_one(item, (message, "notice")));
    }
    value.get_mut("health").into_iter().for_each(add);
}

fn add_one(value: &mut Value, (from, to): (&str, &str)) {
    if let Some(message) = value.get(from) {
        value[to] = message.as_str().map(notice::of).into();
    }
}
