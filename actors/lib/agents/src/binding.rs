//! Proving which conversation a pane has, for an agent that has a way of its own.

use std::path::PathBuf;

use crate::rules::Signs;

/// A proved conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub conversation: String,
    /// With none, the screen is the evidence.
    pub transcript: Option<PathBuf>,
    pub title: Option<String>,
}

/// What a binder can see of the agent's pane.
pub struct Pane<'a> {
    pub screen: &'a str,
    pub signs: &'a Signs,
    pub shows_input: bool,
    /// Whether this process has ever drawn something that its rules know.
    pub has_drawn: bool,
    /// The conversation that the agent's link names.
    pub linked: Option<&'a str>,
}

/// An agent's own way of proving its conversation, where a report cannot.
pub trait Binder: Send {
    /// The conversation, or why it is unverified and what would mend that.
    fn bind(&mut self, pane: &Pane) -> Result<Binding, String>;
}
