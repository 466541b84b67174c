//! The tools that type into a session, and what an assistant may not type.

use holdfast_config::Approval;
use holdfast_protocol::session::{AskKind, Session};
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind, operations, text};
use holdfast_wire::prompt::visible_start;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Call, Tool};
use crate::client::send::Target;
use crate::client::{send, steering, typing};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendPrompt {
    /// An id, a name, or a tmux pane id. Give this or `pr`.
    session: Option<String>,
    /// Send to the one session that is active on this pull request, such as acme/api#12.
    pr: Option<String>,
    /// The prompt.
    text: String,
    /// Type even in the middle of a turn.
    #[serde(default)]
    now: bool,
    /// Store it, to be typed once the agent can take it.
    #[serde(default)]
    queue: bool,
    /// With `queue`: a key of your own. The same key twice is one prompt.
    id: Option<String>,
}

pub fn send() -> Tool {
    let about = "Types a prompt into an idle agent. It is refused, with nothing typed, \
        if the agent is busy (set `queue`, or use `wait` first), shows a dialog, holds a draft of the user's or \
        has exited. If the outcome is `unconfirmed`, look with `show` before sending it again.";
    Tool::acting("send", about, |call, args: SendPrompt| {
        let target = match (args.session, args.pr) {
            (Some(session), None) => Target::Session(session),
            (None, Some(reference)) => Target::Pr(reference),
            _ => return Err(Failure::new(FailureKind::Usage, "give `session` or `pr`").into()),
        };
        let text = prompt(call, &args.text)?;
        if args.queue {
            return Ok(serde_json::to_value(target.queue(call.service, &text, &[], args.id)?)?);
        }
        let prompt = operations::SendPrompt { text, mid_turn: args.now, ..Default::default() };
        let sent = send::send(call.service, &target, prompt, call.caller())?;
        match sent.outcome {
            Delivery::LeftInDraft => Err(Failure::failed(sent.sentence()).into()),
            _ => Ok(serde_json::to_value(sent)?),
        }
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// An id, a name, or a tmux pane id.
    session: String,
    /// The ask's id, from `show` or `wait`.
    ask: String,
    /// An option's number or label; `1,3` where several may be chosen. Give this or `positions`.
    choice: Option<String>,
    /// The options at these positions, counted from 1, whatever their labels say.
    positions: Option<Vec<usize>>,
    /// Your own words for a question, or an instruction that goes with refusing a permission or a
    /// plan. Only a question with `multiple` takes them together with options.
    text: Option<String>,
    /// Instead of an option: close the dialog.
    #[serde(default)]
    cancel: bool,
}

pub fn answer() -> Tool {
    let about = "Answers the question that blocks an agent. Permissions, plans and other \
        dialogs are refused unless the user's settings allow them. An ask with `cut` can only be declined.";
    Tool::acting("answer", about, |call, args: Answer| {
        let text = args.text.map(|text| prompt(call, &text)).transpose()?;
        let response = steering::response(args.choice, args.positions, text, args.cancel, false)?;
        let row = typing::target(call.service, &args.session)?;
        if let Some(approval) = approval_needed(&row, &args.ask)?
            && !call.allowed()?.approve.contains(&approval)
        {
            let kind = row.ask.clone().map(|ask| ask.kind).unwrap_or_default();
            return Err(Failure::not_typed(format!(
                "{} shows a {kind}, which is for the user to answer, unless they add \"{kind}\" to \
                 `approve` under [mcp]",
                row.name
            ))
            .into());
        }
        // The watcher refuses any ask but this one, so no other can take its place meanwhile.
        call.steer(row.id.as_str(), operations::Answer { ask: args.ask, response })
    })
}

/// The text as it may be typed.
pub fn prompt(call: &Call, text: &str) -> anyhow::Result<String> {
    // Cleaned here, so that the text which is judged is the text which is typed.
    let text = text::plain(text);
    if is_slash_command(&text) && !call.allowed()?.slash_commands {
        return Err(Failure::not_typed(
            "text that starts with / is a command, which can change an agent's permissions; \
                 reword it, or the user can set `slash_commands = true` under [mcp]",
        )
        .into());
    }
    Ok(text)
}

/// The approval that it takes to answer the ask with this id. One that is not on the row is refused,
/// since its kind cannot be known.
fn approval_needed(row: &Session, id: &str) -> Result<Option<Approval>, Failure> {
    match row.ask.as_ref().filter(|ask| ask.id == id).map(|ask| ask.kind) {
        None => Err(Failure::not_typed(format!("{} does not show the ask {id:?}", row.name))),
        Some(AskKind::Question) => Ok(None),
        Some(AskKind::Permission) => Ok(Some(Approval::Permission)),
        Some(AskKind::Plan) => Ok(Some(Approval::Plan)),
        Some(AskKind::Dialog) => Ok(Some(Approval::Dialog)),
    }
}

/// An agent may trim spaces and invisible characters before it looks at the first one.
fn is_slash_command(text: &str) -> bool {
    let first = visible_start(text).chars().find(|c| c.is_ascii_graphic() || c.is_alphanumeric());
    first == Some('/')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_question_with_the_very_id_needs_no_approval() {
        let needed = |kind, id| {
            let row = serde_json::from_value(json!({"ask": {"id": "a1", "kind": kind}})).unwrap();
            approval_needed(&row, id).map_err(|failure| failure.kind)
        };
        assert_eq!(needed("question", "a1"), Ok(None));
        assert_eq!(needed("question", "a2"), Err(FailureKind::Refused));
        assert_eq!(needed("plan", "a1"), Ok(Some(Approval::Plan)));
        assert_eq!(needed("of a newer build", "a1"), Ok(Some(Approval::Dialog)));
    }

    #[test]
    fn a_command_is_known_behind_spaces_and_invisible_characters() {
        assert_eq!(
            ["/add-dir ..", " \n/clear", "\u{feff}\u{200b}/exit"].map(is_slash_command),
            [true; 3]
        );
        assert_eq!(["Read /etc/hosts!", "好/", ""].map(is_slash_command), [false; 3]);
    }
}
