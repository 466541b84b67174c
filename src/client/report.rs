//! One session whole, with the signals behind its status.

use holdfast_protocol::session::Session;
use holdfast_wire::publisher::{Action, Outcome, Signal};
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
        let mut report = match service.act(query, Action::Explain)? {
            (session, Outcome::Signals { signals }) => Report { session, signals },
            (session, _) => Report { session, signals: Vec::new() },
        };
        report.session.memory = super::sleep::memory(service, &report.session.id);
        Ok(report)
    }
}
