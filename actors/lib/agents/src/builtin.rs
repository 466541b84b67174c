//! The agents that Holdfast knows by itself. All that is particular to one is in its folder.

mod aider;
mod claude;
mod cline;
mod codex;
mod copilot;
mod gemini;
mod kilo;
mod kimi;
mod opencode;
mod pi;
mod qwen;

use crate::definition::Definition;
use crate::native::Interface;

pub const ALL: &[Definition] = &[
    claude::DEFINITION,
    codex::DEFINITION,
    gemini::DEFINITION,
    opencode::DEFINITION,
    copilot::DEFINITION,
    qwen::DEFINITION,
    kimi::DEFINITION,
    cline::DEFINITION,
    pi::DEFINITION,
    kilo::DEFINITION,
    aider::DEFINITION,
];

/// The built-in agent with this word for it.
pub fn find(kind: &str) -> Option<&'static Definition> {
    ALL.iter().find(|agent| agent.kind == kind)
}

/// The own interface of the built-in agent with this word for it.
pub fn interface(kind: &str) -> Option<&'static Interface> {
    find(kind)?.interface.as_ref()
}
