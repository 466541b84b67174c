//! One line of a diff.

use serde::Serialize;

use crate::present::syntax::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Hunk,
    Same,
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    pub kind: Kind,
    /// In the new file, or for a removed line in the old.
    pub number: u32,
    /// With its `+` or `-`.
    pub text: String,
    /// Its text after that sign, in parts, if any part is marked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

impl DiffLine {
    /// Its text without the sign.
    pub fn code(&self) -> &str {
        self.text.get(1..).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub text: String,
    pub token: Token,
    /// Whether these words differ from the line's other version.
    pub changed: bool,
}
