//! Keeping a call through `claude` on the account and the route of the user's own sessions.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use holdfast_http::Server;
use serde::Deserialize;

use crate::answer::AttemptError;
use crate::environment::{Environment, WITHHELD_VARIABLE};

pub const KEY: &str = "ANTHROPIC_API_KEY";
/// Claude Code remembers an approved key by this many of its last characters.
const REMEMBERED_CHARS: usize = 20;
const CLOUDS: [(&str, &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock"),
    ("CLAUDE_CODE_USE_VERTEX", "Google Vertex AI"),
    ("CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry"),
];

/// The part of `.claude.json` that holds the answers to "Do you want to use this API key?".
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    custom_api_key_responses: Responses,
}

#[derive(Deserialize)]
struct Responses {
    approved: Vec<String>,
}

/// `claude -p` bills any key that it finds, while a session uses only one that the user approved.
/// This takes any other out of `environment`, and says whether it did.
pub fn remove_unapproved_key(environment: &mut Environment) -> bool {
    let removes = environment.text(KEY).is_some_and(|key| !is_approved(key, environment));
    if removes {
        environment.variables.remove(OsStr::new(KEY));
    }
    removes
}

fn is_approved(key: &str, environment: &Environment) -> bool {
    let saved = || {
        let folder = environment.text("CLAUDE_CONFIG_DIR").or(environment.text("HOME"))?;
        let bytes = std::fs::read(Path::new(folder).join(".claude.json")).ok()?;
        serde_json::from_slice::<Saved>(&bytes).ok()
    };
    let end = key.get(key.len().saturating_sub(REMEMBERED_CHARS)..).unwrap_or(key);
    saved()
        .is_some_and(|saved| saved.custom_api_key_responses.approved.iter().any(|one| one == end))
}

/// Fails while the service lacks a secret that decides where the user's own sessions send text.
pub fn check_nothing_is_withheld(environment: &Environment) -> Result<(), AttemptError> {
    let withheld = environment.text(WITHHELD_VARIABLE).unwrap_or_default().split_whitespace();
    let missing: Vec<_> = withheld.filter(|name| environment.text(name).is_none()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(AttemptError::failed(format!(
        "nothing is sent through `claude`, since the installed service lacks {}, which your own \
         sessions have; set it in the service manager, then run `holdfast service restart`",
        missing.join(" and ")
    )))
}

/// What the variables say of where a call goes and who pays, as the end of a sentence.
pub fn describe(environment: &Environment) -> String {
    let is_on = |name| {
        let value = environment.text(name).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "1" | "true" | "yes" | "on")
    };
    if let Some((_, cloud)) = CLOUDS.iter().find(|(name, _)| is_on(name)) {
        return format!(", on {cloud}");
    }
    let server = environment.text("ANTHROPIC_BASE_URL").map(|url| Server::new(url, Duration::ZERO));
    let place = server.and_then(Result::ok).map(|server| format!(", at {}", server.origin()));
    let payer =
        ["ANTHROPIC_AUTH_TOKEN", KEY].into_iter().find(|name| environment.text(name).is_some());
    place.into_iter().chain(payer.map(|name| format!(", billed to the key in {name}"))).collect()
}
