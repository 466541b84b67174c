//! Claude Code. Its registry and transcript give its status, so it has an adapter of its own.

mod adapter;
mod ask;
mod controls;
mod detail;
mod follower;
mod homes;
mod integration;
mod jobs;
mod keybindings;
mod options;
#[cfg(test)]
mod paging_tests;
mod plan;
mod registry;
mod requests;
mod rows;
mod schedules;
mod screen;
mod shown_ask;
mod status;
mod tasks;

use crate::definition::Definition;
use crate::native::{EmptyBox, Interface, Pictures};

pub const DEFINITION: Definition = Definition {
    transcript: rows::parse,
    schedules: Some(schedules::has_any),
    more_folders: |config| config.claude.folders.iter().map(|folder| folder.0.clone()).collect(),
    adapter: Some(|config, rules| Box::new(adapter::Claude::new(config, rules))),
    integration: Some(integration::edits),
    plugin: Some(integration::plugin),
    // Only a prompt that goes through the input box gives the conversation a title.
    interface: Some(Interface {
        form: requests::form,
        reply: requests::reply,
        empty_box: EmptyBox::Fill,
        pictures: Pictures::Mentioned,
        connector: None,
        hint: "run `holdfast integrate claude`",
    }),
    submit_keys: Some(keybindings::submit_keys),
    interrupt_rebinding: keybindings::interrupt_rebinding,
    ..Definition::new("claude", "Claude Code", include_str!("rules.toml"))
};
