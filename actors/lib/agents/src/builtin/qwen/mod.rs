//! Qwen Code.

mod files;
mod requests;

use crate::definition::Definition;
use crate::native::{EmptyBox, Interface, Pictures};

pub const DEFINITION: Definition = Definition {
    transcript: crate::mapping::parser!(include_str!("transcript.toml")),
    // It reads its input file only twice a second, so keys are quicker.
    interface: Some(Interface {
        form: requests::form,
        reply: requests::reply,
        empty_box: EmptyBox::Keys,
        pictures: Pictures::Named,
        connector: Some(|links, home| Box::pin(files::connect(links, home))),
        hint: "start it with `holdfast start`",
    }),
    ..Definition::new("qwen", "Qwen Code", include_str!("rules.toml"))
};
