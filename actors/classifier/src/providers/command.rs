//! The user's own program: the prompt on its input, the answer on its output.

use std::path::PathBuf;
use std::time::Duration;

use holdfast_config::Model;
use holdfast_wire::classifier::Prompt;
use serde_json::json;

use crate::answer::{Attempt, AttemptError, Tokens};
use crate::environment::Environment;
use crate::{answer, child};

// From sysexits.h.
const EX_DATAERR: i32 = 65;
const EX_TEMPFAIL: i32 = 75;
const EX_NOPERM: i32 = 77;

pub struct Command {
    pub program: PathBuf,
    arguments: Vec<String>,
    environment: Environment,
}

impl Command {
    pub fn find(model: &Model, environment: &Environment) -> Result<Command, AttemptError> {
        let unset = "the command provider needs `model.command`, a program and its arguments";
        let (name, arguments) =
            model.command.split_first().ok_or_else(|| AttemptError::failed(unset))?;
        let program = environment.program(name).ok_or_else(|| {
            AttemptError::failed(format!(
                "`model.command` starts with {name:?}, which is no program on the service's PATH, \
                 nor the path of one from / or ~/"
            ))
        })?;
        Ok(Command { program, arguments: arguments.to_vec(), environment: environment.clone() })
    }

    /// Without the arguments, which may hold a key.
    pub fn destination(&self) -> String {
        format!("the command {}", self.program.display())
    }

    pub async fn attempt(
        &self,
        prompt: &Prompt,
        timeout: Duration,
    ) -> Result<Attempt, AttemptError> {
        let (system, text, schema) = (json!(prompt.system), json!(prompt.prompt), &prompt.schema);
        // In valid JSON a line break can only be white space, and readers may want one line.
        let schema = schema.replace(['\n', '\r'], " ");
        let input = format!("{{\"system\":{system},\"prompt\":{text},\"schema\":{schema}}}\n");
        let arguments: Vec<_> = self.arguments.iter().map(String::as_str).collect();
        let output =
            child::run(&self.program, &arguments, &input, &self.environment, timeout).await?;
        let json = match output.status.code() {
            Some(0) => answer::object_in(&output.stdout),
            Some(EX_DATAERR) => Err(AttemptError::too_long()),
            Some(EX_NOPERM) => Err(AttemptError::refused()),
            Some(EX_TEMPFAIL) | None => {
                Err(AttemptError::transient(output.complaint(&self.destination())))
            }
            Some(_) => Err(AttemptError::failed(output.complaint(&self.destination()))),
        };
        Ok(Attempt { json, tokens: Tokens::default() })
    }
}
