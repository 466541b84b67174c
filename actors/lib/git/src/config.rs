//! A repository's git settings, read as data.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use holdfast_protocol::prs::Repo;

struct Setting {
    /// Whether it comes from the user's or the system's config, and not from the repository's.
    is_users: bool,
    file: PathBuf,
    key: OsString,
    value: OsString,
}

/// Every setting, in the order in which git reads them.
pub struct Config(Vec<Setting>);

/// The first and last parts of a key such as `filter.lfs.clean`.
pub fn section_and_name(key: &OsStr) -> (&[u8], &[u8]) {
    let mut parts = key.as_bytes().split(|byte| *byte == b'.');
    (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default())
}

impl Config {
    /// The command whose output [`Config::parse`] reads.
    pub const LISTING: [&str; 5] = ["config", "--list", "-z", "--show-scope", "--show-origin"];

    pub fn parse(printed: &[u8]) -> Config {
        let fields: Vec<_> = printed.split(|byte| *byte == 0).collect();
        let setting = |fields: &[&[u8]]| {
            let mut pair = fields[2].splitn(2, |byte| *byte == b'\n');
            Setting {
                is_users: matches!(fields[0], b"system" | b"global"),
                file: OsStr::from_bytes(fields[1].strip_prefix(b"file:").unwrap_or_default())
                    .into(),
                key: OsStr::from_bytes(pair.next().unwrap_or_default()).into(),
                // A key with no value is a boolean that is true.
                value: OsStr::from_bytes(pair.next().unwrap_or(b"true")).into(),
            }
        };
        Config(fields.chunks_exact(3).map(setting).collect())
    }

    pub fn conditional_includes(&self) -> BTreeSet<PathBuf> {
        let is_include = |setting: &&Setting| {
            !setting.is_users && matches!(section_and_name(&setting.key), (b"includeif", b"path"))
        };
        let file = |setting: &Setting| match setting.value.as_bytes() {
            // git expands these itself.
            [b'~', ..] | [b'%', b'(', ..] => PathBuf::from(&setting.value),
            _ => setting.file.parent().unwrap_or(Path::new("/")).join(&setting.value),
        };
        self.0.iter().filter(is_include).map(file).collect()
    }

    pub fn all(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|setting| (&*setting.key, &*setting.value))
    }

    pub fn keys_of_repository(&self) -> Vec<&OsStr> {
        self.0.iter().filter(|setting| !setting.is_users).map(|setting| &*setting.key).collect()
    }

    /// The value that counts, which is the last.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|setting| setting.key == key)?.value.to_str()
    }

    /// The same for a key that git reads only from a repository's own config.
    pub fn get_of_repository(&self, key: &str) -> Option<&OsStr> {
        Some(&self.0.iter().rfind(|setting| !setting.is_users && setting.key == key)?.value)
    }

    pub fn is_false(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| {
            matches!(&*value.to_lowercase(), "false" | "no" | "off" | "0" | "")
        })
    }

    /// The key `hook.NAME.enabled` of each hook that is named here.
    pub fn hook_switches(&self) -> BTreeSet<OsString> {
        let switch = |(key, _): (&OsStr, _)| {
            let hook = key.as_bytes().strip_prefix(b"hook.")?.strip_suffix(b".event")?;
            Some(OsString::from_vec([b"hook.", hook, b".enabled"].concat()))
        };
        self.all().filter_map(switch).collect()
    }

    /// The names of the filters that git would run on a file before it stores that file.
    pub fn clean_filters(&self) -> BTreeSet<&[u8]> {
        let keys = self.all().filter(|(_, value)| !value.is_empty());
        keys.filter_map(|(key, _)| {
            let rest = key.as_bytes().strip_prefix(b"filter.")?;
            rest.strip_suffix(b".clean").or_else(|| rest.strip_suffix(b".process"))
        })
        .collect()
    }

    pub fn is_sha256(&self) -> bool {
        self.get_of_repository("extensions.objectformat") == Some("sha256".as_ref())
    }

    pub fn is_partial_clone(&self) -> bool {
        self.all().any(|(key, _)| {
            matches!(
                section_and_name(key),
                (b"remote", b"promisor") | (b"extensions", b"partialclone")
            )
        })
    }

    /// The repository of each remote, once.
    pub fn remotes(&self) -> Vec<Repo> {
        let mut repos = Vec::new();
        for setting in self.0.iter().filter(|setting| !setting.is_users) {
            if matches!(section_and_name(&setting.key), (b"remote", b"url" | b"pushurl")) {
                let repo = setting.value.to_str().and_then(repo_at);
                repos.extend(repo.filter(|repo| !repos.contains(repo)));
            }
        }
        repos
    }
}

/// The repository at a remote's address. A path on disk names none, and an alias from ssh's
/// settings names no host.
pub fn repo_at(url: &str) -> Option<Repo> {
    let (host, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some(("http" | "https", rest)) => rest.split_once('/')?,
        // The port of ssh is not that of the pages.
        Some((_, rest)) => rest
            .split_once('/')
            .map(|(host, path)| (host.split(':').next().unwrap_or(host), path))?,
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let path = path.trim_matches('/');
    let host = match host.rsplit('@').next()? {
        host if host == "ssh.github.com" || host.starts_with("github.com-") => "github.com",
        host if !host.contains('.') && !url.starts_with("http") => "",
        host => host,
    };
    Some(Repo::nested(path.strip_suffix(".git").unwrap_or(path)).ok()?.on(host))
}
