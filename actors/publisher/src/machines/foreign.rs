//! Making what another machine says safe to show and to use here.

use holdfast_protocol::session::{Ask, Session};
use holdfast_protocol::{Failure, text};
use serde_json::Value;

const MAX_ID_BYTES: usize = 32;
const MAX_TEXT_CHARS: usize = 4000;
/// For the text, and for the detail, of an ask.
const MAX_ASK_CHARS: usize = 32_000;
/// The fields that have several lines in our own rows and replies.
const BLOCKS: [&str; 5] = ["request", "reply", "text", "detail", "patch"];

/// The row under this board's names, and its size. There is none for a row that the machine has
/// from a third, or whose id would not be plain in a shell command.
pub fn row(machine: &str, mut row: Session) -> Option<(Session, usize)> {
    let id = row.id.as_str();
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !is_plain || !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return None;
    }
    let asked = row.ask.take().map(ask);
    let mut value = serde_json::to_value(row).ok()?;
    clean(&mut value, false, MAX_TEXT_CHARS);
    value["ask"] = asked.into();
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

/// An ask that is too long for this board is marked as cut, so that it is not approved unseen.
fn ask(mut ask: Ask) -> Value {
    for text in [Some(&mut ask.text), ask.detail.as_mut()].into_iter().flatten() {
        if let Some((end, _)) = text.char_indices().nth(MAX_ASK_CHARS) {
            text.truncate(end);
            ask.cut = true;
        }
    }
    let mut value = serde_json::json!(ask);
    clean(&mut value, false, usize::MAX);
    value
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ask_from_another_machine_is_whole_or_says_that_it_is_cut() {
        for (lines, cut) in [(8000, false), (8001, true)] {
            let theirs =
                json!({"id": "a1", "ask": {"text": "Write", "detail": "  a\n".repeat(lines)}});
            let ask = row("box", serde_json::from_value(theirs).unwrap()).unwrap().0.ask.unwrap();
            assert_eq!((ask.detail, ask.cut), (Some("  a\n".repeat(8000)), cut));
        }
    }
}
