//! Codex CLI.

mod integration;
mod rows;
mod thread;

use crate::definition::Definition;

pub const DEFINITION: Definition = Definition {
    transcript: rows::parse,
    binder: Some(|process| Box::new(thread::Codex::new(process))),
    integration: Some(integration::edits),
    terminal_reset: crate::definition::FULL_SCREEN_RESET,
    ..Definition::new("codex", "Codex", include_str!("rules.toml"))
};
