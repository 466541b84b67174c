//! Where a browser takes its pushes (RFC 8030), and encrypting one for it (RFC 8291).

use std::ops::Range;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use holdfast_http::Server;
use holdfast_protocol::{Failure, FailureKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use web_push_native::Auth;
use web_push_native::p256::PublicKey;

use crate::folder::{Devices, Writer, is_same};
use crate::paired::{Browser, clean_name, subscription_file};

/// Microsoft's are the longest, at about a quarter of this.
const MAX_ENDPOINT_BYTES: usize = 2048;
/// A push service need take no more.
const MAX_MESSAGE_BYTES: u32 = 4096;
/// Where an encrypted message states the size of its records.
const RECORD_SIZE_FIELD: Range<usize> = 16..20;

/// As a browser's `PushSubscription` gives it. The endpoint is a secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: String,
    keys: Keys,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Keys {
    p256dh: String,
    auth: String,
}

fn usage(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Usage, message.into())
}

impl Subscription {
    /// Its push service, which has `timeout` for a request.
    pub fn server(&self, timeout: Duration) -> Result<Server, Failure> {
        if self.endpoint.len() > MAX_ENDPOINT_BYTES {
            return Err(usage(format!("a push endpoint has at most {MAX_ENDPOINT_BYTES} bytes")));
        }
        let server = Server::new(&self.endpoint, timeout).ok();
        server
            .filter(|_| self.endpoint.starts_with("https://"))
            .ok_or_else(|| usage("a push endpoint must be an https address"))
    }

    fn check(&self) -> Result<(), Failure> {
        self.server(Duration::ZERO)?;
        self.parse_keys().map(drop)
    }

    fn parse_keys(&self) -> Result<(PublicKey, Auth), Failure> {
        let decode = |text: &str| URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
        let public = decode(&self.keys.p256dh)
            .and_then(|bytes| PublicKey::from_sec1_bytes(&bytes).ok())
            .ok_or_else(|| usage("`p256dh` must be a P-256 public key, in base64url"))?;
        let auth = decode(&self.keys.auth)
            .and_then(|bytes| <[u8; 16]>::try_from(bytes).ok())
            .ok_or_else(|| usage("`auth` must be 16 bytes, in base64url"))?;
        Ok((public, auth.into()))
    }

    /// The body of a request, in the encoding `aes128gcm`, that only this browser can read.
    pub fn encrypt(&self, message: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let (public, auth) = self.parse_keys()?;
        let mut body =
            web_push_native::encrypt(message, &public, &auth).map_err(Failure::failed)?;
        if body.len() > MAX_MESSAGE_BYTES as usize {
            return Err(usage(format!("a push has at most {MAX_MESSAGE_BYTES} bytes")));
        }
        // The crate states the record's exact size, and section 4 of the RFC demands a greater one.
        body[RECORD_SIZE_FIELD].copy_from_slice(&MAX_MESSAGE_BYTES.to_be_bytes());
        Ok(body)
    }
}

impl Devices {
    /// That of the browser with this id, unless the browser has been revoked.
    pub fn subscription(&self, browser: &str) -> Option<Subscription> {
        self.browser(browser).and_then(|browser| self.read(&subscription_file(&browser.id)))
    }

    /// Every browser that has turned pushes on.
    pub fn subscribed(&self) -> Vec<(Browser, Subscription)> {
        let with_subscription =
            |browser: Browser| self.read(&subscription_file(&browser.id)).map(|it| (browser, it));
        self.browsers().into_iter().filter_map(with_subscription).collect()
    }

    fn subscriber_at(&self, endpoint: &str) -> Option<Browser> {
        let mut subscribed = self.subscribed().into_iter();
        subscribed.find(|(_, it)| is_same(&it.endpoint, endpoint)).map(|(browser, _)| browser)
    }

    /// Stores the subscription of the browser with this id, in place of any that it had.
    pub fn subscribe(&self, browser: &str, subscription: &Subscription) -> Result<(), Failure> {
        subscription.check()?;
        let writer = self.writer()?;
        // A browser that lost its token and was paired again must not get each push twice.
        if let Some(earlier) =
            self.subscriber_at(&subscription.endpoint).filter(|it| it.id != browser)
        {
            forget(&writer, &earlier.id)?;
        }
        writer.write(&subscription_file(browser), subscription)
    }

    /// The same for a browser that came with the shared token. Unless its subscription is known, it
    /// is paired as a new device under `name`, so that it can be listed and revoked like any other.
    pub fn subscribe_unpaired(
        &self,
        name: Option<&str>,
        subscription: &Subscription,
        now: Timestamp,
    ) -> Result<Browser, Failure> {
        subscription.check()?;
        let writer = self.writer()?;
        let name = name.map(clean_name).filter(|name| !name.is_empty());
        let browser = match (self.subscriber_at(&subscription.endpoint), name) {
            (Some(browser), _) => browser,
            (None, Some(name)) => self.add(&writer, self.free_name(&name), now)?,
            (None, None) => {
                let message = "this browser is not paired; with a `name`, this request pairs it";
                return Err(Failure::new(FailureKind::Refused, message));
            }
        };
        writer.write(&subscription_file(&browser.id), subscription).map(|()| browser)
    }

    pub fn unsubscribe(&self, browser: &str) -> Result<(), Failure> {
        forget(&self.writer()?, browser)
    }

    /// Drops a subscription that its push service no longer knows, unless a new one has replaced it.
    pub fn drop_expired(&self, browser: &str, expired: &Subscription) -> Result<(), Failure> {
        let writer = self.writer()?;
        match self.subscription(browser) {
            Some(stored) if stored == *expired => forget(&writer, browser),
            _ => Ok(()),
        }
    }
}

fn forget(writer: &Writer, browser: &str) -> Result<(), Failure> {
    writer.remove(&subscription_file(browser))
}
