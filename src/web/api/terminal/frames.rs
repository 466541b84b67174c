//! The events of a screen's stream.

use std::time::Duration;

use holdfast_protocol::operations::LiveScreen;
use serde_json::{Map, Value, json};

/// What takes a reader from one screen to the next. It is sent even if they are the same, so
/// that the reader can tell a quiet screen from a dead connection.
pub fn change(before: Option<&LiveScreen>, now: &LiveScreen, age: Duration) -> Value {
    let LiveScreen { view, program } = now;
    let old_row = |at: usize| before?.view.rows.get(at);
    let changed = view.rows.iter().enumerate().filter(|(at, row)| old_row(*at) != Some(row));
    json!({
        "type": "screen",
        "at": age.as_millis() as u64,
        "columns": view.columns,
        "height": view.rows.len(),
        "rows": changed.map(|(at, row)| (at.to_string(), json!(row))).collect::<Map<_, _>>(),
        "cursor": view.cursor,
        "obstacle": view.obstacle,
        "in_mode": view.is_in_mode,
        "program": program,
    })
}
