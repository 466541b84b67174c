//! Notifying one paired browser through its push service. The endpoint is a secret: a failure names
//! its server and no more.

use holdfast_devices::{Browser, Devices, Subscription};
use holdfast_http::{Response, Server};
use holdfast_protocol::{Failure, text};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::notice::{Notice, TIMEOUT};

/// How long a push service keeps a push for a device that is off: a night, or a long flight.
const TIME_TO_LIVE_SECONDS: u32 = 12 * 3600;
const MAX_REASON_CHARS: usize = 60;

pub struct Push {
    devices: Devices,
    browser: String,
    pub device_name: String,
    subscription: Subscription,
    server: Result<Server, Failure>,
}

impl Push {
    pub fn new(devices: &Devices, browser: &Browser, subscription: &Subscription) -> Push {
        Push {
            devices: devices.clone(),
            browser: browser.id.clone(),
            device_name: browser.name.clone(),
            subscription: subscription.clone(),
            server: subscription.server(TIMEOUT),
        }
    }

    pub async fn post(&self, notice: &Notice) -> Result<(), Failure> {
        // The device may have been revoked while this was in the queue.
        if self.devices.subscription(&self.browser).as_ref() != Some(&self.subscription) {
            return Ok(());
        }
        let server = self.server.as_ref().map_err(Failure::clone)?;
        let Notice { title, body, badge, .. } = notice;
        let message =
            json!({"title": title, "body": body, "session": notice.only_session(), "badge": badge});
        let body = self.subscription.encrypt(message.to_string().into_bytes())?;
        let (key, origin) = (self.devices.push_key()?, server.origin());
        let headers = [
            ("authorization", key.authorization(&origin, Timestamp::now())),
            ("content-encoding", "aes128gcm".to_owned()),
            ("content-type", "application/octet-stream".to_owned()),
            ("ttl", TIME_TO_LIVE_SECONDS.to_string()),
            // Android keeps any other from a phone that lies still, until it next wakes.
            ("urgency", "high".to_owned()),
        ];
        let response = server.post_bytes(&headers, body).await.map_err(Failure::failed)?;
        match response.status {
            200..300 => Ok(()),
            404 | 410 => {
                tracing::info!("the push subscription of {} has expired", self.device_name);
                self.devices.drop_expired(&self.browser, &self.subscription)
            }
            status => {
                let reason = reason(&response).unwrap_or_default();
                Err(Failure::failed(format!("{origin} answered HTTP {status}{reason}")))
            }
        }
    }
}

/// The word by which Apple names the cause of a refusal, in brackets.
fn reason(response: &Response) -> Option<String> {
    let body: Value = serde_json::from_slice(&response.body).ok()?;
    Some(format!(" ({})", text::line(body["reason"].as_str()?, MAX_REASON_CHARS)))
}
