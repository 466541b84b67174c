//! Completing an update or a land that a crash has cut off.

use holdfast_git::made::{Landing, Made};
use holdfast_protocol::session::Warning;
use holdfast_protocol::{Failure, text};

use super::shared::Shared;
use crate::checkouts::scratch_folder;
use crate::messages::session_ended;

pub async fn record_of(shared: &Shared, id: u64) -> Result<Made, Failure> {
    shared.worktrees().await?.into_iter().find(|made| made.id == id).ok_or_else(session_ended)
}

/// Leaves no checkout half changed by the task's last update or land.
pub async fn complete_switch(shared: &Shared, made: &mut Made) -> Result<(), Failure> {
    let Some(switch) = &made.switch else { return Ok(()) };
    switch.complete(made, &scratch_folder(&shared.context)).await?;
    made.switch = None;
    shared.record(made).await
}

/// Completes what a crash has left half changed, and gives the warning that stands until the
/// command is run again.
pub async fn review_cut_off(shared: &Shared, made: &mut Made) -> Option<Warning> {
    let _busy = shared.work_on(made.id)?;
    *made = record_of(shared, made.id).await.ok()?;
    let completed = complete_switch(shared, made).await;
    if made.is_gone() && made.under_way.is_none() {
        return None;
    }
    let (name, command) = (&made.name, made.landing.map(Landing::command)?);
    let why = completed.err().map(|why| format!(": {why}")).unwrap_or_default();
    let message = format!("`holdfast {command} {name:?}` was cut off, and can be run again{why}");
    Some(Warning::new("work_cut_off", text::plain(&message)))
}
