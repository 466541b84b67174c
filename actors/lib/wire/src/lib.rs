//! The messages between Holdfast's own processes. What clients ask is in `holdfast_protocol`.

pub mod classifier;
pub mod key;
pub mod made_names;
pub mod prompt;
pub mod store;
pub mod terminal;
pub mod watcher;

pub mod control;
pub mod holder;
pub mod supervisor;

pub use holdfast_protocol::messages::{Answer, Call, Request, publisher};

/// A random number that names one request.
pub fn new_ticket() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().1
}
