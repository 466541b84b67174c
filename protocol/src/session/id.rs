//! A session's id, and the stable hash that it is made with.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A session's id: opaque, and the same after any restart.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    /// The id of the session that `key` names for as long as it lives.
    pub fn derive(key: &str) -> SessionId {
        SessionId(short_hash(key))
    }

    /// What this session is called on the board of a machine that knows its own as `machine`.
    pub fn on(&self, machine: &str) -> SessionId {
        SessionId(format!("{machine}:{}", self.0))
    }

    /// The other machine that the session is on, if it is not on this one.
    pub fn machine(&self) -> Option<&str> {
        Some(self.0.split_once(':')?.0)
    }

    /// The id on the session's own machine.
    pub fn at_home(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, id)| id)
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Eight characters (40 bits of FNV-1a) that stand for `key` in every release.
pub fn short_hash(key: &str) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325, step);
    // FNV barely stirs its last byte; one more multiplication spreads it over every character.
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
    (0..8).map(|place| char::from(ALPHABET[(hash >> (5 * place)) as usize % 32])).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn keys_that_differ_by_a_digit_get_different_ids() {
        let ids: HashSet<_> = (0..10_000).map(|n| SessionId::derive(&format!("%{n}"))).collect();
        assert_eq!(ids.len(), 10_000);
    }
}
