//! The commands that report on the board or act on it. All but the shortest have a module each.

pub mod agents;
pub mod answer;
pub mod capture;
pub mod count;
pub mod diff;
pub mod dismiss;
pub mod escrow;
pub mod events;
pub mod finish;
pub mod forget;
pub mod history;
pub mod land;
pub mod ls;
pub mod pr;
pub mod queue;
pub mod replay;
pub mod report;
pub mod review;
pub mod send;
pub mod show;
pub mod snapshot;
pub mod transcript;
pub mod turns;
pub mod update;
pub mod usage;
pub mod wait;

use jiff::Timestamp;
use serde_json::json;

use crate::client::service::Service;
use crate::client::steering::{self, Worded};
use crate::output::Output;
use crate::present;

/// Runs an operation on one session, and reports what came of it.
pub fn steer(
    service: &Service,
    output: Output,
    session: &str,
    operation: impl Worded,
) -> anyhow::Result<()> {
    let done = steering::run(service, session, operation, Default::default())?.confirmed()?;
    output.report(&done, || done.message.clone())
}

pub fn mark_read(service: &Service, output: Output, session: Option<&str>) -> anyhow::Result<()> {
    let done = steering::mark_read(service, session)?;
    output.report(&done, || done.sentence())
}

pub fn digest(service: &Service, output: Output) -> anyhow::Result<()> {
    let digest = present::digest::digest(&service.board(false, false)?, Timestamp::now());
    output.report(&json!({"digest": digest}), || digest.clone())
}
