//! A request that was not carried out, and why.

use serde::{Deserialize, Serialize};

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The request itself is wrong.
    Usage,
    /// Several things matched, and the caller must choose.
    Ambiguous,
    /// Nothing matched.
    NotFound,
    /// Refused as unsafe; nothing was typed.
    Refused,
    /// The caller's time ran out.
    TimedOut,
    /// A role that the request needs is restarting. Nothing was done, so asking again is safe.
    Unavailable,
    /// Anything else.
    #[default]
    #[serde(other)]
    Failed,
}

/// A request that was not carried out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(default)]
#[error("{message}")]
pub struct Failure {
    /// What sort of failure it is.
    pub kind: FailureKind,
    /// What failed, why, and what to do next.
    pub message: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into() }
    }

    /// A failure of no special kind, with the error's causes.
    pub fn failed(error: impl std::fmt::Display) -> Failure {
        Failure::new(FailureKind::Failed, format!("{error:#}"))
    }

    /// The answer to a request of a kind that this build does not know.
    pub fn unknown_request() -> Failure {
        Failure::failed("the service is older than this command; run `holdfast service restart`")
    }

    /// The complaint about a reply that does not fit its request.
    pub fn unexpected_reply() -> Failure {
        Failure::failed("the service gave an unexpected reply; run `holdfast service restart`")
    }

    /// The exit code of a command that ends in this failure.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            FailureKind::Failed | FailureKind::Unavailable => 1,
            FailureKind::Usage => 2,
            FailureKind::Ambiguous => 3,
            FailureKind::NotFound => 4,
            FailureKind::Refused => 5,
            FailureKind::TimedOut => 124,
        }
    }
}
