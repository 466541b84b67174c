//! The messages between Holdfast's own processes, as this build speaks them.
//!
//! `holdfast_protocol::messages` holds the first release's messages, which other programs may have
//! linked, so its enums cannot gain a variant or a field. A message that has to grow is defined
//! here instead, and one that has not changed is re-exported. Either way it reads and writes the
//! released frames, as `tests/golden` checks.

pub mod classifier;
pub mod key;
pub mod made_names;
pub mod prompt;
pub mod store;
pub mod terminal;
pub mod watcher;

pub use holdfast_protocol::messages::{Answer, Call, Request, control, holder, supervisor};

/// What clients ask of the publisher.
pub mod publisher {
    pub use holdfast_protocol::messages::publisher::{
        Action, Choice, Delivery, MAX_PROMPT_BYTES, MAX_TYPING_DELAY_MS, Outcome, Progress, Signal,
        Typing,
    };
    pub use holdfast_protocol::state::{Reply, Request};

    /// A random ticket for [`Action::Type`].
    pub fn new_ticket() -> u64 {
        uuid::Uuid::new_v4().as_u64_pair().1
    }
}
