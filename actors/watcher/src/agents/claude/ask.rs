//! Working out what a waiting Claude Code asks, from its open calls and its dialog.

use holdfast_protocol::session::{Ask, AskKind, AskOption};

use super::screen::Dialog;
use crate::transcript::Call;

const PLAN_TOOL: &str = "ExitPlanMode";
/// A running subagent's own call stays open, and is never what a subagent's dialog is about.
const AGENT_TOOLS: &[&str] = &["Agent", "Task"];

/// An ask, and whether the transcript bore it out.
pub struct Found {
    pub ask: Ask,
    pub from_transcript: bool,
}

fn ask(id: &str, kind: AskKind, text: String, options: &[String]) -> Ask {
    let options = options.iter().map(|label| AskOption { label: label.clone() }).collect();
    Ask { id: format!("{id}/{text}"), kind, text, options, multiple: false }
}

/// `waiting_for` is the registry's word for the dialog; `calls` are those not yet approved.
pub fn find(waiting_for: &str, calls: &[&Call], dialog: Option<&Dialog>) -> Found {
    let (kind, from_call) = match waiting_for {
        "permission prompt" => (AskKind::Permission, permission(calls, dialog)),
        "input needed" => (AskKind::Question, question(calls, dialog)),
        _ => (AskKind::Dialog, None),
    };
    let from_transcript = from_call.is_some() || kind == AskKind::Dialog;
    let ask = from_call.unwrap_or_else(|| match dialog {
        Some(dialog) if kind == AskKind::Permission && guess_kind(dialog) == AskKind::Plan => {
            describe(AskKind::Plan, dialog)
        }
        Some(dialog) => describe(kind, dialog),
        None => ask("", kind, format!("Waiting: {waiting_for}"), &[]),
    });
    Found { ask, from_transcript }
}

/// The ask of a dialog that nothing but the screen tells of.
pub fn from_screen(dialog: &Dialog) -> Ask {
    describe(guess_kind(dialog), dialog)
}

fn guess_kind(dialog: &Dialog) -> AskKind {
    let last = dialog.body.last().map_or("", String::as_str);
    if dialog.title().split_whitespace().next() == Some("Ask") {
        AskKind::Question
    } else if last.ends_with("Would you like to proceed?") {
        AskKind::Plan
    } else if last.starts_with("Do you want") {
        AskKind::Permission
    } else {
        AskKind::Dialog
    }
}

fn describe(kind: AskKind, dialog: &Dialog) -> Ask {
    let text = match (kind, &dialog.body[..]) {
        (AskKind::Dialog, _) => dialog.title().to_owned(),
        (AskKind::Question, [_tabs, question @ ..]) if !question.is_empty() => question.join("\n"),
        (_, body) => body.join("\n"),
    };
    ask("", kind, text, &dialog.options)
}

/// Dialogs come in the order of their calls, but a call that needs none may still be running,
/// and the transcript trails the screen. So where there is a dialog, it must show the call.
fn permission(calls: &[&Call], dialog: Option<&Dialog>) -> Option<Ask> {
    let shown = |call: &&&Call| match dialog {
        None => !AGENT_TOOLS.contains(&call.tool.as_str()),
        Some(dialog) if call.tool == PLAN_TOOL => guess_kind(dialog) == AskKind::Plan,
        Some(dialog) if call.tool.starts_with("mcp__") => {
            dialog.shows(call.tool.rsplit("__").next().unwrap_or_default())
        }
        Some(dialog) if call.subject.starts_with('/') && call.tool != "Bash" => {
            dialog.shows(call.subject.rsplit('/').next().unwrap_or_default())
        }
        Some(dialog) => dialog.shows(&call.subject),
    };
    let mut matching = calls.iter().filter(shown);
    let mut call = matching.next()?;
    // `rm a` is also shown by the dialog for `rm ab`.
    if dialog.is_some() {
        matching.for_each(|other| {
            call = if other.subject.len() > call.subject.len() { other } else { call }
        });
    }
    let options = dialog.map_or(&[][..], |dialog| &dialog.options);
    Some(match call.tool.as_str() {
        PLAN_TOOL if call.subject.is_empty() => {
            ask(&call.id, AskKind::Plan, "Approve the plan".into(), options)
        }
        PLAN_TOOL => ask(&call.id, AskKind::Plan, call.subject.clone(), options),
        _ => ask(&call.id, AskKind::Permission, call.with_tool(&call.subject), options),
    })
}

fn question(calls: &[&Call], dialog: Option<&Dialog>) -> Option<Ask> {
    let call = calls.iter().find(|call| !call.questions.is_empty())?;
    let current = match dialog {
        Some(dialog) if dialog.options.first().is_some_and(|first| first == "Submit answers") => {
            let answers = dialog.body.get(1..).unwrap_or_default().join("\n");
            let text = format!("Submit these answers?\n{answers}");
            return Some(ask(&call.id, AskKind::Question, text, &dialog.options));
        }
        Some(dialog) => {
            let shown = call.questions.iter().filter(|question| dialog.shows(&question.text));
            shown.max_by_key(|question| question.text.len())?
        }
        None => &call.questions[0],
    };
    Some(Ask {
        multiple: current.multiple,
        ..ask(&call.id, AskKind::Question, current.text.clone(), &current.options)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bash(id: &str, command: &str) -> Call {
        Call { id: id.into(), tool: "Bash".into(), subject: command.into(), ..Call::default() }
    }

    fn dialog(command: &str) -> Dialog {
        let body = ["Bash command", command, "Do you want to proceed?"].map(String::from).into();
        Dialog { body, options: vec!["Yes".into(), "No".into()] }
    }

    #[test]
    fn of_parallel_calls_the_one_on_screen_is_the_ask_and_else_the_first() {
        let calls = [&bash("1", "sleep 9"), &bash("2", "rm a"), &bash("3", "rm ab")];
        let text = |dialog| find("permission prompt", &calls, dialog).ask.text;
        let (short, long) = (dialog("rm a"), dialog("rm ab"));
        assert_eq!(text(Some(&short)), "Bash: rm a");
        assert_eq!(text(Some(&long)), "Bash: rm ab");
        assert_eq!(text(None), "Bash: sleep 9");
    }

    #[test]
    fn a_call_that_the_dialog_does_not_show_is_never_named() {
        let found = find("permission prompt", &[&bash("1", "ls")], Some(&dialog("rm -r x")));
        assert!(!found.from_transcript);
        assert_eq!(found.ask.text, "Bash command\nrm -r x\nDo you want to proceed?");
    }
}
