//! opencode's permissions and questions as asks, and the replies to them.

use holdfast_protocol::session::Ask;
use serde_json::{Value, json};

use crate::json::{first_string, items, string};
use crate::native::{Form, Given, permission, question};

/// Each option's label, and its reply.
const OPTIONS: [(&str, &str); 3] =
    [("Allow once", "once"), ("Allow always", "always"), ("Reject", "reject")];

/// Kilo saves no rule for a request to leave its sandbox, or for a skill's command.
fn options(body: &Value) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_once_only = items(&body["always"]).is_empty()
        || ["skillShell", "sandboxEscalation", "disableAlways"]
            .iter()
            .any(|flag| body["metadata"][flag] == true);
    OPTIONS.into_iter().filter(move |(_, reply)| !(is_once_only && *reply == "always"))
}

fn permission_ask(body: &Value) -> Ask {
    let (kind, metadata, input) = (string(&body["permission"]), &body["metadata"], &body["input"]);
    let patterns = || items(&body["patterns"]).iter().map(string).collect::<Vec<_>>().join(", ");
    let subject = first_string(metadata, &["command", "filepath", "url"])
        .or_else(|| first_string(input, &["command"]).filter(|_| kind == "bash"))
        .unwrap_or_else(patterns);
    let further = Some(input).filter(|input| kind != "bash" && input.is_object());
    let detail = first_string(metadata, &["diff"]).or(further.map(|input| format!("{input:#}")));
    permission(format!("{kind}: {subject}"), detail, options(body).map(|(label, _)| label))
}

fn questions(body: &Value) -> Vec<Ask> {
    items(&body["questions"]).iter().map(|one| question(one, one["multiple"] == true)).collect()
}

pub fn form(body: &Value) -> Option<Form> {
    match body["kind"].as_str()? {
        "permission" => Some(vec![permission_ask(body)].into()),
        "question" => Some(questions(body).into()),
        _ => None,
    }
}

pub fn reply(body: &Value, given: &[Given]) -> Value {
    match (body["kind"] == "question", given.last().unwrap_or(&Given::Cancel)) {
        (true, Given::Cancel) => json!({"reject": true}),
        (true, _) => {
            let asks = questions(body);
            let answers: Vec<_> =
                given.iter().zip(&asks).map(|(one, ask)| one.labels(ask)).collect();
            json!({ "answers": answers })
        }
        (false, last) => {
            let chosen = last.place().and_then(|place| options(body).nth(place));
            json!({"reply": chosen.map_or("reject", |(_, reply)| reply)})
        }
    }
}
