//! The ids and tokens of escrow, which can only be built valid.

use std::str::FromStr;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::session::SessionId;

/// A session's or an owner's UUID. It is kept in lower case, and is safe as a file's name.
///
/// ```
/// use holdfast_protocol::escrow::EscrowId;
///
/// let id: EscrowId = "6F1F6F0E-4A51-4C0B-9D0E-3F6D2F1A7B11".parse()?;
/// assert_eq!(id.to_string(), "6f1f6f0e-4a51-4c0b-9d0e-3f6d2f1a7b11");
/// assert!("../../etc/passwd".parse::<EscrowId>().is_err());
/// # Ok::<(), holdfast_protocol::escrow::InvalidId>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct EscrowId([u8; 36]);

/// Text that is not what it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not {0}")]
pub struct InvalidId(&'static str);

fn random_bytes() -> io::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|error| io::Error::other(error.to_string()))
}

impl EscrowId {
    /// A new version 4 UUID.
    pub fn random() -> io::Result<EscrowId> {
        let bytes = random_bytes()?.first_chunk().copied().unwrap_or_default();
        Ok(EscrowId::of(uuid::Builder::from_random_bytes(bytes).into_uuid()))
    }

    fn of(uuid: uuid::Uuid) -> EscrowId {
        let mut text = [0; 36];
        uuid.hyphenated().encode_lower(&mut text);
        EscrowId(text)
    }

    /// The id in a frame's field, or in any other bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<EscrowId, InvalidId> {
        // Only the hyphenated form has this length.
        let uuid = uuid::Uuid::try_parse_ascii(bytes).ok().filter(|_| bytes.len() == 36);
        uuid.map(EscrowId::of).ok_or(InvalidId("a UUID"))
    }

    /// The id as it goes in a frame.
    pub fn as_bytes(&self) -> &[u8; 36] {
        &self.0
    }

    /// The id on the board of a held session with this escrow id.
    pub fn session_id(&self) -> SessionId {
        SessionId::derive(&self.to_string())
    }
}

impl FromStr for EscrowId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<EscrowId, InvalidId> {
        EscrowId::from_bytes(text.as_bytes())
    }
}

impl TryFrom<String> for EscrowId {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<EscrowId, InvalidId> {
        text.parse()
    }
}

impl From<EscrowId> for String {
    fn from(id: EscrowId) -> String {
        String::from_utf8_lossy(&id.0).into_owned()
    }
}

impl fmt::Display for EscrowId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for EscrowId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The secret that proves a right to a session. It compares in constant time, is never printed,
/// and is serialised as 64 hex digits.
#[derive(Clone, Copy, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Token([u8; 32]);

impl Token {
    /// A new secret.
    pub fn random() -> io::Result<Token> {
        random_bytes().map(Token)
    }

    /// The token in a frame's body.
    pub fn from_bytes(bytes: [u8; 32]) -> Token {
        Token(bytes)
    }

    /// The token as it goes in a frame.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Token) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl std::hash::Hash for Token {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl TryFrom<String> for Token {
    type Error = InvalidId;

    fn try_from(hex: String) -> Result<Token, InvalidId> {
        let digits: Option<Vec<_>> = hex.chars().map(|digit| digit.to_digit(16)).collect();
        let digits =
            digits.filter(|digits| digits.len() == 64).ok_or(InvalidId("64 hex digits"))?;
        Ok(Token(std::array::from_fn(|at| (digits[2 * at] * 16 + digits[2 * at + 1]) as u8)))
    }
}

impl From<Token> for String {
    fn from(token: Token) -> String {
        // Not `format!`, which would be most of the time that a large snapshot takes to write.
        let digits = token.0.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}
