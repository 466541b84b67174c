//! pi.

use crate::definition::Definition;
use crate::integration::templates::{filled, remove_own, write_own};
use crate::integration::{Edit, folder};

const EXTENSION: &str = include_str!("extension/holdfast.js");
/// How every version of the extension starts.
const SIGNATURE: &str = "// Written by holdfast";

pub const DEFINITION: Definition = Definition {
    transcript: crate::mapping::parser!(include_str!("transcript.toml")),
    integration: Some(edits),
    ..Definition::new("pi", "pi", include_str!("rules.toml"))
};

fn edits() -> anyhow::Result<Vec<Edit>> {
    Ok(vec![Edit {
        path: folder("PI_CODING_AGENT_DIR", ".pi/agent")?.join("extensions/holdfast.js"),
        add: |text, reporter| write_own(text, SIGNATURE, filled(EXTENSION, reporter)),
        remove: |text| Ok(remove_own(text, SIGNATURE)),
    }])
}
