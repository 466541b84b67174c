//! Gemini CLI.

mod integration;
mod keybindings;
mod rows;

use crate::definition::Definition;

pub const DEFINITION: Definition = Definition {
    transcript: rows::parse,
    integration: Some(integration::edits),
    terminal_reset: crate::definition::INLINE_RESET,
    submit_keys: Some(keybindings::submit_keys),
    ..Definition::new("gemini", "Gemini CLI", include_str!("rules.toml"))
};
