//! Waking a session, and the memory that it uses.

use holdfast_protocol::operations::{MeasureMemory, Wake};
use holdfast_protocol::session::{Session, SessionId};

use super::service::Service;
use super::wait;

/// Gives the row once it is awake. The service gives up after a minute.
pub fn wake(service: &Service, row: &Session) -> anyhow::Result<Session> {
    let failure =
        |row: &Session| row.warnings.iter().find(|warning| warning.code == "wake_failed").cloned();
    service.run(row.id.as_str(), Wake)?;
    let row = wait::until(service, row.id.as_str(), None, |row| {
        !row.is_dormant() || failure(row).is_some()
    })?;
    failure(&row)
        .map_or(Ok(row.clone()), |warning| anyhow::bail!("{}: {}", row.name, warning.message))
}

/// `None` if it cannot be measured.
pub fn memory(service: &Service, id: &SessionId) -> Option<u64> {
    Some(service.run(id.as_str(), MeasureMemory).ok()?.1)
}
