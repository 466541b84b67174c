//! What is known about an agent as data: its programs, its screens and titles, and how it resumes.

mod argument;
mod commands;
pub(crate) mod file;
mod files;
mod fork;
mod keybindings;
mod live;
mod options;
mod parse;
mod pattern;
mod permission;
mod program;
mod reading;
mod refusal;
mod resume;
mod sections;
mod vim;

pub use self::file::Rules;
pub use self::files::{History, UsageFormat};
pub(crate) use self::keybindings::{SubmitKeys, is_enter, names_enter, read_settings};
pub use self::pattern::Pattern;
pub(crate) use self::permission::SeenModes;
pub use self::program::ProcessKind;
pub use self::reading::Reading;
pub(crate) use self::sections::SubmitSetting;
pub use crate::adapter::{Keys, Signs};

#[cfg(test)]
mod tests;
