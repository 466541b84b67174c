//! Kilo. It takes opencode's plugin.

use crate::definition::Definition;
use crate::native::Interface;

pub const DEFINITION: Definition = Definition {
    integration: Some(|| super::opencode::integration::edits_of("KILO_CONFIG_DIR", "kilo")),
    interface: Some(Interface {
        hint: "run `holdfast integrate kilo` and restart it",
        ..super::opencode::INTERFACE
    }),
    ..Definition::new("kilo", "Kilo", include_str!("rules.toml"))
};
