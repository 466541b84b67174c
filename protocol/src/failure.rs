//! A request that was not carried out, and why.

use serde::{Deserialize, Serialize};

use crate::obstacle::Obstacle;

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// A role went away before it answered. The request may or may not have been carried out.
    Disconnected,
    /// The caller and the service are of builds that do not share the request.
    Incompatible,
    /// Anything else.
    #[default]
    #[serde(other)]
    Failed,
}

/// How far the typing had come when a request failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Nothing was typed.
    NotTyped,
    /// The text was pasted, or a key was pressed.
    Typed,
    /// The pane did not acknowledge the first key, or the watcher has restarted since.
    #[serde(other)]
    NotKnown,
}

/// A request that was not carried out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(default)]
#[error("{}", self.with_remedy(None))]
pub struct Failure {
    /// What sort of failure it is.
    pub kind: FailureKind,
    /// What failed, why, and what to do next. Lines after the first list candidates.
    pub message: String,
    /// What was in the way of typing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// For a request to type, how far it had come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into(), obstacle: None, progress: None }
    }

    /// A refusal to type, because of `obstacle`.
    pub fn refused(obstacle: Obstacle) -> Failure {
        Failure { obstacle: Some(obstacle), ..Failure::not_typed(obstacle.sentence()) }
    }

    /// A refusal to type, for a reason that no caller acts on.
    pub fn not_typed(why: impl std::fmt::Display) -> Failure {
        Failure::new(FailureKind::Refused, why.to_string()).at(Progress::NotTyped)
    }

    /// The same failure, of a request whose typing had come this far.
    pub fn at(self, progress: Progress) -> Failure {
        Failure { progress: Some(progress), ..self }
    }

    /// The whole failure in words, with what a client advises about its obstacle.
    pub fn with_remedy(&self, remedy: Option<&str>) -> String {
        let progress = self.progress.map(|progress| match progress {
            Progress::NotTyped => "nothing was typed",
            Progress::Typed => "it was typed, so look at the session and do not simply repeat it",
            Progress::NotKnown => {
                "it is not known whether it was typed, so look at the session before you try again"
            }
        });
        let (first, rest) =
            self.message.split_at(self.message.find('\n').unwrap_or(self.message.len()));
        [Some(first), remedy, progress].into_iter().flatten().collect::<Vec<_>>().join("; ") + rest
    }

    /// A failure of no special kind, with the error's causes.
    pub fn failed(error: impl std::fmt::Display) -> Failure {
        Failure::new(FailureKind::Failed, format!("{error:#}"))
    }

    /// The answer to a request of a kind that this build does not know.
    pub fn unknown_request() -> Failure {
        let message = "the service is older than this command; run `holdfast service restart`";
        Failure::new(FailureKind::Incompatible, message)
    }

    /// The answer to a request that only one of these two versions of the protocol has.
    pub fn incompatible(caller: u32, service: u32) -> Failure {
        let remedy = match caller < service {
            true => "upgrade this program if need be, and start it again",
            false => {
                "upgrade the service's machine if need be, and run `holdfast service restart` there"
            }
        };
        let message =
            format!("this program speaks protocol {caller}, and the service {service}; {remedy}");
        Failure::new(FailureKind::Incompatible, message)
    }

    /// The complaint about a reply that does not fit its request.
    pub fn unexpected_reply() -> Failure {
        Failure::failed("the service gave an unexpected reply; run `holdfast service restart`")
    }

    /// The exit code of a command that ends in this failure.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            FailureKind::Usage => 2,
            FailureKind::Ambiguous => 3,
            FailureKind::NotFound => 4,
            FailureKind::Refused => 5,
            FailureKind::TimedOut => 124,
            _ => 1,
        }
    }
}
