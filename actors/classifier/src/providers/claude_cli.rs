//! The user's own `claude` command, with their login, and with no tools, hooks or transcript.

use std::path::PathBuf;
use std::time::Duration;

use holdfast_config::{Model, Provider};
use holdfast_wire::classifier::Prompt;
use serde_json::Value;

use super::claude_session::Account;
use super::{anthropic, api, claude_account};
use crate::answer::{Attempt, AttemptError, Tokens};
use crate::environment::Environment;
use crate::{answer, child};

pub const PROGRAM: &str = "claude";
const DEFAULT_MODEL: &str = "haiku";
/// `claude`'s usual ten retries would outlast our timeout and hide the cause. It needs one to renew a login.
const OWN_RETRIES: (&str, &str) = ("CLAUDE_CODE_MAX_RETRIES", "1");

pub struct ClaudeCli {
    pub program: PathBuf,
    model: String,
    environment: Environment,
    /// Whether `model.api_key_env` names the service's API key.
    is_key_named: bool,
    /// Whether a session's text goes through that session's account, and not the service's.
    follows_sessions: bool,
    pub destination: String,
}

impl ClaudeCli {
    pub fn new(
        program: PathBuf,
        model: &Model,
        environment: &Environment,
    ) -> Result<ClaudeCli, AttemptError> {
        let mut claude = ClaudeCli {
            program,
            model: model.name.clone().unwrap_or_else(|| DEFAULT_MODEL.into()),
            environment: environment.clone(),
            is_key_named: model.api_key_env.as_deref() == Some(claude_account::KEY),
            follows_sessions: model.provider == Provider::Auto,
            destination: String::new(),
        };
        claude.environment.variables.insert(OWN_RETRIES.0.into(), OWN_RETRIES.1.into());
        let account = match claude.follows_sessions {
            true => ", on each session's own account".to_owned(),
            false => claude_account::describe(&claude.environment_for(None)?.0),
        };
        claude.destination = format!("{} through your own `claude` command{account}", claude.model);
        Ok(claude)
    }

    /// The variables for a call, and whether an API key was taken out of them.
    fn environment_for(
        &self,
        session: Option<&Account>,
    ) -> Result<(Environment, bool), AttemptError> {
        let (mut environment, is_key_named) = match session.filter(|_| self.follows_sessions) {
            Some(account) => (account.applied_to(&self.environment), false),
            None => {
                claude_account::check_nothing_is_withheld(&self.environment)?;
                (self.environment.clone(), self.is_key_named)
            }
        };
        let has_unused_key =
            !is_key_named && claude_account::remove_unapproved_key(&mut environment);
        Ok((environment, has_unused_key))
    }

    /// A user who has a key and no login should hear why the key was not tried.
    fn explain(mut error: AttemptError, has_unused_key: bool) -> AttemptError {
        if has_unused_key && error.message.contains("/login") {
            let key = claude_account::KEY;
            error.message += &format!(
                "; {key} is used only once you approve it in Claude Code, or name it in \
                 `model.api_key_env`"
            );
        }
        error
    }

    pub async fn attempt(
        &self,
        session: Option<&Account>,
        prompt: &Prompt,
        timeout: Duration,
    ) -> Result<Attempt, AttemptError> {
        let (environment, has_unused_key) = self.environment_for(session)?;
        let arguments = [
            &["-p", "--safe-mode", "--no-session-persistence"][..],
            &["--tools", ""],
            &["--model", &self.model],
            &["--output-format", "json"],
            &["--json-schema", &prompt.schema],
            &["--system-prompt", &prompt.system],
        ]
        .concat();
        let output =
            child::run(&self.program, &arguments, &prompt.prompt, &environment, timeout).await?;
        let Some(result) = result_in(&output.stdout) else {
            return Err(match output.status.code() {
                Some(0) => AttemptError::failed("claude printed no result"),
                Some(_) => AttemptError::failed(output.complaint("claude")),
                None => AttemptError::transient(output.complaint("claude")),
            });
        };
        let json = read(&result).map_err(|error| Self::explain(error, has_unused_key));
        Ok(Attempt { json, tokens: Tokens::of_anthropic(&result["usage"]) })
    }
}

/// With `verbose` set it prints a list of messages, and a wrapper may print lines of its own.
fn result_in(stdout: &str) -> Option<Value> {
    let values = stdout.lines().filter_map(|line| serde_json::from_str(line).ok());
    let mut messages = values.flat_map(|value| match value {
        Value::Array(messages) => messages,
        message => vec![message],
    });
    messages.rfind(|message| message["type"] == "result")
}

fn read(result: &Value) -> Result<String, AttemptError> {
    let words = [&result["result"], &result["errors"][0], &result["subtype"]];
    let words = words.into_iter().find_map(Value::as_str).unwrap_or_default();
    if let Some(error) = anthropic::early_stop(result["stop_reason"].as_str()) {
        return Err(error);
    }
    if result["is_error"] != true {
        return match &result["structured_output"] {
            Value::Null => answer::object_in(words),
            object => answer::object_in(&object.to_string()),
        };
    }
    let message = format!("claude failed: {words}");
    Err(match result["api_error_status"].as_u64() {
        Some(413) => AttemptError::too_long(),
        _ if api::says_too_long(words) => AttemptError::too_long(),
        _ if words.contains("output token maximum") => AttemptError::cut_off(),
        Some(status) if api::is_transient(status) => AttemptError::transient(message),
        // An error of the API with no status is one of the connection.
        None if words.starts_with("API Error") => AttemptError::transient(message),
        _ => AttemptError::failed(message),
    })
}

/// The only agent that `auto` serves: its text already goes wherever `claude` sends it.
pub const AUTO_AGENT: &str = "claude";
