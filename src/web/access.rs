//! The tokens that let a browser in: the shared one, and each paired device's own.

use holdfast_devices::Devices;
use holdfast_protocol::Home;

use super::token::TokenFile;

#[derive(Clone)]
pub struct Access {
    token: TokenFile,
    pub devices: Devices,
}

impl Access {
    pub fn of(home: &Home) -> Access {
        Access { token: TokenFile::of(home), devices: Devices::of(home) }
    }

    pub fn admits(&self, offered: &str) -> bool {
        self.devices.holder_of(offered).is_some() || self.is_shared(offered)
    }

    pub fn is_shared(&self, offered: &str) -> bool {
        self.token.admits(offered)
    }
}
