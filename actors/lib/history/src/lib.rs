//! The conversations that agents have on disk, joined with what Holdfast has kept of them.
//!
//! Files are scanned on demand. An index would be a second copy of private text.

mod catalog;
mod entry;
mod files;
pub mod meter;
mod parallel;
mod picking;
mod search;
mod spending;
mod summary;
mod unreadable;

pub use self::catalog::Catalog;
pub use self::entry::Entry;
pub use self::files::Source;
