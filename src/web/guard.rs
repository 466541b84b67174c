//! Who is let in: the user, Host, Origin and token checks, and the headers that confine the page.
//!
//! The token travels in a header and never in a cookie, which a browser would also hand to every
//! other port of the same host.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use tokio::net::TcpStream;

use super::access::Access;
use super::error::ApiError;

/// The browser refuses to parse any string as HTML. The one trusted type is the service worker's address.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The names that this server answers to. Another may be a stranger's, pointed at this machine.
pub struct Hosts {
    bound: IpAddr,
    names: Vec<String>,
}

impl Hosts {
    pub fn new(bound: IpAddr, names: Vec<String>) -> Hosts {
        Hosts { bound, names }
    }

    pub fn parse_name(name: &str) -> Result<String, &'static str> {
        match name.parse::<Authority>() {
            Ok(authority) if authority.host() == name && !name.contains('*') => Ok(name.to_owned()),
            _ => Err("give one host's name, without a scheme or a port"),
        }
    }

    /// Whether nothing is set up for other machines. A proxy for those may run as another user.
    pub fn are_all_local(&self) -> bool {
        self.bound.is_loopback() && self.names.is_empty()
    }

    /// Any port will do, since a tunnel changes it.
    fn contains(&self, authority: &str) -> bool {
        let Ok(authority) = authority.parse::<Authority>() else { return false };
        let host = authority.host();
        let is_ours =
            |ip: IpAddr| ip.is_loopback() || ip == self.bound || self.bound.is_unspecified();
        host.trim_matches(['[', ']']).parse().is_ok_and(is_ours)
            || host.eq_ignore_ascii_case("localhost")
            || self.names.iter().any(|name| host.eq_ignore_ascii_case(name))
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let Some(host) = text(header::HOST).filter(|host| self.contains(host)) else {
            return Err(
                "this Host is not allowed; `url` under [web], or `holdfast web --allow-host NAME`, adds one",
            );
        };
        let is_own = |origin: &str| match origin.split_once("://") {
            Some(("http" | "https", authority)) => authority.eq_ignore_ascii_case(host),
            _ => false,
        };
        match text(header::ORIGIN) {
            Some(origin) if !is_own(origin) => Err("a request from another Origin is not allowed"),
            _ => Ok(()),
        }
    }
}

/// Whether a process of this user is at the other end. A failure to look lets nobody in.
pub async fn is_this_user(stream: &TcpStream) -> bool {
    let (Ok(local), Ok(peer)) = (stream.local_addr(), stream.peer_addr()) else { return false };
    let looking = move || holdfast_os::tcp_peer::is_this_user(local, peer);
    matches!(tokio::task::spawn_blocking(looking).await, Ok(Ok(true)))
}

/// The answer to every request of another user.
pub async fn refuse_other_user() -> Response {
    let message = "only the user who runs Holdfast may connect; for a proxy or tunnel that runs as \
        another, set `url` under [web], or use `holdfast web --allow-host NAME`";
    let error = ApiError::new(StatusCode::FORBIDDEN, "forbidden", message);
    ([(header::CONNECTION, "close")], error).into_response()
}

/// Stands before everything.
pub async fn require_own_site(
    State(hosts): State<Arc<Hosts>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match hosts.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => ApiError::new(StatusCode::FORBIDDEN, "forbidden", reason).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Stands before everything but the page's own files, which hold nothing of the user's.
pub async fn require_token(State(access): State<Access>, request: Request, next: Next) -> Response {
    if access.admits(bearer(request.headers())) {
        return next.run(request).await;
    }
    let message = "send the token that `holdfast web` printed, as `Authorization: Bearer TOKEN`";
    let error = ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
    ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response()
}

/// Refuses a request that was held up on its way until its sender had given it up.
pub async fn require_in_time(request: Request, next: Next) -> Response {
    let deadline = request
        .headers()
        .get("holdfast-deadline")
        .and_then(|value| value.to_str().ok()?.parse::<Timestamp>().ok());
    if deadline.is_some_and(|deadline| deadline < Timestamp::now()) {
        let message = "the request arrived too late, so nothing was done";
        return ApiError::new(StatusCode::GATEWAY_TIMEOUT, "timed_out", message).into_response();
    }
    next.run(request).await
}

/// The token that a request offers; empty if there is none.
pub fn bearer(headers: &HeaderMap) -> &str {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_the_bound_address_and_named_hosts_are_ours() {
        let hosts = |bound: &str| Hosts::new(bound.parse().unwrap(), vec!["box.example".into()]);
        for ours in ["localhost", "LOCALHOST:9", "127.0.0.1:1", "[::1]:80", "Box.example:443"] {
            assert!(hosts("127.0.0.1").contains(ours), "{ours}");
        }
        for foreign in ["", "localhost.example", "127.0.0.1.example", "localhost@example", "a b"] {
            assert!(!hosts("0.0.0.0").contains(foreign), "{foreign}");
        }
        let knows = |bound| hosts(bound).contains("192.0.2.7:4653");
        assert_eq!(["127.0.0.1", "192.0.2.7", "0.0.0.0"].map(knows), [false, true, true]);
    }
}
