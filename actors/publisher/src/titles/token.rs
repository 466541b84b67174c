//! Finding the user's GitHub token: in the environment, or from `gh`.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

/// `gh` may be waiting for a keyring that nobody is there to unlock.
const GH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TOKEN_BYTES: u64 = 4096;
/// In `gh`'s own order. The first two are not for github.com.
const VARIABLES: [&str; 4] =
    ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/// The first token for `host` that it has not rejected.
pub async fn find(host: &str, rejected: &[String]) -> Option<String> {
    let usable = |text: String| {
        let token = text.trim().to_owned();
        let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        (is_token && !rejected.contains(&token)).then_some(token)
    };
    let names = &VARIABLES[if host == "github.com" { 2 } else { 0 }..];
    match names.iter().find_map(|name| usable(std::env::var(name).ok()?)) {
        Some(token) => Some(token),
        None => usable(tokio::time::timeout(GH_TIMEOUT, ask_gh(host)).await.ok()??),
    }
}

async fn ask_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", "--hostname", host]).kill_on_drop(true);
    // With one of these set, it would only repeat it.
    for name in VARIABLES {
        gh.env_remove(name);
    }
    let mut gh =
        gh.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut token = String::new();
    gh.stdout.take()?.take(MAX_TOKEN_BYTES).read_to_string(&mut token).await.ok()?;
    gh.wait().await.ok()?.success().then_some(token)
}
