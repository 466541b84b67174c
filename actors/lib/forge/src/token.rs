//! Finding the user's GitHub token: in the environment, or from `gh`.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

/// `gh` may be waiting for a keyring that nobody is there to unlock.
const GH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TOKEN_BYTES: u64 = 4096;
const CLOUD_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// The variables that may hold a token for `host`, in `gh`'s order. A token for GitHub's own
/// servers never goes to an Enterprise Server, which somebody else runs, nor the reverse.
pub fn variables(host: &str) -> [&'static str; 2] {
    if is_cloud(host) { CLOUD_VARIABLES } else { SERVER_VARIABLES }
}

/// Whether GitHub itself runs this host.
pub(crate) fn is_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// The first token for `host` that it has not rejected. Any server can be named in a conversation,
/// so the variables serve only the configured host and github.com.
pub async fn find(host: &str, is_configured: bool, rejected: &[String]) -> Option<String> {
    find_for(&[], host, is_configured, rejected).await
}

/// The same for a caller, whose variables come before the service's own.
pub async fn find_for(
    environment: &[(OsString, OsString)],
    host: &str,
    is_configured: bool,
    rejected: &[String],
) -> Option<String> {
    let usable = |text: String| {
        let token = text.trim().to_owned();
        let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        (is_token && !rejected.contains(&token)).then_some(token)
    };
    let mut names = variables(host).into_iter().filter(|_| is_configured || host == "github.com");
    let callers = names.clone().find_map(|name| {
        usable(environment.iter().find(|(own, _)| own == name)?.1.to_str()?.to_owned())
    });
    match callers.or_else(|| names.find_map(|name| usable(std::env::var(name).ok()?))) {
        Some(token) => Some(token),
        None => usable(tokio::time::timeout(GH_TIMEOUT, ask_gh(host)).await.ok()??),
    }
}

async fn ask_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", "--hostname", host]).kill_on_drop(true);
    // If one of these variables were set, `gh` would only print its value.
    for name in CLOUD_VARIABLES.iter().chain(&SERVER_VARIABLES) {
        gh.env_remove(name);
    }
    let mut gh =
        gh.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut token = String::new();
    gh.stdout.take()?.take(MAX_TOKEN_BYTES).read_to_string(&mut token).await.ok()?;
    gh.wait().await.ok()?.success().then_some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_own_hosts_get_its_token() {
        for host in ["github.com", "acme.ghe.com"] {
            assert_eq!(variables(host), ["GH_TOKEN", "GITHUB_TOKEN"]);
        }
        for host in ["git.example.com", "github.com.example.com", "notghe.com"] {
            assert_eq!(variables(host), ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]);
        }
    }
}
