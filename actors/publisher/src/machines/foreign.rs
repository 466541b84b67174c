//! Making what another machine says safe to show and to use here.

use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::session::Session;
use holdfast_protocol::{Failure, text};
use holdfast_wire::publisher::Outcome;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const MAX_ID_BYTES: usize = 32;
const MAX_TEXT_CHARS: usize = 4000;
/// The fields that have several lines in rows of our own.
const BLOCKS: [&str; 4] = ["request", "reply", "text", "detail"];

/// The row under this board's names, and its size. There is none for a row that the machine has
/// from a third, or whose id would not be plain in a shell command.
pub fn row(machine: &str, row: Session) -> Option<(Session, usize)> {
    let id = row.id.as_str();
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !is_plain || !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return None;
    }
    let (mut row, size) = cleaned(&row)?;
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

pub fn outcome(machine: &str, mut outcome: Outcome) -> Result<Outcome, Failure> {
    let adopt = |prompt: &mut QueuedPrompt| {
        (prompt.id, prompt.session) =
            (format!("{machine}:{}", prompt.id), prompt.session.on(machine));
        prompt.session_name = format!("{machine}:{}", prompt.session_name);
    };
    match &mut outcome {
        // These are long by nature, so they are cleaned and not cut.
        Outcome::Text { text } => *text = text::plain(text),
        Outcome::Transcript { page } => {
            page.messages.iter_mut().for_each(|message| message.text = text::plain(&message.text));
            page.conversation = page.conversation.take().map(|id| text::line(&id, MAX_TEXT_CHARS));
        }
        _ => outcome = cleaned(&outcome).ok_or_else(Failure::unexpected_reply)?.0,
    }
    match &mut outcome {
        Outcome::Queued { prompt, .. } => adopt(prompt),
        Outcome::Queue { queue } => queue.iter_mut().for_each(adopt),
        _ => {}
    }
    Ok(outcome)
}

pub fn failure(failure: Failure) -> Failure {
    Failure { message: text::block(&failure.message, MAX_TEXT_CHARS), ..failure }
}

/// It goes through JSON so that no field, of today or to come, is missed.
fn cleaned<T: Serialize + DeserializeOwned>(foreign: &T) -> Option<(T, usize)> {
    let mut value = serde_json::to_value(foreign).ok()?;
    clean(&mut value, false);
    let size = value.to_string().len();
    Some((serde_json::from_value(value).ok()?, size))
}

fn clean(value: &mut Value, is_block: bool) {
    match value {
        Value::String(words) if is_block => *words = text::block(words, MAX_TEXT_CHARS),
        Value::String(words) => *words = text::line(words, MAX_TEXT_CHARS),
        Value::Array(items) => items.iter_mut().for_each(|item| clean(item, false)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| clean(field, BLOCKS.contains(&key.as_str())));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
