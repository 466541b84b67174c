//! Adding the page's own wording beside each message that the API gives.

use serde_json::Value;

use crate::present::notice;

/// For a reply, a row or the service's health, and for the warnings and queued prompts in it.
pub fn add(value: &mut Value) {
    add_beside(value, "message");
    for (list, message) in [("warnings", "message"), ("queue", "reason")] {
        let items = value.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        items.for_each(|item| add_beside(item, message));
    }
    value.get_mut("health").into_iter().for_each(add);
}

fn add_beside(value: &mut Value, field: &str) {
    if let Some(message) = value.get(field) {
        value["notice"] = message.as_str().map(notice::of).into();
    }
}
