//! The result of one attempt, and finding the JSON object in what a model said.

use holdfast_wire::classifier::{Cause, Unanswered};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::time::Instant;

/// One request to a provider. One that fails can cost tokens too.
#[derive(Debug)]
pub struct Attempt {
    pub json: Result<String, AttemptError>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

impl Tokens {
    /// From Anthropic's `usage`, which counts cached input apart.
    pub fn of_anthropic(usage: &Value) -> Tokens {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        Tokens {
            input: inputs.iter().filter_map(|key| usage[key].as_u64()).reduce(u64::saturating_add),
            output: usage["output_tokens"].as_u64(),
        }
    }
}

/// Why an attempt has no answer.
#[derive(Clone, Debug, PartialEq)]
pub struct AttemptError {
    pub cause: Cause,
    pub message: String,
    pub retry: Retry,
}

impl AttemptError {
    pub fn new(cause: Cause, message: impl Into<String>) -> AttemptError {
        AttemptError { cause, message: message.into(), retry: Retry::Never }
    }

    pub fn failed(message: impl Into<String>) -> AttemptError {
        AttemptError::new(Cause::Failed, message)
    }

    /// A failure that is worth a retry.
    pub fn transient(message: impl Into<String>) -> AttemptError {
        AttemptError { retry: Retry::Soon, ..AttemptError::failed(message) }
    }

    pub fn cut_off() -> AttemptError {
        AttemptError::new(Cause::Oversized, "the model's answer was cut off")
    }

    pub fn too_long() -> AttemptError {
        AttemptError::new(Cause::Oversized, "the prompt is too long for the model")
    }

    pub fn refused() -> AttemptError {
        AttemptError::new(Cause::Refused, "the model declined this session's text")
    }
}

impl From<AttemptError> for Attempt {
    fn from(error: AttemptError) -> Attempt {
        Attempt { json: Err(error), tokens: Tokens::default() }
    }
}

impl From<AttemptError> for Unanswered {
    fn from(AttemptError { cause, message, .. }: AttemptError) -> Unanswered {
        Unanswered { cause, message }
    }
}

/// The JSON object that `text` is. Servers that do not enforce a schema leave a model's thinking
/// or a code fence around it. An object in the midst of prose is not taken: it may be a quotation.
pub fn object_in(text: &str) -> Result<String, AttemptError> {
    let mut text = text.trim();
    if let Some(thinking) = text.strip_prefix("<think>") {
        text = thinking.split_once("</think>").ok_or_else(AttemptError::cut_off)?.1.trim();
    }
    if !text.starts_with('{')
        && let Some((_, fenced)) = text.split_once("```")
    {
        let inside = fenced.rsplit_once("```").map_or(fenced, |(inside, _)| inside);
        text = inside.trim_start_matches(char::is_alphabetic).trim();
    }
    match (text.starts_with('{'), serde_json::from_str::<IgnoredAny>(text)) {
        (true, Ok(_)) => Ok(text.to_owned()),
        (true, Err(error)) if error.is_eof() => Err(AttemptError::cut_off()),
        _ if text.is_empty() => Err(AttemptError::failed("the model's answer is empty")),
        _ => Err(AttemptError::failed("the model's answer is not a JSON object")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    Soon,
    /// At the time that the provider has named.
    At(Instant),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_found_inside_a_fence_or_after_thinking() {
        let object = r#"{"a": "```"}"#;
        for wrapped in
            [" @\n", "```json\n@\n```", "Here it is:\n```\n@\n```\nDone.", "<think>{}</think>\n@"]
        {
            assert_eq!(object_in(&wrapped.replace('@', object)).as_deref(), Ok(object));
        }
    }

    #[test]
    fn half_an_object_is_cut_off_and_anything_else_has_failed() {
        for half in [r#"{"a": ["#, "```json\n{\"a\": \"b", "<think>So"] {
            assert_eq!(object_in(half), Err(AttemptError::cut_off()), "{half}");
        }
        for other in ["", "[]", "null", "{a}", "{} {}", r#"The log says {"a": 1}"#] {
            assert_eq!(object_in(other).unwrap_err().cause, Cause::Failed, "{other}");
        }
    }
}
