//! The input of Claude Code's `PermissionRequest` hook as asks, and the hook's decisions.

use holdfast_protocol::session::{Ask, AskKind};
use serde_json::{Map, Value, json};

use super::{detail, rows};
use crate::json::{items, string};
use crate::native::{Form, Given, permission, question};

const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";
/// The model reads this after a refusal.
const REFUSAL: &str = "The user refused this, and nothing was done.";

fn questions(input: &Value) -> Vec<Ask> {
    items(&input["questions"]).iter().map(|one| question(one, one["multiSelect"] == true)).collect()
}

/// What a suggested change of permissions allows, in words.
fn grant(suggestion: &Value) -> Option<String> {
    let rule = |rule: &Value| match rule["ruleContent"].as_str() {
        Some(content) => format!("{}({content})", string(&rule["toolName"])),
        None => string(&rule["toolName"]),
    };
    let listed = |key: &str, word: &dyn Fn(&Value) -> String| {
        items(&suggestion[key]).iter().map(word).collect::<Vec<_>>().join(", ")
    };
    let what = match suggestion["type"].as_str()? {
        "addRules" if suggestion["behavior"] == "allow" => {
            format!("don't ask again for {}", listed("rules", &rule))
        }
        "addDirectories" => format!("always allow access to {}", listed("directories", &string)),
        "setMode" if suggestion["mode"] == "acceptEdits" => "always accept edits".to_owned(),
        _ => return None,
    };
    Some(if suggestion["destination"] == "session" { what + " in this session" } else { what })
}

/// Each option's label and its decision. The last option refuses.
fn options(body: &Value) -> Vec<(String, Value)> {
    let no = json!({"behavior": "deny", "message": REFUSAL, "interrupt": true});
    if body["tool_name"] == PLAN_TOOL {
        let yes = |mode: &str| {
            let change = json!({"type": "setMode", "mode": mode, "destination": "session"});
            json!({"behavior": "allow", "updatedInput": body["tool_input"], "updatedPermissions": [change]})
        };
        return vec![
            ("Yes, auto-accept edits".to_owned(), yes("acceptEdits")),
            ("Yes, manually approve edits".to_owned(), yes("default")),
            ("No, keep planning".to_owned(), no),
        ];
    }
    // A subagent's dialog is answered without the hook, and so can change no permissions.
    let mut suggestions =
        items(&body["permission_suggestions"]).iter().filter(|_| body["is_subagent"] != true);
    let always = suggestions.find_map(|suggestion| {
        let label = format!("Yes, and {}", grant(suggestion)?);
        Some((label, json!({"behavior": "allow", "updatedPermissions": [suggestion]})))
    });
    let yes = ("Yes".to_owned(), json!({"behavior": "allow"}));
    [yes].into_iter().chain(always).chain([("No".to_owned(), no)]).collect()
}

pub fn form(body: &Value) -> Option<Form> {
    let (tool, input) = (body["tool_name"].as_str()?, &body["tool_input"]);
    let (subject, labels) = (rows::subject(tool, input), options(body).into_iter().map(|it| it.0));
    let asks = match tool {
        QUESTION_TOOL => questions(input),
        PLAN_TOOL if subject.is_empty() => return None,
        PLAN_TOOL => vec![Ask { kind: AskKind::Plan, ..permission(subject, None, labels) }],
        _ => {
            let unsandboxed = (input["dangerouslyDisableSandbox"] == true)
                .then(|| "It runs outside the sandbox.".to_owned());
            let detail = detail::of(tool, input, &subject).or(unsandboxed);
            let text =
                if subject.is_empty() { tool.to_owned() } else { format!("{tool}: {subject}") };
            vec![permission(text, detail, labels)]
        }
    };
    Some(Form { needs_keys: body["can_answer"] == false, ..asks.into() })
}

pub fn reply(body: &Value, given: &[Given]) -> Value {
    let (last, mut options) = (given.last().unwrap_or(&Given::Cancel), options(body));
    match last {
        Given::Cancel => options.pop().unwrap_or_default().1,
        _ if body["tool_name"] == QUESTION_TOOL => {
            let mut input = body["tool_input"].clone();
            let answer = |(ask, given): (Ask, &Given)| {
                (ask.text.clone(), given.labels(&ask).join(", ").into())
            };
            let answers: Map<_, _> = questions(&input).into_iter().zip(given).map(answer).collect();
            input["answers"] = answers.into();
            json!({"behavior": "allow", "updatedInput": input})
        }
        _ => {
            let chosen = last.place().filter(|place| *place < options.len());
            options.swap_remove(chosen.unwrap_or(options.len() - 1)).1
        }
    }
}
