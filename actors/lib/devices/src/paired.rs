//! Who is paired. Each browser has a token and a file of its own, and those of one name are one
//! device: an iPhone has one browser in Safari, and another on its home screen.

use std::fs;

use holdfast_protocol::{Failure, FailureKind, text};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::folder::{Devices, Writer, is_same, random};

/// A token is the browser's id and then its secret, in hexadecimal.
const ID_CHARS: usize = 8;
const MAX_NAME_CHARS: usize = 40;
/// Each may have a queue of notifications and a connection.
const MAX_BROWSERS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Browser {
    pub id: String,
    /// Its device's.
    pub name: String,
    pub paired_at: Timestamp,
    pub token: String,
}

/// The browsers of one name. It has the id and the time of the first.
#[derive(Serialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    pub paired_at: Timestamp,
    /// Their ids.
    pub browsers: Vec<String>,
}

pub(crate) fn subscription_file(browser: &str) -> String {
    format!("{browser}.push")
}

pub(crate) fn leases_file(browser: &str) -> String {
    format!("{browser}.view")
}

pub(crate) fn clean_name(name: &str) -> String {
    text::line(name, MAX_NAME_CHARS)
}

impl Devices {
    pub(crate) fn browser(&self, id: &str) -> Option<Browser> {
        let is_id = id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| self.read(id))?
    }

    /// Oldest first.
    pub(crate) fn browsers(&self) -> Vec<Browser> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut browsers: Vec<_> =
            files.filter_map(|file| self.browser(file.file_name().to_str()?)).collect();
        browsers.sort_by_key(|browser| browser.paired_at);
        browsers
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Device> {
        let mut devices = Vec::<Device>::new();
        for Browser { id, name, paired_at, .. } in self.browsers() {
            match devices.iter_mut().find(|device| device.name.eq_ignore_ascii_case(&name)) {
                Some(device) => device.browsers.push(id),
                None => devices.push(Device { browsers: vec![id.clone()], id, name, paired_at }),
            }
        }
        devices
    }

    /// The browser that has this token.
    pub fn holder_of(&self, token: &str) -> Option<Browser> {
        self.browser(token.get(..ID_CHARS)?).filter(|browser| is_same(&browser.token, token))
    }

    /// `name` if no device has it, and else `name` with the first number that is free.
    pub(crate) fn free_name(&self, name: &str) -> String {
        let devices = self.all();
        let is_taken = |name: &str| devices.iter().any(|one| one.name.eq_ignore_ascii_case(name));
        let (mut free, mut number) = (clean_name(name), 1);
        while is_taken(&free) {
            number += 1;
            free = format!("{} {number}", text::line(name, MAX_NAME_CHARS - 3));
        }
        free
    }

    pub(crate) fn add(
        &self,
        writer: &Writer,
        name: String,
        now: Timestamp,
    ) -> Result<Browser, Failure> {
        if self.browsers().len() >= MAX_BROWSERS {
            let message = format!("{MAX_BROWSERS} browsers are paired already; revoke one first");
            return Err(Failure::new(FailureKind::Refused, message));
        }
        let id = format!("{:08x}", u32::from_be_bytes(random()?));
        let token = format!("{id}{:032x}", u128::from_be_bytes(random()?));
        let browser = Browser { id, name, paired_at: now, token };
        writer.write(&browser.id, &browser).map(|()| browser)
    }

    /// Locks out every browser of the device that has this id or name.
    pub fn revoke(&self, wanted: &str) -> Result<Device, Failure> {
        let is_wanted = |device: &Device| {
            device.name.eq_ignore_ascii_case(wanted)
                || device.browsers.iter().any(|id| id == wanted)
        };
        let device = self.all().into_iter().find(is_wanted).ok_or_else(|| {
            let message =
                format!("no device is called {wanted:?}; `holdfast web devices` lists them");
            Failure::new(FailureKind::NotFound, message)
        })?;
        let writer = self.writer()?;
        for id in &device.browsers {
            writer.remove(id)?;
            writer.remove(&subscription_file(id))?;
            writer.remove(&leases_file(id))?;
        }
        Ok(device)
    }
}
