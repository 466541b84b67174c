//! A repository, and the host that it is on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::invalid::{InvalidPr, MAX_REPO_CHARS};

/// `owner/name`, in lower case. It is safe in a URL's path.
///
/// One that is parsed or deserialised has exactly those two parts, and no host. The board's
/// rows have repositories with a host, whose owner may be a nested group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Repo {
    path: String,
    host: Option<String>,
}

pub(super) fn is_repo_part(part: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    !matches!(part, "" | "." | "..") && part.bytes().all(is_allowed)
}

/// The host of `[scheme://][user@]host[/path]`, with its port.
pub(crate) fn host_of(url: &str) -> Option<String> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let host = rest.split('/').next()?.rsplit('@').next()?.to_ascii_lowercase();
    let is_plain = host.len() <= MAX_REPO_CHARS && host.splitn(2, ':').all(is_repo_part);
    is_plain.then(|| host.strip_prefix("www.").unwrap_or(&host).to_owned())
}

impl Repo {
    /// A path of two parts or more, such as GitLab's `group/subgroup/name`.
    pub fn nested(path: &str) -> Result<Repo, InvalidPr> {
        let path = path.trim();
        let is_valid =
            path.len() <= MAX_REPO_CHARS && path.contains('/') && path.split('/').all(is_repo_part);
        is_valid
            .then(|| Repo { path: path.to_ascii_lowercase(), host: None })
            .ok_or(InvalidPr::Repo)
    }

    /// The same path on the host of this address. What is no address gives it no host.
    pub fn on(&self, address: &str) -> Repo {
        Repo { path: self.path.clone(), host: host_of(address) }
    }

    /// Its path.
    pub fn as_str(&self) -> &str {
        &self.path
    }

    /// Its host, such as `github.com`, if that is known.
    pub fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    /// `host/path`, or `/path` with no host. [`Repo::from_address`] reads it.
    pub fn address(&self) -> String {
        format!("{}/{}", self.host().unwrap_or_default(), self.path)
    }

    /// Reads what [`Repo::address`] wrote.
    pub fn from_address(address: &str) -> Result<Repo, InvalidPr> {
        let (host, path) = address.split_once('/').ok_or(InvalidPr::Repo)?;
        Ok(Repo::nested(path)?.on(host))
    }

    /// The owner and the name.
    pub fn parts(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or_default()
    }

    /// Whether its owner is a group within a group.
    pub fn is_nested(&self) -> bool {
        self.parts().0.contains('/')
    }

    pub(super) fn deserialize_nested<'de, D: Deserializer<'de>>(from: D) -> Result<Repo, D::Error> {
        Repo::nested(&String::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

impl FromStr for Repo {
    type Err = InvalidPr;

    fn from_str(text: &str) -> Result<Repo, InvalidPr> {
        Some(Repo::nested(text)?).filter(|repo| !repo.is_nested()).ok_or(InvalidPr::Repo)
    }
}

impl TryFrom<String> for Repo {
    type Error = InvalidPr;

    fn try_from(text: String) -> Result<Repo, InvalidPr> {
        text.parse()
    }
}

impl Serialize for Repo {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.path)
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.path)
    }
}
