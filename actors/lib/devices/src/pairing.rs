//! The code that pairs the next browser.

use holdfast_protocol::Failure;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::folder::{Devices, is_same, random};
use crate::paired::{Browser, Device, clean_name};

pub const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
/// Digits and capitals, without those that are easily misread. Ten of them are 50 bits.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_CHARS: usize = 10;
const OFFER_FILE: &str = "offer";
const USED_OFFER_FILE: &str = "used-offer";

#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub code: String,
    pub expires_at: Timestamp,
}

/// Kept for a browser that did not get the response, and asks again.
#[derive(Serialize, Deserialize)]
struct UsedOffer {
    offer: Offer,
    receipt: String,
    browser: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PairingRequest {
    /// Case, spaces and hyphens in it do not matter.
    code: String,
    /// The device to join, or to make if there is none of that name.
    name: Option<String>,
    /// Whether to stop at [`Paired::NameIsTaken`].
    #[serde(default)]
    ask: bool,
    /// A secret of the caller's. With it the same request may be repeated while the code lasts.
    receipt: Option<String>,
}

pub enum Paired {
    As(Browser),
    /// Only the user knows whether this is one of those devices. The code is still open.
    NameIsTaken {
        namesakes: Vec<Device>,
        free_name: String,
    },
    WrongCode,
}

impl Offer {
    fn accepts(&self, code: &str, now: Timestamp) -> bool {
        let code =
            code.to_uppercase().replace([' ', '-'], "").replace('O', "0").replace(['I', 'L'], "1");
        // A clock that was set back must not lengthen its life.
        (now..=now + CODE_LIFETIME).contains(&self.expires_at) && is_same(&self.code, &code)
    }
}

/// Whether `device` is called `name`, with or without a number after it.
fn is_namesake(device: &Device, name: &str) -> bool {
    let stem = device.name.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end();
    device.name.eq_ignore_ascii_case(name) || stem.eq_ignore_ascii_case(name)
}

impl Devices {
    /// Makes a new code, in place of any that is still open.
    pub fn offer(&self, now: Timestamp) -> Result<Offer, Failure> {
        let letter =
            |byte: &u8| char::from(CODE_ALPHABET[usize::from(*byte) % CODE_ALPHABET.len()]);
        let code = random::<CODE_CHARS>()?.iter().map(letter).collect();
        let offer = Offer { code, expires_at: now + CODE_LIFETIME };
        self.writer()?.write(OFFER_FILE, &offer).map(|()| offer)
    }

    /// Pairs a browser, if its code is the open one. One whose `token` is still good stays as it is.
    pub fn pair(
        &self,
        request: PairingRequest,
        token: &str,
        now: Timestamp,
    ) -> Result<Paired, Failure> {
        let PairingRequest { code, name, ask, receipt } = request;
        let receipt = receipt.filter(|receipt| !receipt.is_empty());
        let writer = self.writer()?;
        let Some(offer) = self.read::<Offer>(OFFER_FILE).filter(|it| it.accepts(&code, now)) else {
            let repeated = self.read::<UsedOffer>(USED_OFFER_FILE).filter(|used| {
                used.offer.accepts(&code, now)
                    && receipt.is_some_and(|receipt| is_same(&used.receipt, &receipt))
            });
            let browser = repeated.and_then(|used| self.browser(&used.browser));
            return Ok(browser.map_or(Paired::WrongCode, Paired::As));
        };
        let name = name.as_deref().map(clean_name).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| self.free_name("A device"));
        let mut namesakes = self.all();
        namesakes.retain(|device| is_namesake(device, &name));
        let browser = match self.holder_of(token) {
            Some(browser) => browser,
            None if ask && !namesakes.is_empty() => {
                return Ok(Paired::NameIsTaken { namesakes, free_name: self.free_name(&name) });
            }
            None => self.add(&writer, name, now)?,
        };
        writer.remove(OFFER_FILE)?;
        if let Some(receipt) = receipt {
            let used = UsedOffer { offer, receipt, browser: browser.id.clone() };
            writer.write(USED_OFFER_FILE, &used)?;
        }
        Ok(Paired::As(browser))
    }
}
