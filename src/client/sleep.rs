//! Putting a session to sleep, waking it, and the memory that it uses.

use holdfast_protocol::Failure;
use holdfast_protocol::session::{Session, SessionId};
use holdfast_wire::publisher::{Action, Outcome};
use serde::Serialize;

use super::service::Service;
use super::wait;
use crate::present::words;

#[derive(Serialize)]
pub struct Slept {
    session: SessionId,
    name: String,
    asleep: bool,
    freed_bytes: u64,
    pub message: String,
}

pub fn sleep(service: &Service, query: &str) -> anyhow::Result<Slept> {
    let (row, Outcome::Memory { bytes }) =
        service.act(service.target(query)?.id.as_str(), Action::Sleep)?
    else {
        return Err(Failure::unexpected_reply().into());
    };
    let message = format!("{} is asleep, which freed {}", row.name, words::bytes(bytes));
    Ok(Slept {
        session: row.id.clone(),
        name: row.name.clone(),
        asleep: true,
        freed_bytes: bytes,
        message,
    })
}

/// Gives the row once it is awake. The service gives up after a minute.
pub fn wake(service: &Service, row: &Session) -> anyhow::Result<Session> {
    let failure =
        |row: &Session| row.warnings.iter().find(|warning| warning.code == "wake_failed").cloned();
    service.act(row.id.as_str(), Action::Wake)?;
    let row =
        wait::until(service, row.id.as_str(), None, |row| !row.asleep || failure(row).is_some())?;
    failure(&row)
        .map_or(Ok(row.clone()), |warning| anyhow::bail!("{}: {}", row.name, warning.message))
}

/// `None` if it cannot be measured, as by an older service.
pub fn memory(service: &Service, id: &SessionId) -> Option<u64> {
    match service.act(id.as_str(), Action::Memory).ok()?.1 {
        Outcome::Memory { bytes } => Some(bytes),
        _ => None,
    }
}
