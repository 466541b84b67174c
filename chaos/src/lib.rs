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
mod prompts;
pub mod soak;
pub mod wire;

pub use self::app::{App, escrow_socket};
pub use self::keeper::Keeper;
pub use self::load::Load;
pub use self::old_holder::OldHolder;
pub use self::printer::Printer;
pub use self::program::Program;
pub use self::prompts::Prompts;
pub use self::wire::new_id;

/// Settings under which orphans wait for `snapshot restore`, and a timer would soon drop them.
pub const MANUAL_RESTORE_AND_SHORT_TTL: &str =
    "[terminal]\nrestore = \"manual\"\n[escrow]\nlegacy_ttl = \"300ms\"";
