//! What every tool has, and is given.

use holdfast_config::{Mcp, McpTool, Settings};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::client::service::Service;
use crate::client::steering::{self, Worded};
use crate::client::typing::Caller;

/// What a tool has to work with.
pub(crate) struct Call<'a> {
    pub service: &'a Service,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Call<'_> {
    /// Read for each call, so that a permission which the user takes back ends at once.
    pub fn allowed(&self) -> anyhow::Result<Mcp> {
        Ok(Settings::load(self.service.home.config_file())?.config.mcp)
    }

    pub fn caller(&self) -> Caller<'_> {
        Caller { has_gone: self.is_cancelled, ..Caller::default() }
    }

    /// Runs an operation on one session.
    pub fn steer(&self, session: &str, operation: impl Worded) -> anyhow::Result<Value> {
        Ok(serde_json::to_value(
            steering::run(self.service, session, operation, self.caller())?.confirmed()?,
        )?)
    }
}

/// A tool's arguments, and what it does with them.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const ABOUT: &str;
    /// Whether it presses keys in a session, or changes anything else.
    const TYPES: bool = false;

    /// What `[mcp] allow` must name before it is offered.
    const PERMISSION: Option<McpTool> = None;

    /// Gives text for the assistant to read, or an object.
    fn run(self, call: &Call) -> anyhow::Result<Value>;
}
