//! The words of the failures that several parts share.

use std::fmt::Display;

use holdfast_protocol::{Failure, FailureKind};

pub fn cannot_store(error: impl Display) -> Failure {
    Failure::failed(format!("cannot keep checkpoints: {error}"))
}

/// Why an undo is not carried out.
pub fn refusal(why: impl Display) -> Failure {
    Failure::new(FailureKind::Refused, format!("{why}; nothing was changed"))
}
