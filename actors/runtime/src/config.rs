//! The user's settings: what there is to set, and the defaults.

mod load;

use std::path::PathBuf;

pub use load::{ConfigError, Settings};
use serde::Deserialize;

/// Every key, for suggesting the nearest to one that is misspelt.
const KEYS: &[&str] = &["tmux", "tmux.sockets", "claude", "claude.folders"];

/// The contents of `config.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Config {
    pub tmux: Tmux,
    pub claude: Claude,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Tmux {
    /// Servers to watch besides those under `TMUX_TMPDIR`.
    pub sockets: Vec<UserPath>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Claude {
    /// Other values of `CLAUDE_CONFIG_DIR` that the user runs Claude Code with.
    pub folders: Vec<UserPath>,
}

/// An absolute path, which may be written with a leading `~`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct UserPath(pub PathBuf);

impl TryFrom<PathBuf> for UserPath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<UserPath, String> {
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => Ok(UserPath(home.join(rest))),
            _ if path.is_absolute() => Ok(UserPath(path)),
            _ => Err(format!("{path:?} must start with / or ~/")),
        }
    }
}
