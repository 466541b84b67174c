//! The one decision of whether a session can take a prompt.

use crate::obstacle::Obstacle;
use crate::session::{Job, JobKind, Session, Status};

impl Obstacle {
    /// What keeps a prompt from a session, as far as its row shows.
    pub fn of(row: &Session) -> Option<Obstacle> {
        match &row.agent {
            _ if row.stale => Some(Obstacle::Stale),
            _ if row.asleep => Some(Obstacle::Asleep),
            _ if row.stopped => Some(Obstacle::Stopped),
            _ if !row.can_be_steered() => Some(Obstacle::NoTerminal),
            None => Some(Obstacle::NoAgent),
            Some(_) => Obstacle::of_agent(row.status, &row.jobs),
        }
    }

    /// What keeps a prompt from an agent that can be reached.
    pub fn of_agent(status: Status, jobs: &[Job]) -> Option<Obstacle> {
        match status {
            Status::Waiting => Some(Obstacle::Dialog),
            Status::Unknown => Some(Obstacle::UnknownStatus),
            Status::Working => Some(Obstacle::Working),
            Status::Idle => jobs
                .iter()
                .any(|job| job.kind != JobKind::Shell)
                .then_some(Obstacle::BackgroundAgents),
        }
    }
}
