//! The provider that the settings name, ready to be called.

mod anthropic;
pub(crate) mod api;
mod claude_account;
pub(crate) mod claude_cli;
pub(crate) mod claude_session;
mod claude_variables;
mod command;
mod ollama;
mod openai;

use std::path::Path;
use std::time::Duration;

use holdfast_config::{Model, Provider};
use holdfast_protocol::text;
use holdfast_wire::classifier::{Cause, Prompt};
use serde_json::{Map, Value};

use self::api::Api;
use self::claude_cli::ClaudeCli;
use self::claude_session::Account;
use crate::answer::{Attempt, AttemptError};
use crate::environment::Environment;

/// For one attempt. A local model on a CPU needs most of it.
const TIMEOUT: Duration = Duration::from_secs(90);
/// Room for an error's cause, and not for a page of HTML.
const MAX_MESSAGE_CHARS: usize = 300;
const HOW_TO_CHOOSE: &str = "set `provider` under [model] in config.toml to claude-cli, \
                             anthropic, openai or command";

pub struct Backend {
    kind: Kind,
    key: Option<String>,
    timeout: Duration,
}

enum Kind {
    ClaudeCli(ClaudeCli),
    Anthropic(Api),
    OpenAi(openai::OpenAi),
    Command(command::Command),
}

impl Backend {
    /// Fails with what the user has to set. It makes no call.
    pub fn new(model: &Model, environment: &Environment) -> Result<Backend, AttemptError> {
        Backend::with_timeout(model, environment, TIMEOUT)
    }

    fn with_timeout(
        model: &Model,
        environment: &Environment,
        timeout: Duration,
    ) -> Result<Backend, AttemptError> {
        let off = |why: &str| {
            let note = format!("{why}; for summaries and pull requests, {HOW_TO_CHOOSE}");
            AttemptError::new(Cause::NoProvider, note)
        };
        let absent = "`claude` is not on the service's PATH";
        let key = || key(model, environment);
        let kind = match model.provider {
            Provider::Off => return Err(off("the model is off")),
            Provider::Auto | Provider::ClaudeCli => {
                match environment.program(claude_cli::PROGRAM) {
                    Some(program) => Kind::ClaudeCli(ClaudeCli::new(program, model, environment)?),
                    None if model.provider == Provider::Auto => return Err(off(absent)),
                    None => return Err(AttemptError::failed(absent)),
                }
            }
            Provider::Anthropic => {
                Kind::Anthropic(Api::new(model, anthropic::DEFAULT_URL, key()?, timeout)?)
            }
            Provider::Openai => Kind::OpenAi(openai::OpenAi::new(model, key()?, timeout)?),
            Provider::Command => Kind::Command(command::Command::find(model, environment)?),
        };
        Ok(Backend { kind, key: key().ok().flatten(), timeout })
    }

    /// Where sessions' text goes.
    pub fn destination(&self) -> String {
        let destination = match &self.kind {
            Kind::ClaudeCli(claude) => claude.destination.clone(),
            Kind::Anthropic(api) | Kind::OpenAi(openai::OpenAi { api, .. }) => api.destination(),
            Kind::Command(command) => command.destination(),
        };
        self.redacted(&[], &destination)
    }

    /// The program that it runs, if it runs one.
    pub fn program(&self) -> Option<&Path> {
        match &self.kind {
            Kind::ClaudeCli(claude) => Some(&claude.program),
            Kind::Command(command) => Some(&command.program),
            Kind::Anthropic(_) | Kind::OpenAi(_) => None,
        }
    }

    /// One attempt for text that is no session's.
    pub async fn attempt(&self, prompt: &Prompt) -> Attempt {
        self.attempt_for(None, prompt).await
    }

    /// Only the provider `auto` uses the session's account. Any other goes where the settings say.
    pub async fn attempt_for(&self, session: Option<&Account>, prompt: &Prompt) -> Attempt {
        // Providers write the schema into their requests as it is, to keep its properties' order.
        if let Err(error) = serde_json::from_str::<Map<String, Value>>(&prompt.schema) {
            return AttemptError::failed(format!("the schema is not a JSON object: {error}"))
                .into();
        }
        let made = match &self.kind {
            Kind::ClaudeCli(claude) => claude.attempt(session, prompt, self.timeout).await,
            Kind::Anthropic(api) => anthropic::attempt(api, prompt).await,
            Kind::OpenAi(openai) => openai.attempt(prompt).await,
            Kind::Command(command) => command.attempt(prompt, self.timeout).await,
        };
        let mut attempt = made.unwrap_or_else(Attempt::from);
        if let Err(error) = &mut attempt.json {
            let secrets = session.map_or(&[][..], |account| &account.secrets);
            error.message = self.redacted(secrets, &error.message);
        }
        attempt
    }

    /// Servers and programs quote what they were sent, the key included.
    fn redacted(&self, secrets: &[String], message: &str) -> String {
        let mask = |message: String, key: &String| message.replace(key, "[key]");
        let masked = self.key.iter().chain(secrets).fold(text::plain(message), mask);
        text::line(&masked, MAX_MESSAGE_CHARS)
    }
}

fn key(model: &Model, environment: &Environment) -> Result<Option<String>, AttemptError> {
    let Some(name) = &model.api_key_env else { return Ok(None) };
    let is_name = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    match environment.text(name) {
        Some(key) => Ok(Some(key.to_owned())),
        None if name.bytes().all(is_name) => Err(AttemptError::failed(format!(
            "the service has no variable {name}, which `model.api_key_env` names; \
             set it, and run `holdfast service restart`"
        ))),
        // This may be the key itself, so it is not repeated.
        None => Err(AttemptError::failed(
            "`model.api_key_env` names no variable of the service; it takes a name, not the key",
        )),
    }
}

#[cfg(test)]
mod tests;
