//! Paired devices, and the code that pairs the next. Each is a file in one private folder, and every
//! check reads it, so that a command's change reaches a running server at once.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::Context;
use holdfast_protocol::{Failure, FailureKind, Home, text};
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

const FORMAT_VERSION: u32 = 1;
pub const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
/// Digits and capitals, without those that are easily misread. Ten of them are 50 bits.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_CHARS: usize = 10;
/// A token is the device's id and then its secret, in hexadecimal.
const ID_CHARS: usize = 8;
const MAX_NAME_CHARS: usize = 40;
const OFFER_FILE: &str = "offer";

#[derive(Serialize, Deserialize)]
pub struct Device {
    version: u32,
    pub id: String,
    pub name: String,
    pub paired_at: Timestamp,
    pub token: String,
}

#[derive(Serialize, Deserialize)]
pub struct Offer {
    version: u32,
    pub code: String,
    pub expires_at: Timestamp,
}

#[derive(Clone)]
pub struct Devices(PathBuf);

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(bytes)
}

fn is_same(secret: &str, offered: &str) -> bool {
    secret.as_bytes().ct_eq(offered.as_bytes()).into()
}

impl Devices {
    pub fn of(home: &Home) -> Devices {
        Devices(home.state().join("web-devices"))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(&holdfast_os::small_file::read(&self.0.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
        let write = || -> io::Result<()> {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(self.0.join(name)).map(drop)?)
        };
        write().with_context(|| format!("cannot write in {}", self.0.display()))
    }

    fn device(&self, id: &str) -> Option<Device> {
        let is_id = id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| self.read::<Device>(id))?.filter(|device| device.version == FORMAT_VERSION)
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Device> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut devices: Vec<_> =
            files.filter_map(|file| self.device(file.file_name().to_str()?)).collect();
        devices.sort_by_key(|device| device.paired_at);
        devices
    }

    pub fn admits(&self, token: &str) -> bool {
        let device = token.get(..ID_CHARS).and_then(|id| self.device(id));
        device.is_some_and(|device| is_same(&device.token, token))
    }

    /// Makes a new code, in place of any that is still open.
    pub fn offer(&self, now: Timestamp) -> anyhow::Result<Offer> {
        let letter =
            |byte: &u8| char::from(CODE_ALPHABET[usize::from(*byte) % CODE_ALPHABET.len()]);
        let code = random::<CODE_CHARS>()?.iter().map(letter).collect();
        let offer = Offer { version: FORMAT_VERSION, code, expires_at: now + CODE_LIFETIME };
        self.write(OFFER_FILE, &offer).map(|()| offer)
    }

    /// Pairs a device, if `code` is the open one. Case, spaces and hyphens in it do not matter.
    pub fn pair(&self, code: &str, name: &str, now: Timestamp) -> anyhow::Result<Option<Device>> {
        let code =
            code.to_uppercase().replace([' ', '-'], "").replace('O', "0").replace(['I', 'L'], "1");
        // A clock that was set back must not lengthen its life.
        let is_open = |offer: &Offer| (now..=now + CODE_LIFETIME).contains(&offer.expires_at);
        let is_right =
            self.read(OFFER_FILE).filter(is_open).is_some_and(|offer| is_same(&offer.code, &code));
        // Of two that come together, only one removes it.
        if !is_right || fs::remove_file(self.0.join(OFFER_FILE)).is_err() {
            return Ok(None);
        }
        let id = format!("{:08x}", u32::from_be_bytes(random()?));
        let token = format!("{id}{:032x}", u128::from_be_bytes(random()?));
        let name = text::line(name, MAX_NAME_CHARS);
        let device = Device { version: FORMAT_VERSION, id, name, paired_at: now, token };
        self.write(&device.id, &device).map(|()| Some(device))
    }

    /// Locks out the one device that has this id or name.
    pub fn revoke(&self, wanted: &str) -> anyhow::Result<Device> {
        let mut found = self.all();
        found.retain(|device| device.id == wanted || device.name.eq_ignore_ascii_case(wanted));
        let refuse = |kind, what: &str| {
            Failure::new(
                kind,
                format!("{what} called {wanted:?}; `holdfast web devices` lists their ids"),
            )
        };
        let device = found.pop().ok_or_else(|| refuse(FailureKind::NotFound, "no device is"))?;
        if !found.is_empty() {
            return Err(refuse(FailureKind::Ambiguous, "several devices are").into());
        }
        fs::remove_file(self.0.join(&device.id))
            .with_context(|| format!("cannot revoke {}", device.id))?;
        Ok(device)
    }

    /// Locks out every device, and withdraws an open code.
    pub fn revoke_all(&self) -> anyhow::Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.0.display())),
        }
    }
}
