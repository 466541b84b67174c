//! pi.

use crate::definition::Definition;
use crate::integration::templates::{filled, remove_own, write_own};
use crate::integration::{Edit, folder};
use crate::native::plugin::assembled;
use crate::native::{EmptyBox, Interface, Pictures};

const EXTENSION: &str = include_str!("extension/holdfast.js");
const PARTS: &[(&str, &str)] = &[("steering.js", include_str!("extension/steering.js"))];
/// How every version of the extension starts.
const SIGNATURE: &str = "// Written by holdfast";

pub const DEFINITION: Definition = Definition {
    transcript: crate::mapping::parser!(include_str!("transcript.toml")),
    integration: Some(edits),
    // pi asks nothing before it uses a tool.
    interface: Some(Interface {
        form: |_| None,
        reply: |_, _| serde_json::Value::Null,
        empty_box: EmptyBox::Link,
        pictures: Pictures::Attached,
        connector: None,
        hint: "run `holdfast integrate pi` and restart it",
    }),
    ..Definition::new("pi", "pi", include_str!("rules.toml"))
};

fn edits() -> anyhow::Result<Vec<Edit>> {
    Ok(vec![Edit::new(
        folder("PI_CODING_AGENT_DIR", ".pi/agent")?.join("extensions/holdfast.js"),
        |text, reporter| {
            write_own(text, SIGNATURE, filled(&assembled(EXTENSION, PARTS, reporter), reporter))
        },
        |text| Ok(remove_own(text, SIGNATURE)),
    )])
}
