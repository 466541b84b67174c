//! Kimi Code.

use crate::definition::Definition;
use crate::integration::{Edit, folder, templates};

pub const DEFINITION: Definition = Definition {
    transcript: crate::mapping::parser!(include_str!("transcript.toml")),
    integration: Some(edits),
    terminal_reset: crate::definition::INLINE_RESET,
    ..Definition::new("kimi", "Kimi Code", include_str!("rules.toml"))
};

fn edits() -> anyhow::Result<Vec<Edit>> {
    Ok(vec![Edit::new(
        folder("KIMI_CODE_HOME", ".kimi-code")?.join("config.toml"),
        |text, reporter| templates::append(text, include_str!("hooks.toml"), reporter),
        |text| Ok(templates::without_block(text)),
    )])
}
