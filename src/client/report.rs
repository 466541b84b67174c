//! One session whole, with the signals behind its status.

use holdfast_protocol::operations::{Explain, Signal};
use holdfast_protocol::session::Session;
use serde::Serialize;

use crate::client::service::Service;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub session: Session,
    pub signals: Vec<Signal>,
}

impl Report {
    pub fn of(service: &Service, query: &str) -> anyhow::Result<Report> {
        let (mut session, signals) = service.run(query, Explain)?;
        session.memory = super::sleep::memory(service, &session.id);
        Ok(Report { session, signals })
    }
}
