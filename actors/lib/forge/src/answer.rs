//! A GraphQL answer, and what the errors beside its data mean.

use holdfast_http::Response;
use serde_json::Value;

pub struct Answer {
    pub data: Value,
    /// The path of each part that the token may not read, and GitHub's words for it.
    pub refusals: Vec<(Value, String)>,
    /// Until when GitHub wants no request.
    pub quiet_until: Option<i64>,
}

impl Answer {
    pub fn first_refusal(&self) -> Option<&str> {
        self.refusals.first().map(|(_, message)| message.as_str())
    }

    /// Why checks are missing under this field of the query, if any are.
    pub fn why_checks_are_hidden(&self, field: &str) -> Option<String> {
        let refusal = self.refusals.iter().find(|(path, _)| path[0] == field && hides_checks(path));
        refusal.map(|(_, message)| why_hidden(message))
    }
}

pub fn is_refusal(error: &Value) -> bool {
    matches!(error["type"].as_str(), Some("FORBIDDEN" | "INSUFFICIENT_SCOPES"))
}

/// Whether a refusal at this path hides a check, and not merely the name of its workflow.
pub fn hides_checks(path: &Value) -> bool {
    let has =
        |field: &str| path.as_array().is_some_and(|path| path.iter().any(|part| part == field));
    has("commits") && !has("workflowRun")
}

pub fn why_hidden(message: &str) -> String {
    format!(
        "the token may not read them ({message}). A fine-grained token cannot; use a classic one, or the one from `gh auth login`"
    )
}

/// Whether GitHub stopped a query for exceeding its limits on time or resources.
pub fn gave_up(response: &Response, body: &Value) -> bool {
    let is_it = |error: &Value| {
        let message = error["message"].as_str().unwrap_or_default().to_lowercase();
        let signs = ["timeout", "timed out", "in time", "while executing your query"];
        let is_of_whole = error["path"].is_null() || !body["data"].is_object();
        error["type"] == "RESOURCE_LIMITS_EXCEEDED"
            || is_of_whole && signs.iter().any(|sign| message.contains(sign))
    };
    matches!(response.status, 502 | 504)
        || body["errors"].as_array().into_iter().flatten().any(is_it)
}
