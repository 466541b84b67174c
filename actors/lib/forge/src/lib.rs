//! GitHub: the user's token, what it says of pull requests, and when to ask.

pub mod answer;
mod checks;
mod comments;
pub mod details;
pub mod facts;
pub mod github;
pub mod opening;
mod rechecking;
pub mod schedule;
pub mod token;
mod writers;

use self::github::GitHub;

/// The API of a host. Nothing is sent to one that is not configured unless there is a token for it.
pub fn api_of(
    host: &str,
    settings: &holdfast_config::GitHub,
) -> Result<GitHub, holdfast_http::Error> {
    GitHub::at(&match &settings.api_url {
        Some(url) if settings.host() == host => url.0.clone(),
        _ if token::is_cloud(host) => format!("https://api.{host}"),
        _ => format!("https://{host}/api/v3"),
    })
}

/// GitHub's host and, if there is no token for it, the variable to put one in. Nothing is sent there.
pub async fn github_login(
    settings: &holdfast_config::GitHub,
) -> anyhow::Result<(String, Option<&'static str>)> {
    let github = api_of(&settings.host(), settings)?;
    let (host, token) = (github.host(), token::find(github.host(), true, &[]).await);
    Ok((host.to_owned(), token.is_none().then_some(token::variables(host)[0])))
}
