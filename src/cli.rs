//! The commands that report on the board or act on it, one to a module.

pub mod agents;
pub mod answer;
pub mod capture;
pub mod count;
pub mod diff;
pub mod digest;
pub mod dismiss;
pub mod escrow;
pub mod events;
pub mod finish;
pub mod forget;
pub mod history;
pub mod interrupt;
pub mod keys;
pub mod kill;
pub mod ls;
pub mod mark_read;
pub mod pin;
pub mod pr;
pub mod queue;
pub mod rename;
pub mod replay;
pub mod report;
pub mod send;
pub mod show;
pub mod sleep;
pub mod snapshot;
pub mod transcript;
pub mod usage;
pub mod wait;

use crate::client::service::Service;
use crate::client::steering::{self, Worded};
use crate::output::Output;

/// Runs an operation on one session, and reports what came of it.
fn steer(
    service: &Service,
    output: Output,
    session: &str,
    operation: impl Worded,
) -> anyhow::Result<()> {
    let done = steering::run(service, session, operation, Default::default())?.confirmed()?;
    output.report(&done, || done.message.clone())
}
