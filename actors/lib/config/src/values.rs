//! The kinds of value in the settings that can only be built valid.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

/// An absolute path, which may be written with a leading `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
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

/// A duration such as `500ms` or `1h`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Span, String> {
        let parsed = humantime::parse_duration(&text.trim().to_lowercase());
        parsed.map(Span).map_err(|_| format!("{text:?} is not a duration such as 500ms, 1s or 1h"))
    }
}

/// An `http` or `https` address, without its final slash.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub String);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<HttpUrl, &'static str> {
        let text = text.trim().trim_end_matches('/');
        match text.split_once("://") {
            Some(("http" | "https", rest)) if !rest.contains(char::is_whitespace) => {
                Ok(HttpUrl(text.into()))
            }
            _ => Err("expected an address that starts with http:// or https://"),
        }
    }
}

/// Ctrl and one other key, as the control byte that a terminal sends for them.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct DetachKey(pub u8);

impl Default for DetachKey {
    fn default() -> DetachKey {
        DetachKey(0x1c)
    }
}

impl TryFrom<String> for DetachKey {
    type Error = String;

    fn try_from(text: String) -> Result<DetachKey, String> {
        let lower = text.replace(' ', "").to_lowercase();
        let key =
            ["ctrl-", "ctrl+", "c-", "^"].iter().find_map(|prefix| lower.strip_prefix(prefix));
        match key.map(str::as_bytes) {
            // The control bytes of h, i, j, m and [ are Backspace, Tab, Enter and Esc.
            Some(&[key @ (b'a'..=b'z' | b'\\' | b']' | b'^' | b'_')])
                if !b"hijm".contains(&key) =>
            {
                Ok(DetachKey(key & 0x1f))
            }
            _ => Err(format!("{text:?} is not a key such as \"ctrl-q\" or 'ctrl-\\'")),
        }
    }
}

impl fmt::Display for DetachKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ctrl-{}", char::from(self.0 | 0x40))
    }
}
