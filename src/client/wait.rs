//! Waiting for a session to reach a state.

use std::time::{Duration, Instant};

use holdfast_protocol::board::Board;
use holdfast_protocol::session::Session;
use holdfast_protocol::{ClientError, Failure, FailureKind, Role};
use holdfast_wire::publisher::Request;

use super::feed::{Feed, Update};
use super::service::Service;
use crate::present::words;

/// However short the timeout, the publisher has this long to answer before it counts as hung.
const MIN_TIME_TO_ANSWER: Duration = Duration::from_secs(2);

/// The session that `query` names, once it is not stale and is `wanted`.
pub fn until(
    service: &Service,
    query: &str,
    timeout: Option<Duration>,
    wanted: impl Fn(&Session) -> bool,
) -> anyhow::Result<Session> {
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    // Asking for a pane that has only just opened is what makes its row appear.
    let find = Request::Find { session: query.to_owned() };
    let patience = timeout.map(|timeout| timeout.max(MIN_TIME_TO_ANSWER));
    let asked = service.probe_within(Role::Publisher, &find, patience);
    if let Err(error @ ClientError::TimedOut(_)) = asked {
        return Err(Failure::new(FailureKind::TimedOut, format!("timed out; {error}")).into());
    }
    let mut feed = Feed::open(service, true)?;
    let (mut board, mut last_seen) = (Board::default(), None::<Session>);
    while let Some(update) = feed.next_before(deadline) {
        match update {
            Update::State(whole) => board = whole,
            Update::Changed { revision, change } => board.apply(revision, change),
            Update::Lost => continue,
        }
        // A stale board may lack rows, so nothing can be said to be missing from it.
        if board.health.stale {
            continue;
        }
        let session = match &last_seen {
            None => board.find(query)?,
            Some(before) => (board.sessions.iter())
                .find(|row| row.id == before.id && (before.is_plain() || !row.is_plain()))
                .ok_or_else(|| Failure::new(FailureKind::NotFound, format!("{query} has ended")))?,
        };
        if !session.stale && wanted(session) {
            return Ok(session.clone());
        }
        last_seen = Some(session.clone());
    }
    let state = match last_seen.filter(|row| !row.stale) {
        None => "stale".to_owned(),
        Some(row) if words::is_shell(&row) => "a shell with no agent".to_owned(),
        Some(row) if row.prompt_pending => format!("{}, with a prompt on its way", row.status),
        Some(row) => match &row.error {
            Some(error) => format!("{}, with an error: {error}", row.status),
            None => row.status.to_string(),
        },
    };
    Err(Failure::new(FailureKind::TimedOut, format!("timed out; {query} is {state}")).into())
}
