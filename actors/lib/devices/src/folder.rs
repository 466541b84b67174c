//! The folder `web-devices`, and the versioned files in it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use holdfast_protocol::{Failure, Home};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

#[derive(Clone)]
pub struct Devices(pub(crate) PathBuf);

/// The right to change the folder, which one process or thread has at a time.
pub(crate) struct Writer<'a> {
    devices: &'a Devices,
    _lock: File,
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Failure> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::failed(format!("no random numbers: {error}")))?;
    Ok(bytes)
}

pub(crate) fn is_same(secret: &str, offered: &str) -> bool {
    secret.as_bytes().ct_eq(offered.as_bytes()).into()
}

impl Devices {
    pub fn of(home: &Home) -> Devices {
        Devices(home.state().join("web-devices"))
    }

    fn read_any_version<T: DeserializeOwned>(&self, name: &str) -> Option<Versioned<T>> {
        serde_json::from_str(&holdfast_os::small_file::read(&self.0.join(name)).ok()?).ok()
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let file = self.read_any_version(name)?;
        (file.version == FORMAT_VERSION).then_some(file.fields)
    }

    pub(crate) fn writer(&self) -> Result<Writer<'_>, Failure> {
        let lock = || -> io::Result<File> {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let folder = File::open(&self.0)?;
            folder.lock().map(|()| folder)
        };
        Ok(Writer { devices: self, _lock: lock().map_err(|error| self.cannot_write(error))? })
    }

    fn cannot_write(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::failed(format!("cannot write in {}: {cause}", self.0.display()))
    }

    /// Locks out every device, and withdraws an open code.
    pub fn revoke_all(&self) -> Result<(), Failure> {
        let _writer = self.writer()?;
        fs::remove_dir_all(&self.0).map_err(|error| self.cannot_write(error))
    }
}

impl Writer<'_> {
    /// Replaces a file whole, and waits for the disk.
    pub fn write(&self, name: &str, fields: &impl Serialize) -> Result<(), Failure> {
        self.replace(name, fields, File::sync_all)
    }

    /// The same without the wait, for what is written often and is harmless to lose.
    pub fn write_unsynced(&self, name: &str, fields: &impl Serialize) -> Result<(), Failure> {
        self.replace(name, fields, |_| Ok(()))
    }

    fn replace(
        &self,
        name: &str,
        fields: &impl Serialize,
        sync: impl Fn(&File) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let devices = self.devices;
        if devices.read_any_version::<()>(name).is_some_and(|old| old.version > FORMAT_VERSION) {
            return Err(devices.cannot_write(format!("{name} is of a newer holdfast")));
        }
        let write = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&devices.0)?;
            draft
                .write_all(&serde_json::to_vec(&Versioned { version: FORMAT_VERSION, fields })?)?;
            sync(draft.as_file())?;
            Ok(draft.persist(devices.0.join(name)).map(drop)?)
        };
        write().map_err(|error| devices.cannot_write(error))
    }

    pub fn remove(&self, name: &str) -> Result<(), Failure> {
        match fs::remove_file(self.devices.0.join(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(self.devices.cannot_write(error))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_formats_open_whole() {
        let devices = Devices(holdfast_golden::path("stored/1/web-devices"));
        let kept = |name: &str, fields: serde_json::Value| {
            let read = Versioned { version: FORMAT_VERSION, fields };
            holdfast_golden::assert_kept(&holdfast_golden::json(&devices.0.join(name)), &read);
        };
        let (browser, subscription) = devices.subscribed().pop().unwrap();
        kept("3fa91c07", serde_json::json!(browser));
        kept("3fa91c07.push", serde_json::json!(subscription));
        kept("push-key", serde_json::json!(devices.push_key().unwrap()));
    }

    #[test]
    fn a_newer_file_is_neither_read_nor_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (devices, path) = (Devices(folder.path().into()), folder.path().join("push-key"));
        let newer = format!(r#"{{"version":2,"secret":"{}"}}"#, "A".repeat(42) + "E");
        fs::write(&path, &newer).unwrap();
        assert!(devices.push_key().is_err_and(|failure| failure.message.contains("newer")));
        assert_eq!(fs::read_to_string(path).unwrap(), newer);
    }
}
