//! Codex CLI.

mod daemon;
mod integration;
mod permissions;
mod requests;
mod rows;
mod settings;
mod thread;

use crate::definition::Definition;
use crate::native::{EmptyBox, Interface, Pictures};

pub const DEFINITION: Definition = Definition {
    transcript: rows::parse,
    binder: Some(|process| Box::new(thread::Codex::new(process))),
    integration: Some(integration::edits),
    interface: Some(Interface {
        form: requests::form,
        reply: requests::reply,
        empty_box: EmptyBox::Link,
        pictures: Pictures::Pasted,
        connector: Some(|links, _| Box::pin(daemon::connect(links))),
        hint: "quit it while it is idle, and run `codex resume` without `-c` or `--no-daemon`; it then has its daemon's key and variables",
    }),
    daemon: Some(daemon::DAEMON),
    key_variables: settings::key_variables,
    fork_permissions: permissions::for_fork,
    terminal_reset: crate::definition::FULL_SCREEN_RESET,
    ..Definition::new("codex", "Codex", include_str!("rules.toml"))
};
