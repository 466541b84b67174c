//! The key with which this machine signs its pushes (RFC 8292). A subscription takes no other's.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use holdfast_protocol::Failure;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use web_push_native::p256::ecdsa::signature::Signer;
use web_push_native::p256::ecdsa::{Signature, SigningKey};

use crate::folder::{Devices, random};

const KEY_FILE: &str = "push-key";
/// Apple and Mozilla demand a contact, and Apple refuses one at a name such as `localhost` or
/// `box.local`. This one names nobody, so a push service learns no address of the user's.
const CONTACT: &str = "mailto:holdfast@example.com";
/// Apple wants a new token at most once an hour, and none that lasts over a day. The signature is
/// deterministic, so every token of one period is the same. It lasts until the end of the next.
const TOKEN_PERIOD_SECONDS: i64 = 6 * 3600;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "StoredKey", into = "StoredKey")]
pub struct PushKey(SigningKey);

#[derive(Serialize, Deserialize)]
struct StoredKey {
    secret: String,
}

impl TryFrom<StoredKey> for PushKey {
    type Error = &'static str;

    fn try_from(stored: StoredKey) -> Result<PushKey, &'static str> {
        let bytes = URL_SAFE_NO_PAD.decode(stored.secret).map_err(|_| "not base64url")?;
        SigningKey::from_slice(&bytes).map(PushKey).map_err(|_| "not a P-256 key")
    }
}

impl From<PushKey> for StoredKey {
    fn from(key: PushKey) -> StoredKey {
        StoredKey { secret: URL_SAFE_NO_PAD.encode(key.0.to_bytes()) }
    }
}

impl PushKey {
    /// What a browser subscribes with, in base64url.
    pub fn public(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.0.verifying_key().to_encoded_point(false))
    }

    /// The `Authorization` header for the push service at `origin`.
    pub fn authorization(&self, origin: &str, now: Timestamp) -> String {
        let expires = (now.as_second() / TOKEN_PERIOD_SECONDS + 2) * TOKEN_PERIOD_SECONDS;
        let header = json!({"typ": "JWT", "alg": "ES256"});
        let claims = json!({"aud": origin, "exp": expires, "sub": CONTACT});
        let signed =
            [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature: Signature = self.0.sign(signed.as_bytes());
        let signature = URL_SAFE_NO_PAD.encode(signature.to_bytes());
        format!("vapid t={signed}.{signature}, k={}", self.public())
    }
}

impl Devices {
    /// The key, which is made when it is first needed.
    pub fn push_key(&self) -> Result<PushKey, Failure> {
        let writer = self.writer()?;
        if let Some(key) = self.read(KEY_FILE) {
            return Ok(key);
        }
        let key = PushKey(SigningKey::from_slice(&random::<32>()?).map_err(Failure::failed)?);
        writer.write(KEY_FILE, &key).map(|()| key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_stays_the_same_for_hours() {
        let key = PushKey(SigningKey::from_slice(&[7; 32]).unwrap());
        let at = |time: &str| key.authorization("https://push.example", time.parse().unwrap());
        assert_eq!(at("2026-01-01T00:00:00Z"), at("2026-01-01T05:59:59Z"));
        assert_ne!(at("2026-01-01T00:00:00Z"), at("2026-01-01T06:00:00Z"));
    }
}
