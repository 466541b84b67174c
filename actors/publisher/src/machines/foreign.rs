//! Making what another machine says safe to show and to use here.

use holdfast_protocol::session::Session;
use holdfast_protocol::{Failure, text};
use serde_json::Value;

const MAX_ID_BYTES: usize = 32;
const MAX_TEXT_CHARS: usize = 4000;
/// The fields that have several lines in our own rows and replies.
const BLOCKS: [&str; 5] = ["request", "reply", "text", "detail", "patch"];

/// The row under this board's names, and its size. There is none for a row that the machine has
/// from a third, or whose id would not be plain in a shell command.
pub fn row(machine: &str, row: Session) -> Option<(Session, usize)> {
    let id = row.id.as_str();
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !is_plain || !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return None;
    }
    let mut value = serde_json::to_value(row).ok()?;
    clean(&mut value, false, MAX_TEXT_CHARS);
    let size = value.to_string().len();
    let mut row: Session = serde_json::from_value(value).ok()?;
    row.id = row.id.on(machine);
    row.name = format!("{machine}:{}", row.name);
    row.machine = machine.to_owned();
    row.label = row.label.take().map(|label| format!("{machine}:{label}"));
    if !row.position.is_empty() {
        row.position = format!("{machine}:{}", row.position);
    }
    // Neither may ever be taken for one of this machine's.
    row.pane.id = format!("{machine}:{}", row.pane.id);
    row.pane.socket = None;
    for pr in row.prs.iter_mut().chain(&mut row.pr_history) {
        pr.url = format!("https://github.com/{}/pull/{}", pr.repo, pr.number);
    }
    Some((row, size))
}

/// An operation's reply, cleaned. Its blocks are long by nature, so they are not cut.
pub fn reply(machine: &str, mut reply: Value) -> Value {
    let is_text = reply.is_string();
    clean(&mut reply, is_text, usize::MAX);
    // A queued prompt, or a list of them, gets this board's names.
    let items = match &mut reply {
        Value::Array(items) => &mut items[..],
        one => std::slice::from_mut(one),
    };
    for prompt in items.iter_mut().filter(|item| item.get("session_name").is_some()) {
        for field in ["id", "session", "session_name"] {
            prompt[field] =
                format!("{machine}:{}", prompt[field].as_str().unwrap_or_default()).into();
        }
    }
    reply
}

pub fn failure(failure: Failure) -> Failure {
    Failure { message: text::block(&failure.message, MAX_TEXT_CHARS), ..failure }
}

/// Rows and replies go through JSON so that no field, of today or to come, is missed.
fn clean(value: &mut Value, is_block: bool, max_block_chars: usize) {
    match value {
        Value::String(words) if is_block && max_block_chars == usize::MAX => {
            *words = text::plain(words)
        }
        Value::String(words) if is_block => *words = text::block(words, max_block_chars),
        Value::String(words) => *words = text::line(words, MAX_TEXT_CHARS),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| clean(item, false, max_block_chars))
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                clean(field, BLOCKS.contains(&key.as_str()), max_block_chars);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
