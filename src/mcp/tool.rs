//! What every tool has, and is given.

use std::sync::Arc;

use holdfast_config::{Mcp, McpTool, Settings};
use holdfast_protocol::{Failure, FailureKind};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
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
        let done = steering::run(self.service, session, operation, self.caller())?;
        Ok(serde_json::to_value(done.confirmed()?)?)
    }
}

/// The arguments of a tool that takes only a session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneSession {
    /// An id, a name, or a tmux pane id.
    pub session: String,
}

/// What a tool does with its arguments. It gives text for the assistant to read, or an object.
type Handler<A> = fn(&Call, A) -> anyhow::Result<Value>;
type JsonHandler = dyn Fn(&Call, JsonObject) -> anyhow::Result<Value> + Send + Sync;

#[derive(Clone)]
pub struct Tool {
    pub listing: rmcp::model::Tool,
    /// What `[mcp] allow` must name before it is offered.
    pub permission: Option<McpTool>,
    handler: Arc<JsonHandler>,
}

impl Tool {
    /// A tool that changes nothing.
    pub fn reading<A>(name: &'static str, about: &'static str, handler: Handler<A>) -> Tool
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        let listing = rmcp::model::Tool::new(name, about, JsonObject::new());
        let usage = |error| Failure::new(FailureKind::Usage, format!("{error}"));
        let handler = Arc::new(move |call: &Call, arguments: JsonObject| {
            let arguments = serde_path_to_error::deserialize(Value::Object(arguments));
            handler(call, arguments.map_err(usage)?)
        });
        let hints = ToolAnnotations::new().read_only(true).open_world(false);
        Tool {
            listing: listing.with_input_schema::<A>().annotate(hints),
            permission: None,
            handler,
        }
    }

    /// A tool that presses keys in a session, or changes anything else.
    pub fn acting<A>(name: &'static str, about: &'static str, handler: Handler<A>) -> Tool
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        let tool = Tool::reading(name, about, handler);
        let hints = ToolAnnotations::new().read_only(false).open_world(true);
        Tool { listing: tool.listing.annotate(hints), ..tool }
    }

    /// The same tool, off until the user allows it.
    pub fn needing(self, permission: McpTool) -> Tool {
        Tool { permission: Some(permission), ..self }
    }

    pub fn run(&self, call: &Call, arguments: JsonObject) -> anyhow::Result<Value> {
        if let Some(permission) = self.permission
            && !call.allowed()?.allow.contains(&permission)
        {
            let name = &self.listing.name;
            let message =
                format!("this tool is off until the user adds {name:?} to `allow` under [mcp]");
            return Err(Failure::new(FailureKind::Refused, message).into());
        }
        (self.handler)(call, arguments)
    }
}
