//! Passing a session to another agent.

use holdfast_config::Place;
use holdfast_protocol::operations::{HandOff, HandedOff};

use super::history;
use super::landing::Report;
use super::service::Service;

/// A board in a browser, or an assistant, has no environment to pass on.
pub fn hand_off(
    service: &Service,
    query: &str,
    asked: HandOff,
    place: Option<Place>,
    is_from_shell: bool,
) -> anyhow::Result<Report<HandedOff>> {
    let asked = HandOff {
        placement: Some(history::placement(service, place, is_from_shell)),
        environment: std::env::vars_os().filter(|_| is_from_shell).collect(),
        ..asked
    };
    let (row, done) = service.run(query, asked)?;
    let message = format!("{} carries on with {}", done.agent, row.name);
    Ok(Report { session: row.id, name: row.name, done, message })
}
