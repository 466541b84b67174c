//! What the two HTTP providers share: their settings, and what an error status means.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use holdfast_config::{Model, Provider};
use holdfast_http::{Response, Server};
use holdfast_wire::classifier::Cause;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use crate::answer::{AttemptError, Retry};

/// An answer takes a few hundred. Some models refuse a higher cap, and a small one may ramble.
const OUTPUT_TOKENS: u32 = 4096;
/// Thinking counts against the same cap, so a model that has run out while thinking gets this.
const OUTPUT_TOKENS_WITH_THINKING: u32 = 16_384;
/// The longest `Retry-After` that is believed, so that one bad header cannot end all calls.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(900);
/// How Anthropic, OpenAI, llama.cpp, Ollama, vLLM and LM Studio say that a prompt does not fit.
const TOO_LONG: &[&str] =
    &["prompt is too long", "context length", "context size", "context window", "context limit"];
/// OpenAI's and Azure's codes for a prompt that they will not pass to the model.
const DECLINED: &[&str] = &["content_filter", "content_policy_violation", "invalid_prompt"];

pub struct Api {
    pub server: Server,
    pub model: String,
    pub key: Option<String>,
    output_tokens: AtomicU32,
}

impl Api {
    pub fn new(
        model: &Model,
        default_url: &str,
        key: Option<String>,
        timeout: Duration,
    ) -> Result<Api, AttemptError> {
        let provider = name(model.provider);
        let needs = |what| AttemptError::failed(format!("the {provider} provider needs {what}"));
        let name = model.name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| needs("`model.name`, the model to call"))?;
        if key.is_none() && model.base_url.is_none() {
            return Err(needs("`model.api_key_env`, the variable that holds your key"));
        }
        let server =
            Server::new(model.base_url.as_ref().map_or(default_url, |url| &url.0), timeout)
                .map_err(|error| AttemptError::failed(format!("`model.base_url` is {error}")))?;
        Ok(Api { server, model: name.to_owned(), key, output_tokens: OUTPUT_TOKENS.into() })
    }

    /// The cap for the next request.
    pub fn output_tokens(&self) -> u32 {
        self.output_tokens.load(Ordering::Relaxed)
    }

    /// The error for a model that thought, and reached `cap`. The first time, the cap is raised.
    pub fn ran_out_thinking(&self, cap: u32) -> AttemptError {
        self.output_tokens.store(OUTPUT_TOKENS_WITH_THINKING, Ordering::Relaxed);
        let is_raised = cap < OUTPUT_TOKENS_WITH_THINKING;
        let retry = if is_raised { Retry::At(Instant::now()) } else { Retry::Never };
        let message = format!("the model's thinking left no room for its answer in {cap} tokens");
        AttemptError { retry, ..AttemptError::new(Cause::Oversized, message) }
    }

    pub fn destination(&self) -> String {
        format!("{} at {}", self.model, self.server.origin())
    }

    /// The JSON of a successful response.
    pub async fn post(
        &self,
        path: &str,
        headers: &[(&'static str, String)],
        body: String,
    ) -> Result<Value, AttemptError> {
        let sent = self.server.request(path, headers, Some(body)).await;
        let response = sent.map_err(|error| match error {
            holdfast_http::Error::Unreachable(message) => AttemptError::transient(message),
            other => AttemptError::failed(other.to_string()),
        })?;
        match serde_json::from_slice::<Value>(&response.body) {
            // Some gateways report an error under status 200.
            Ok(body) if response.status == 200 && body["error"].is_null() => Ok(body),
            body => {
                // The server may have refused the raised cap, which must not fail every later call.
                if matches!(response.status, 400 | 422) {
                    self.output_tokens.store(OUTPUT_TOKENS, Ordering::Relaxed);
                }
                Err(self.explain(path, &response, &body.unwrap_or_default()))
            }
        }
    }

    fn explain(&self, path: &str, response: &Response, body: &Value) -> AttemptError {
        let (status, error) = (response.status, &body["error"]);
        let words = [&error["message"], error, &body["message"], &body["detail"]];
        let words = words.into_iter().find_map(Value::as_str);
        let code = error["code"].as_str().unwrap_or_default();
        let is_too_long = code == "context_length_exceeded" || words.is_some_and(says_too_long);
        let why = match status {
            413 => return AttemptError::too_long(),
            _ if status != 429 && is_too_long => return AttemptError::too_long(),
            _ if DECLINED.contains(&code) => return AttemptError::refused(),
            300..=399 => "a redirect, which is not followed; check `model.base_url`",
            // The server's own words here tend to quote part of the key.
            401 if self.key.is_some() => "the key in `model.api_key_env` was not accepted",
            401 => "it needs a key; name its variable in `model.api_key_env`",
            200 | 404 | 405 => words.unwrap_or("not this provider's API; check `model.base_url`"),
            _ => words.unwrap_or("it gave no reason"),
        };
        let is_transient = match response.header("x-should-retry") {
            Some(advice) => advice == "true",
            None => is_transient(status.into()) && code != "insufficient_quota",
        };
        let retry = match response.retry_after(Timestamp::now()) {
            _ if !is_transient => Retry::Never,
            Some(wait) => Retry::At(Instant::now() + wait.min(MAX_RETRY_AFTER)),
            None => Retry::Soon,
        };
        let origin = self.server.origin();
        AttemptError {
            retry,
            ..AttemptError::failed(format!("{origin}{path} answered {status}: {why}"))
        }
    }
}

/// The statuses that both official SDKs retry.
pub fn is_transient(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

pub fn says_too_long(words: &str) -> bool {
    let words = words.to_lowercase();
    TOO_LONG.iter().any(|phrase| words.contains(phrase))
}

/// The provider's name in the settings; for `auto`, that of the one it stands for.
pub fn name(provider: Provider) -> &'static str {
    match provider {
        Provider::Off => "off",
        Provider::Auto | Provider::ClaudeCli => "claude-cli",
        Provider::Anthropic => "anthropic",
        Provider::Openai => "openai",
        Provider::Command => "command",
    }
}
