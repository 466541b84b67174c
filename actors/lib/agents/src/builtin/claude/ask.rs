//! Working out what a waiting Claude Code asks, from its open calls and its dialog.

use std::cmp::Reverse;

use holdfast_protocol::session::{Ask, AskKind, AskOption};
use holdfast_transcript::Call;

use super::screen::Dialog;
use super::shown_ask;

const PLAN_TOOL: &str = "ExitPlanMode";
const WRITING_TOOLS: &[&str] = &["Write", "Edit", "MultiEdit", "NotebookEdit"];
/// A running subagent's own call stays open, and is never what a subagent's dialog is about.
const AGENT_TOOLS: &[&str] = &["Agent", "Task"];

/// An ask, and whether the transcript has its call.
pub struct Found {
    pub ask: Ask,
    pub from_transcript: bool,
}

fn ask(id: &str, kind: AskKind, text: String, options: &[String]) -> Ask {
    let options = options.iter().map(AskOption::from).collect();
    Ask { id: format!("{id}/{text}"), kind, text, options, ..Ask::default() }
}

/// `waiting_for` is the registry's word for the dialog; `calls` are those not yet approved.
pub fn find(waiting_for: &str, calls: &[&Call], dialog: Option<&Dialog>) -> Found {
    let (kind, from_call) = match waiting_for {
        "permission prompt" => (AskKind::Permission, permission(calls, dialog)),
        "input needed" => (AskKind::Question, question(calls, dialog)),
        _ => (AskKind::Dialog, None),
    };
    if let Some(ask) = from_call {
        return Found { ask, from_transcript: true };
    }
    let ask = match dialog {
        Some(dialog) if kind == AskKind::Permission && guess_kind(dialog) == AskKind::Plan => {
            shown_ask::read(AskKind::Plan, dialog)
        }
        Some(dialog) => shown_ask::read(kind, dialog),
        None => Ask {
            cut: kind != AskKind::Dialog,
            ..ask("", kind, format!("Waiting: {waiting_for}"), &[])
        },
    };
    Found { ask, from_transcript: kind == AskKind::Dialog }
}

/// The ask of a dialog that nothing but the screen tells of.
pub fn from_screen(dialog: &Dialog) -> Ask {
    shown_ask::read(guess_kind(dialog), dialog)
}

fn guess_kind(dialog: &Dialog) -> AskKind {
    let closing = dialog.closing_question();
    if dialog.title().split_whitespace().next() == Some("Ask") {
        AskKind::Question
    } else if closing.starts_with("Would you like to proceed?") {
        AskKind::Plan
    } else if closing.starts_with("Do you want") {
        AskKind::Permission
    } else {
        AskKind::Dialog
    }
}

/// How well a dialog matches `call`, if it matches at all. More is better.
fn fit(call: &Call, dialog: &Dialog) -> Option<(usize, bool)> {
    let shows_detail = call.detail.as_ref().is_some_and(|detail| dialog.shows_a_line_of(detail));
    let length = if call.tool == PLAN_TOOL {
        (guess_kind(dialog) == AskKind::Plan).then_some(usize::MAX)?
    } else if call.tool.starts_with("mcp__") {
        let name = call.tool.rsplit("__").next().unwrap_or_default();
        let shown_subject = if dialog.shows(&call.subject) { call.subject.len() } else { 0 };
        dialog.shows(name).then_some(name.len() + shown_subject)?
    } else if let Some((_, name)) = call.subject.rsplit_once('/').filter(|_| is_on_a_file(call)) {
        // The content that is being written may mention other files, so the question must name it.
        if WRITING_TOOLS.contains(&call.tool.as_str()) && !dialog.asks_about(name) {
            return None;
        }
        // A path is shown from the project's folder. Its longest end tells `a/x` from `b/x`.
        let mut ends = call.subject.match_indices('/').map(|(at, _)| &call.subject[at + 1..]);
        ends.find(|end| dialog.shows(end))?.len()
    } else {
        // `rm a` is also shown by the dialog for `rm ab`.
        dialog.shows(&call.subject).then_some(call.subject.len())?
    };
    Some((length, shows_detail))
}

fn is_on_a_file(call: &Call) -> bool {
    call.subject.starts_with('/') && call.tool != "Bash"
}

/// Dialogs come in the order of their calls, but a call that needs none may still be running,
/// and the transcript trails the screen. So where there is a dialog, it must show the call.
fn permission(calls: &[&Call], dialog: Option<&Dialog>) -> Option<Ask> {
    let call = match dialog {
        None => calls.iter().find(|call| !AGENT_TOOLS.contains(&call.tool.as_str()))?,
        Some(dialog) => {
            let fitting = calls.iter().filter_map(|call| Some((fit(call, dialog)?, call)));
            fitting.min_by_key(|(fit, _)| Reverse(*fit))?.1
        }
    };
    let options = dialog.map(Dialog::labels).unwrap_or_default();
    let cut = call.tool == PLAN_TOOL && call.subject.is_empty();
    let (kind, text) = match call.tool.as_str() {
        PLAN_TOOL if call.subject.is_empty() => (AskKind::Plan, "Approve the plan".into()),
        PLAN_TOOL => (AskKind::Plan, call.subject.clone()),
        _ => (AskKind::Permission, call.with_tool(&call.subject)),
    };
    Some(Ask { cut, detail: call.detail.clone(), ..ask(&call.id, kind, text, &options) })
}

fn question(calls: &[&Call], dialog: Option<&Dialog>) -> Option<Ask> {
    let call = calls.iter().find(|call| !call.questions.is_empty())?;
    let current = match dialog {
        Some(dialog) if let Some(text) = shown_ask::answers_to_submit(dialog) => {
            return Some(ask(&call.id, AskKind::Question, text, &dialog.labels()));
        }
        Some(dialog) => {
            let shown = call.questions.iter().filter(|question| dialog.shows(&question.text));
            shown.max_by_key(|question| question.text.len())?
        }
        None => &call.questions[0],
    };
    let mut asked = ask(&call.id, AskKind::Question, current.text.clone(), &current.options);
    asked.describe(current.descriptions.clone());
    Some(Ask { multiple: current.multiple, ..asked })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bash(id: &str, command: &str) -> Call {
        Call { id: id.into(), tool: "Bash".into(), subject: command.into(), ..Call::default() }
    }

    fn dialog(command: &str) -> Dialog {
        let body = ["Bash command", command, "Do you want to proceed?"].map(String::from).into();
        Dialog { body, ..Dialog::default() }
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
