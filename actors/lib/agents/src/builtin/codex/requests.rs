//! The daemon's requests as asks, and the replies to them.
//!
//! A request's body is its JSON-RPC message. That of an edit also has the `changes`, if they are known.

use holdfast_protocol::session::{Ask, AskKind};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::json::{items, string};
use crate::native::{Form, Given, permission, question};

const COMMAND: &str = "item/commandExecution/requestApproval";
pub const EDIT: &str = "item/fileChange/requestApproval";
const QUESTION: &str = "item/tool/requestUserInput";
/// The daemon has no request for a plan. This one stands for the terminal's own dialog.
pub const PLAN: &str = "plan";
const MAX_RULE_BYTES: usize = 1000;
/// What the terminal sends in place of an option, before the user's own words.
const NO_OPTION: &str = "None of the above";

/// What answers a request.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Decide { decision: Value, approves: bool },
    Answers(Value),
    Interrupt,
    Implement,
    KeepPlanning,
}

/// Each decision that is offered, with the terminal's label for it and whether it approves.
fn decisions(body: &Value) -> Vec<(Value, String, bool)> {
    let usual = json!(["accept", "acceptForSession", "cancel"]);
    let offered = Some(&body["params"]["availableDecisions"]).filter(|it| it.is_array());
    let labelled = |decision: &Value| {
        let prefix = &decision["acceptWithExecpolicyAmendment"]["execpolicy_amendment"];
        let label = match decision.as_str() {
            Some("accept") => "Yes, proceed (y)".to_owned(),
            Some("acceptForSession") if body["method"] == EDIT => {
                "Yes, and don't ask again for these files (a)".to_owned()
            }
            Some("acceptForSession") => "Yes, and don't ask again in this session".to_owned(),
            Some("decline") => "No, continue without it".to_owned(),
            Some("cancel") => "No, and tell Codex what to do differently (esc)".to_owned(),
            _ => {
                let words: Vec<_> = prefix.as_array()?.iter().map(string).collect();
                // As in the terminal, a rule that is a whole script is not offered.
                let start = Some(shell_script(&words).cloned().unwrap_or_else(|| words.join(" ")))
                    .filter(|it| !it.contains('\n') && it.len() < MAX_RULE_BYTES)?;
                format!("Yes, and don't ask again for commands that start with `{start}` (p)")
            }
        };
        let approves = label.starts_with("Yes");
        Some((decision.clone(), label, approves))
    };
    items(offered.unwrap_or(&usual)).iter().filter_map(labelled).collect()
}

/// The script of `bash -lc SCRIPT`, which is how nearly every command is run.
fn shell_script(words: &[String]) -> Option<&String> {
    let is_shell = |program: &str| {
        let name = program.strip_prefix("/usr").unwrap_or(program).strip_prefix("/bin/");
        name.is_some_and(|name| holdfast_os::SHELLS.contains(&name))
    };
    let [shell, flag, script] = words else { return None };
    (is_shell(shell) && ["-lc", "-c"].contains(&&**flag)).then_some(script)
}

/// One line for each of these parameters that the request has.
fn particulars(params: &Value, names: &[(&str, &str)]) -> Vec<String> {
    let line = |(name, label): &(&str, &str)| match &params[name] {
        Value::Null => None,
        Value::String(text) => Some(format!("{label}: {text}")),
        other => Some(format!("{label}: {other}")),
    };
    names.iter().filter_map(line).collect()
}

fn command(params: &Value, labels: Vec<String>) -> Ask {
    let text = match params["command"].as_str() {
        Some(command) => {
            let words = shlex::split(command).unwrap_or_default();
            format!("Shell: {}", shell_script(&words).map_or(command, String::as_str))
        }
        None => "Network access".to_owned(),
    };
    let names = [
        ("reason", "Reason"),
        ("cwd", "Folder"),
        ("networkApprovalContext", "Network"),
        ("additionalPermissions", "Further permissions"),
    ];
    permission(text, Some(particulars(params, &names).join("\n")), labels)
}

fn edit(body: &Value, labels: Vec<String>) -> Ask {
    let changes = items(&body["changes"]);
    let paths: Vec<_> = changes.iter().map(|change| string(&change["path"])).collect();
    let change = |change: &Value| {
        let moved = change["kind"]["move_path"].as_str().map(|to| format!(" -> {to}"));
        let (kind, path) = (string(&change["kind"]["type"]), string(&change["path"]));
        format!("{kind} {path}{}\n{}", moved.unwrap_or_default(), string(&change["diff"]))
    };
    let mut parts =
        particulars(&body["params"], &[("reason", "Reason"), ("grantRoot", "Write access to")]);
    parts.extend(changes.iter().map(change));
    let text = format!("Edit: {}", paths.join(", "));
    Ask { cut: changes.is_empty(), ..permission(text, Some(parts.join("\n")), labels) }
}

pub fn form(body: &Value) -> Option<Form> {
    let params = &body["params"];
    let labels = || decisions(body).into_iter().map(|(_, label, _)| label).collect();
    Some(match body["method"].as_str()? {
        COMMAND => vec![command(params, labels())].into(),
        EDIT => vec![edit(body, labels())].into(),
        QUESTION => {
            let questions = items(&params["questions"]).iter();
            questions.map(|asked| question(asked, false)).collect::<Vec<_>>().into()
        }
        PLAN => {
            let labels = ["Yes, implement this plan", "No, stay in Plan mode"];
            let ask =
                Ask { kind: AskKind::Plan, ..permission(string(&params["text"]), None, labels) };
            Form { is_inferred: true, ..vec![ask].into() }
        }
        _ => return None,
    })
}

pub fn reply(body: &Value, given: &[Given]) -> Value {
    let last = given.last().unwrap_or(&Given::Cancel);
    json!(match body["method"].as_str() {
        Some(PLAN) if last.place() == Some(0) => Reply::Implement,
        Some(PLAN) => Reply::KeepPlanning,
        Some(QUESTION) if *last == Given::Cancel => Reply::Interrupt,
        Some(QUESTION) => {
            let answer = |(asked, given): (&Value, &Given)| {
                let words = match given {
                    Given::Words(words) => {
                        vec![NO_OPTION.into(), format!("user_note: {}", words.trim_end())]
                    }
                    _ => given.labels(&question(asked, false)),
                };
                (string(&asked["id"]), json!({ "answers": words }))
            };
            let questions = items(&body["params"]["questions"]).iter();
            Reply::Answers(questions.zip(given).map(answer).collect::<Map<_, _>>().into())
        }
        _ => match last.place().and_then(|place| decisions(body).into_iter().nth(place)) {
            Some((decision, _, approves)) => Reply::Decide { decision, approves },
            None => Reply::Decide { decision: json!("cancel"), approves: false },
        },
    })
}
