//! Bringing a task up to its base, and landing it.

use holdfast_protocol::session::SessionId;
use holdfast_protocol::work::{Land, Landed, Update, Updated};
use serde::Serialize;

use super::service::Service;

#[derive(Serialize)]
pub struct Report<T> {
    pub session: SessionId,
    pub name: String,
    #[serde(flatten)]
    pub done: T,
    pub message: String,
}

pub fn update(service: &Service, query: &str, update: Update) -> anyhow::Result<Report<Updated>> {
    let (row, done) = service.run(query, update)?;
    let message = format!("{} is up to date with {}", row.name, done.base);
    Ok(Report { session: row.id, name: row.name, done, message })
}

pub fn land(service: &Service, query: &str, land: Land) -> anyhow::Result<Report<Landed>> {
    let (row, done) = service.run(query, land)?;
    let message = format!("landed {} on {}", row.name, done.base);
    Ok(Report { session: row.id, name: row.name, done, message })
}
