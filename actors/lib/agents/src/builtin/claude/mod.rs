//! Claude Code. Its registry and transcript give its status, so it has an adapter of its own.

mod adapter;
mod ask;
mod controls;
mod detail;
mod follower;
mod homes;
mod jobs;
mod keybindings;
mod options;
mod registry;
mod rows;
mod schedules;
mod screen;
mod shown_ask;
mod status;
mod tasks;

use crate::definition::Definition;

pub const DEFINITION: Definition = Definition {
    transcript: rows::parse,
    schedules: Some(schedules::has_any),
    more_folders: |config| config.claude.folders.iter().map(|folder| folder.0.clone()).collect(),
    adapter: Some(|config, rules| Box::new(adapter::Claude::new(config, rules))),
    submit_keys: Some(keybindings::submit_keys),
    interrupt_rebinding: keybindings::interrupt_rebinding,
    ..Definition::new("claude", "Claude Code", include_str!("rules.toml"))
};
