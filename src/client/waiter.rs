//! Waiting in line to type into a session, as `send --wait` does.

use std::time::{Duration, Instant};

use holdfast_protocol::session::{Session, SessionId, Status};
use holdfast_protocol::{Failure, FailureKind};

use super::place::Place;
use super::service::Service;
use super::wait;

/// A caller's wait for one session. It keeps its place in the queue for as long as it lives.
pub struct Waiter<'a> {
    service: &'a Service,
    query: &'a str,
    deadline: Option<Instant>,
    id: SessionId,
    name: String,
    had_agent: bool,
    place: Option<Place>,
}

fn is_ready(row: &Session) -> bool {
    row.agent.is_none() || row.status == Status::Idle && !row.has_agents_running()
}

fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

impl<'a> Waiter<'a> {
    pub fn take_place(
        service: &'a Service,
        query: &'a str,
        deadline: Option<Instant>,
    ) -> anyhow::Result<Waiter<'a>> {
        // This wait ends at once, unless the row is stale. Unlike a plain request, it keeps the deadline.
        wait::until(service, query, time_left(deadline), |_| true)?;
        let Session { id, name, agent, .. } = service.target(query)?;
        let place = Place::take(&service.home, &id);
        Ok(Waiter { service, query, deadline, id, name, had_agent: agent.is_some(), place })
    }

    /// Waits until the agent is ready, and all that was queued before this caller has been typed.
    pub fn wait_for_turn(&self) -> anyhow::Result<Session> {
        let named = |error: anyhow::Error| match error.downcast::<Failure>() {
            Ok(it) => {
                Failure::new(it.kind, it.message.replace(self.id.as_str(), &self.name)).into()
            }
            Err(other) => other,
        };
        loop {
            let row =
                wait::until(self.service, self.id.as_str(), time_left(self.deadline), is_ready)
                    .map_err(named)?;
            if self.had_agent && row.is_plain() {
                let message = format!("{} has ended", self.query);
                return Err(Failure::new(FailureKind::NotFound, message).into());
            }
            if self.place.as_ref().is_none_or(Place::is_next) {
                return Ok(row);
            }
            self.check_time(&format!("other prompts for {} are ahead of this one", self.query))?;
        }
    }

    /// Whether typing was refused because the agent became busy after its row said that it was ready,
    /// or because another request had yet to finish.
    pub fn is_busy_again(&self, failure: &Failure) -> bool {
        let row_says_so =
            || self.service.target(self.id.as_str()).is_ok_and(|row| row.stale || !is_ready(&row));
        failure.kind == FailureKind::Refused
            && (failure.obstacle.is_some_and(|it| it.is_worth_waiting_out()) || row_says_so())
    }

    /// Fails, giving `why`, once the deadline has passed.
    pub fn check_time(&self, why: &str) -> anyhow::Result<()> {
        if time_left(self.deadline) == Some(Duration::ZERO) {
            return Err(Failure::new(FailureKind::TimedOut, format!("timed out; {why}")).into());
        }
        Ok(())
    }
}
