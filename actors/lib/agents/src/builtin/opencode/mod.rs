//! opencode. Its plugin writes a transcript in the neutral format.

pub(super) mod integration;
mod requests;

use crate::definition::Definition;
use crate::native::{EmptyBox, Interface, Pictures};

pub(super) const INTERFACE: Interface = Interface {
    form: requests::form,
    reply: requests::reply,
    empty_box: EmptyBox::Link,
    pictures: Pictures::Attached,
    connector: None,
    hint: "run `holdfast integrate opencode` and restart it",
};

pub const DEFINITION: Definition = Definition {
    integration: Some(integration::edits),
    interface: Some(INTERFACE),
    ..Definition::new("opencode", "opencode", include_str!("rules.toml"))
};
