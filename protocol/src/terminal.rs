//! What a new terminal takes from the command that asks for it.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// A terminal's size in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Size {
        Size { columns: 80, rows: 24 }
    }
}

/// What a new process inherits from the command that asked for it. It is never stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub environment: Vec<(OsString, OsString)>,
    pub size: Size,
    pub open_files_limit: Option<u64>,
    pub umask: u32,
}
