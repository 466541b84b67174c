//! The one HTTP client: it speaks to a single server, within limits of time and size.

use std::error::Error as _;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Url, redirect};
use tokio::sync::OnceCell;

/// A host that has not accepted the connection by then counts as unreachable.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A hundred times a model's answer, or a page of pull requests.
const MAX_BODY_BYTES: usize = 2 << 20;

/// Why a request has no response. It names the server, and holds no path, header or password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Trying again will not help.
    #[error("{0}")]
    Unusable(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("{0} sent more than {MAX_BODY_BYTES} bytes")]
    TooLarge(String),
}

/// One server. Redirects are not followed, so what is sent to it reaches no other.
pub struct Server {
    url: Url,
    timeout: Duration,
    /// Built for the first request, since that reads the system's certificates.
    client: OnceCell<Client>,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

impl Server {
    /// The server that `url` is on. `timeout` covers a whole request, with its response's body.
    pub fn new(url: &str, timeout: Duration) -> Result<Server, Error> {
        let invalid = |error| Error::Unusable(format!("not a web address: {error}"));
        Ok(Server { url: Url::parse(url).map_err(invalid)?, timeout, client: OnceCell::new() })
    }

    /// Such as `https://example.com:8443`.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// The path that it was named with, without a final slash.
    pub fn path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    fn is_loopback(&self) -> bool {
        let address = self.host().trim_matches(['[', ']']).parse::<IpAddr>();
        address.map_or(self.host() == "localhost", |address| {
            address.to_canonical().is_loopback() || address.is_unspecified()
        })
    }

    fn build(&self) -> reqwest::Result<Client> {
        // Installing the crypto provider fails only when one is installed already.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("holdfast/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(self.timeout)
            .redirect(redirect::Policy::none());
        match (self.is_loopback(), self.url.scheme()) {
            (true, "http") => builder.no_proxy().tls_certs_only([]),
            (true, _) => builder.no_proxy(),
            (false, _) => builder,
        }
        .build()
    }

    /// A GET of `path` or, with a body of JSON, a POST.
    pub async fn request(
        &self,
        path: &str,
        headers: &[(&'static str, String)],
        json: Option<String>,
    ) -> Result<Response, Error> {
        let mut url = self.url.clone();
        url.set_path(path);
        let request = |client: &Client| match json {
            Some(json) => client.post(url).header("content-type", "application/json").body(json),
            None => client.get(url),
        };
        self.send(request, headers).await
    }

    /// A POST to the very address that the server was named with.
    pub async fn post_bytes(
        &self,
        headers: &[(&'static str, String)],
        body: Vec<u8>,
    ) -> Result<Response, Error> {
        self.send(|client| client.post(self.url.clone()).body(body), headers).await
    }

    async fn send(
        &self,
        request: impl FnOnce(&Client) -> RequestBuilder,
        headers: &[(&'static str, String)],
    ) -> Result<Response, Error> {
        let failed = |error| self.explain(error);
        let client = self.client.get_or_try_init(async || self.build()).await.map_err(failed)?;
        let mut request = request(client);
        for (name, value) in headers {
            let unusable = |_| Error::Unusable(format!("the {name} header cannot hold that text"));
            let mut value = HeaderValue::from_str(value).map_err(unusable)?;
            value.set_sensitive(true);
            request = request.header(*name, value);
        }
        let mut response = request.send().await.map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(Error::TooLarge(self.origin()));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Response { status: response.status().as_u16(), body, headers })
    }

    fn explain(&self, error: reqwest::Error) -> Error {
        let (origin, error) = (self.origin(), error.without_url());
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        if error.is_builder() {
            Error::Unusable(format!("cannot call {origin}: {cause}"))
        } else if error.is_timeout() && !error.is_connect() {
            Error::Unreachable(format!("{origin} did not answer in {:?}", self.timeout))
        } else {
            Error::Unreachable(format!("cannot reach {origin}: {cause}"))
        }
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the server asks to be left alone, in seconds or by a date.
    pub fn retry_after(&self, now: Timestamp) -> Option<Duration> {
        let text = self.header("retry-after")?;
        let seconds = text.parse().ok().or_else(|| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Some((date.as_second() - now.as_second()).max(0) as f64)
        })?;
        Duration::try_from_secs_f64(seconds).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let is_loopback = |url| Server::new(url, Duration::ZERO).unwrap().is_loopback();
        assert!(
            ["http://LocalHost:1", "http://127.0.0.2", "http://[::1]"].map(is_loopback)[..]
                == [true; 3]
        );
        assert!(!is_loopback("http://localhost.example.com"));
    }

    #[test]
    fn the_origin_shows_no_password() {
        let server = Server::new("https://me:secret@example.com:8443/v1/", Duration::ZERO).unwrap();
        assert_eq!((server.origin().as_str(), server.path()), ("https://example.com:8443", "/v1"));
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let seconds = |text: &str| {
            let mut headers = HeaderMap::new();
            headers.insert("retry-after", text.parse().unwrap());
            let response = Response { status: 429, body: Vec::new(), headers };
            response.retry_after("2026-01-01T00:00:00Z".parse().unwrap()).map(|wait| wait.as_secs())
        };
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Thu, 01 Jan 2026 00:01:00 GMT"), Some(60));
        assert_eq!(seconds("Wed, 31 Dec 2025 00:00:00 GMT"), Some(0));
        assert_eq!(["-1", "soon", "1e300"].map(seconds), [None; 3]);
    }
}
