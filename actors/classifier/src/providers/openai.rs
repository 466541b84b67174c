//! OpenAI's Chat Completions API, which Ollama, llama.cpp and many others serve too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use holdfast_config::Model;
use holdfast_wire::classifier::Prompt;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::api::Api;
use super::ollama;
use crate::answer::{self, Attempt, AttemptError, Retry, Tokens};

const NEW_LIMIT: &str = "max_completion_tokens";

pub struct OpenAi {
    pub api: Api,
    /// OpenAI's reasoning models refuse `max_tokens`, and other servers may ignore its successor
    /// and run on without limit. So those get the old name until one asks for the new.
    wants_new_limit: AtomicBool,
}

impl OpenAi {
    pub fn new(
        model: &Model,
        key: Option<String>,
        timeout: Duration,
    ) -> Result<OpenAi, AttemptError> {
        let api = Api::new(model, "https://api.openai.com", key, timeout)?;
        Ok(OpenAi { wants_new_limit: (api.server.host() == "api.openai.com").into(), api })
    }

    pub async fn attempt(&self, prompt: &Prompt) -> Result<Attempt, AttemptError> {
        let root = match self.api.server.path().trim_end_matches("/chat/completions") {
            "" => "/v1",
            root => root,
        };
        let bearer = self.api.key.iter().map(|key| ("authorization", format!("Bearer {key}")));
        let headers: Vec<_> = bearer.collect();
        let limit =
            if self.wants_new_limit.load(Ordering::Relaxed) { NEW_LIMIT } else { "max_tokens" };
        let cap = self.api.output_tokens();
        let body = format!(
            r#"{{"model":{},"{limit}":{cap},"messages":{},"response_format":{{"type":"json_schema","json_schema":{{"name":"answer","strict":true,"schema":{}}}}}}}"#,
            json!(self.api.model),
            json!([
                { "role": "system", "content": prompt.system },
                { "role": "user", "content": prompt.prompt },
            ]),
            prompt.schema,
        );
        match self.api.post(&format!("{root}/chat/completions"), &headers, body).await {
            Ok(reply) => {
                let mut attempt = read(&reply);
                if let Some(error) = ollama::overflow(&self.api, root, &headers, &reply).await {
                    attempt.json = Err(error);
                } else if ran_out_thinking(&reply) {
                    attempt.json = Err(self.api.ran_out_thinking(cap));
                }
                Ok(attempt)
            }
            Err(error) if limit != NEW_LIMIT && error.message.contains(NEW_LIMIT) => {
                self.wants_new_limit.store(true, Ordering::Relaxed);
                Err(AttemptError { retry: Retry::At(Instant::now()), ..error })
            }
            Err(error) => Err(error),
        }
    }
}

/// OpenAI only counts thinking. Other servers return it in a field of its own, or in the text.
fn ran_out_thinking(reply: &Value) -> bool {
    let (choice, details) = (&reply["choices"][0], &reply["usage"]["completion_tokens_details"]);
    let text = |field: &str| choice["message"][field].as_str().unwrap_or_default().trim_start();
    choice["finish_reason"] == "length"
        && (details["reasoning_tokens"].as_u64() > Some(0)
            || !text("reasoning").is_empty()
            || !text("reasoning_content").is_empty()
            || text("content").starts_with("<think>"))
}

fn read(reply: &Value) -> Attempt {
    let (choice, usage) = (&reply["choices"][0], &reply["usage"]);
    let message = &choice["message"];
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let json = match choice["finish_reason"].as_str() {
        _ if message["refusal"].as_str().is_some_and(|why| !why.is_empty()) => {
            Err(AttemptError::refused())
        }
        Some("content_filter") => Err(AttemptError::refused()),
        Some("length") => Err(AttemptError::cut_off()),
        _ => answer::object_in(&text),
    };
    let (input, output) = (usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64());
    Attempt { json, tokens: Tokens { input, output } }
}
