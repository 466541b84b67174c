//! Kimi Code.

use crate::definition::Definition;

pub const DEFINITION: Definition = Definition {
    transcript: crate::mapping::parser!(include_str!("transcript.toml")),
    integration: Some(|| {
        crate::integration::templates::appended(
            "KIMI_CODE_HOME",
            ".kimi-code",
            "config.toml",
            |text, reporter| {
                crate::integration::templates::append(text, include_str!("hooks.toml"), reporter)
            },
        )
    }),
    terminal_reset: crate::definition::INLINE_RESET,
    ..Definition::new("kimi", "Kimi Code", include_str!("rules.toml"))
};
