//! The handshake: each side's first frame says what it speaks.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// The protocol that this build speaks. Adding a field or a kind does not raise it; removing one does.
pub const VERSION: u32 = 2;
/// The oldest protocol whose peers can still read the board, attach, and hand their roles over.
pub const OLDEST_VERSION: u32 = 1;

/// What a connection is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Channel {
    /// The role's own requests.
    #[default]
    Calls,
    /// Pings, reload and stop, which every role answers.
    Control,
    /// From the supervisor to the holder: the spare copies of what it holds.
    Spares,
    /// From a client to the terminal role: one attached terminal.
    Attach,
    /// A channel of a newer build.
    #[serde(other)]
    Unknown,
}

/// The first frame in each direction. The caller sends its own without waiting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// The sender's protocol version.
    pub holdfast: u32,
    /// The oldest version that the sender understands.
    #[serde(default)]
    pub oldest: u32,
    /// The sender's release.
    #[serde(default)]
    pub build: String,
    /// When the sender's program file was written, in seconds since 1970; 0 if it does not say.
    #[serde(default)]
    pub built: u64,
    /// What the caller wants from this connection.
    #[serde(default)]
    pub channel: Channel,
}

impl Hello {
    /// This build's hello.
    pub fn new(channel: Channel) -> Hello {
        let build = env!("CARGO_PKG_VERSION").to_owned();
        Hello { holdfast: VERSION, oldest: OLDEST_VERSION, build, built: 0, channel }
    }

    /// Whether the sender is an earlier release than `other`, or an earlier file of the same one.
    pub fn is_older_than(&self, other: &Hello) -> bool {
        let release = |hello: &Hello| -> Vec<u64> {
            hello.build.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
        };
        (release(self), self.built) < (release(other), other.built)
    }

    /// Checks that this build can talk to the sender.
    pub fn check(&self) -> Result<(), Failure> {
        let is_shared = self.holdfast >= OLDEST_VERSION && self.oldest <= VERSION;
        is_shared.then_some(()).ok_or_else(|| Failure::incompatible(VERSION, self.holdfast))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_ordered_by_number_and_then_by_the_age_of_their_files() {
        let hello =
            |build: &str, built| Hello { build: build.into(), built, ..Hello::new(Channel::Calls) };
        assert!(hello("0.9.0", 7).is_older_than(&hello("0.10.0", 1)));
        assert!(hello("0.9.0", 1).is_older_than(&hello("0.9.0", 2)));
        assert!(!hello("0.9.0", 2).is_older_than(&hello("0.9.0", 2)));
    }

    #[test]
    fn a_newer_peer_is_accepted_while_it_still_speaks_our_version() {
        let newer = Hello { holdfast: VERSION + 3, ..Hello::new(Channel::Calls) };
        assert!(newer.check().is_ok());
        let too_new = Hello { oldest: VERSION + 1, ..newer };
        assert!(too_new.check().unwrap_err().to_string().contains("upgrade"));
    }
}
