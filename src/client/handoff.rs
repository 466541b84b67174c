//! Passing a session to another agent.

use holdfast_config::Place;
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::{HandOff, HandedOff};

use super::landing::Report;
use super::service::Service;
use super::{held, history};

/// A board in a browser, or an assistant, has no environment to pass on.
pub fn hand_off(
    service: &Service,
    query: &str,
    asked: HandOff,
    place: Option<Place>,
    is_from_shell: bool,
) -> anyhow::Result<Report<HandedOff>> {
    let row = service.target(query)?;
    let is_same =
        row.agent.as_ref().is_some_and(|it| it.kind.eq_ignore_ascii_case(asked.agent.trim()));
    let place = place.or((is_same && !row.stopped).then_some(Place::Held));
    let asked = match row.id.machine() {
        // This machine's variables, pids and tmux server mean nothing on another, and may be secrets.
        Some(_) => HandOff {
            placement: (place == Some(Place::Tmux)).then_some(Placement::Tmux {
                socket: None,
                pane: None,
                environment: Vec::new(),
            }),
            assistant: asked.assistant.and(Some(0)),
            ..asked
        },
        None => HandOff {
            placement: Some(history::placement(service, place, is_from_shell)),
            environment: std::env::vars_os().filter(|_| is_from_shell).collect(),
            ..asked
        },
    };
    let (row, done) = service.run(row.id.as_str(), asked)?;
    let now = held::await_row(service, &row.id, |row| row.is_some_and(|row| !row.stopped));
    let mut message = match &done.from {
        Some(from) if *from != done.agent => {
            format!("{} has taken over {} from {from}", done.agent, row.name)
        }
        _ if now.as_ref().is_some_and(|now| now.agent == row.agent) => {
            format!("{} has {} already", done.agent, row.name)
        }
        _ => {
            let place = now.as_ref().map(|row| format!(" in a {} session", row.pane.kind));
            format!("{} carries on with {}{}", done.agent, row.name, place.unwrap_or_default())
        }
    };
    if !done.prs.is_empty() {
        message += &format!(", with {}", done.prs.join(" and "));
    }
    if now.is_some_and(|row| row.ask.is_some()) {
        message += "; a dialog waits for your answer";
    }
    Ok(Report { session: row.id, name: row.name, done, message })
}
