//! Steering an agent through its own interface, and not by keys.
//!
//! A *link* joins the service to one agent's process. It says what the agent is doing and asking, and
//! takes orders. At its far end is a plugin that polls the service's socket, or a connector in the
//! agent's folder here, which speaks to a daemon or through files.

mod form;
mod links;
mod messages;
pub mod plugin;

use futures_util::future::BoxFuture;
use holdfast_protocol::Home;
use serde_json::Value;

pub use self::form::{Form, Given};
pub(crate) use self::form::{permission, question};
pub use self::links::{Connection, Followed, Link, Links};
pub use self::messages::{Command, Order, Outcome, Picture, Request, State, Window};

/// What is particular to one agent's own interface.
pub struct Interface {
    /// What a request's body asks, if it is of a known kind.
    pub(crate) form: fn(&Value) -> Option<Form>,
    /// The reply to a request's body, given an answer to each of its form's asks.
    pub(crate) reply: fn(&Value, &[Given]) -> Value,
    pub empty_box: EmptyBox,
    pub pictures: Pictures,
    /// Opens the links of an agent that has no plugin. It runs for as long as the service does.
    pub connector: Option<fn(Links, Home) -> BoxFuture<'static, ()>>,
    /// The step that gives an agent with no link one.
    pub hint: &'static str,
}

/// The most faithful way to prompt an agent whose pane has an empty input box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyBox {
    Link,
    /// The link puts the text into the box, and Enter is pressed.
    Fill,
    Keys,
}

/// How an agent takes a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pictures {
    /// Beside the text, through its link.
    Attached,
    /// The same, and by keys as `@"path"` in the text.
    Mentioned,
    /// Through its link, and by keys when a path is pasted alone.
    Pasted,
    /// It takes none, so the text names the file.
    Named,
}
