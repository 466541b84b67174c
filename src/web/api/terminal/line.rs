//! A connection to the publisher that needs no thread, starts nothing, and never tries again:
//! a key must not wait out a restart.

use std::time::Duration;

use holdfast_protocol::hello::Channel;
use holdfast_protocol::messages::{Answer, Call};
use holdfast_protocol::operations::{
    Operation, Prepare, SessionOperation, Ticket, TypeStrokes, Typed,
};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind, Home, Progress, Role, frame};
use holdfast_runtime::link;
use holdfast_wire::Request as _;
use holdfast_wire::publisher::{Reply, Request};
use tokio::net::UnixStream;
use tokio::time::{Instant, timeout, timeout_at};

use crate::client::service::unpack;

/// Longer than the service waits for a change, or takes to type.
const REPLY_PATIENCE: Duration = Duration::from_secs(10);

pub struct Line(UnixStream);

fn silent() -> Failure {
    Failure::new(FailureKind::TimedOut, "the service did not answer in time")
}

impl Line {
    pub async fn open(home: &Home) -> Result<Line, Failure> {
        let connecting = link::connect(home, Role::Publisher, Channel::Calls);
        let connected = timeout(REPLY_PATIENCE, connecting).await.map_err(|_| silent())?;
        let away = |_| Failure::new(FailureKind::Unavailable, "the service is not running");
        connected.map(Line).map_err(away)
    }

    /// Gives the session's id, and the reply. After a failure the line is of no further use.
    pub async fn run<O: Operation + Into<SessionOperation>>(
        &mut self,
        session: &str,
        operation: O,
        ticket: Option<Ticket>,
    ) -> Result<(SessionId, O::Reply), Failure> {
        let request = Request::Run { session: session.into(), operation: operation.into(), ticket };
        let calling = async {
            link::write(&mut self.0, &Call::new(1, &request)).await?;
            link::read::<Answer<Reply>>(&mut self.0, frame::MAX_REPLY_BYTES).await
        };
        let lost = |_| Failure::new(FailureKind::Disconnected, "the service went away");
        let answer = timeout(REPLY_PATIENCE, calling).await.map_err(|_| silent())?.map_err(lost)?;
        let (row, reply) = unpack::<O>(answer.into_result(request.protocol())?)?;
        Ok((row.id, reply))
    }
}

/// Types no stroke after `by`, however long the request is held up on its way.
pub async fn type_by(
    home: &Home,
    id: &SessionId,
    typing: TypeStrokes,
    by: Instant,
) -> Result<Typed, Failure> {
    let late = || Failure::not_typed("the keys were held up on their way");
    let left = by.checked_duration_since(Instant::now()).ok_or_else(late)?;
    let ticket = Ticket {
        number: holdfast_wire::new_ticket(),
        within_ms: Some(left.as_millis() as u64),
        sent_at_ms: Some(holdfast_os::monotonic_ms()),
    };
    // From here on the watcher's own clock keeps the deadline.
    let preparing = async {
        let mut line = Line::open(home).await?;
        line.run(id.as_str(), Prepare { ticket: ticket.clone() }, None).await.map(|_| line)
    };
    let prepared = timeout_at(by, preparing).await.map_err(|_| late())?;
    let mut line = prepared.map_err(|failure| failure.at(Progress::NotTyped))?;
    Ok(line.run(id.as_str(), typing, Some(ticket)).await?.1)
}
