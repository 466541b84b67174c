//! The table about GitHub.

use serde::Deserialize;

use crate::values::HttpUrl;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct GitHub {
    pub enabled: bool,
    /// For GitHub Enterprise.
    pub api_url: Option<HttpUrl>,
    /// What is sent to the responsible session unasked.
    pub forward: Vec<Forward>,
    /// The bots whose comments count as those of people with write access.
    pub bots: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Forward {
    Checks,
    Reviews,
    Conflicts,
}

impl Default for GitHub {
    fn default() -> GitHub {
        GitHub { enabled: true, api_url: None, forward: Vec::new(), bots: Vec::new() }
    }
}

impl GitHub {
    /// The host of a pull request that names none. github.com and ghe.com have their API on `api.`.
    pub fn host(&self) -> String {
        let url = self.api_url.as_ref().and_then(|url| url.0.split_once("://"));
        let rest = url.map_or("github.com".to_owned(), |(_, rest)| rest.to_lowercase());
        let (host, path) = rest.split_once('/').unwrap_or((&rest, ""));
        host.strip_prefix("api.").filter(|_| !path.contains("api")).unwrap_or(host).to_owned()
    }
}
