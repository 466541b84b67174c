//! Injects faults into a real Holdfast, and checks that nothing was lost.
//!
//! A scenario starts work in a [sandbox](holdfast_testkit::Sandbox), applies [`faults`], and checks
//! [`invariants`]. Besides held sessions, the work can be a [`Program`] that an [`App`] escrows
//! frame by frame, or the example app, [`Keeper`]. Run the scenarios with `tests/run --test chaos`.

mod app;
pub mod faults;
pub mod invariants;
mod keeper;
mod load;
mod old_holder;
mod printer;
mod program;
pub mod soak;
pub mod wire;

pub use app::{App, escrow_socket};
pub use keeper::Keeper;
pub use load::Load;
pub use old_holder::OldHolder;
pub use printer::Printer;
pub use program::Program;

/// Settings under which orphans wait for `snapshot restore`, and a timer would soon drop them.
pub const MANUAL_RESTORE_AND_SHORT_TTL: &str =
    "[terminal]\nrestore = \"manual\"\n[escrow]\nlegacy_ttl = \"300ms\"";

/// A new id for a session or an owner.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
