//! Checkpoints of one checkout: its files, index and `HEAD` at one moment.
//!
//! A checkout has one folder in Holdfast's state. Its *listing* names every path's latest version,
//! and its *log* says what each checkpoint changed, so any earlier state follows from the two. The
//! contents are git objects in that folder. A file that is as `HEAD` has it is copied only once it
//! changes. The *ledger* says which checkpoints are whose turns, and has the reviews.

mod access;
mod checkpoints;
mod commits;
mod comparing;
mod deleting;
mod disk;
mod doubt;
mod failures;
mod folders;
pub mod ledger;
mod listing;
mod log;
mod moved_in;
mod objects;
mod other_refs;
mod reflog;
pub mod retention;
pub mod review;
mod scanning;
mod state;
pub mod undo;

pub use self::access::Access;
pub use self::checkpoints::Checkpoints;
pub use self::doubt::Doubt;
pub use self::failures::refusal;
pub use self::folders::{checkouts, is_scattered, size_of};
pub use self::other_refs::OtherRef;
