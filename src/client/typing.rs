//! Running an operation that types, so that a failure can always say whether anything was typed.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use holdfast_protocol::operations::{Abort, Operation, Prepare, SessionOperation, Ticket};
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::{ClientError, Failure, FailureKind, Progress, Role};
use holdfast_wire::publisher::{Reply, Request};

use super::service::{RETRY_PERIOD, START_TIMEOUT, Service, kind_of, unpack};

/// A timeout that has all but run out still leaves this long to look at an agent that is ready.
const MIN_TIME_TO_TYPE: Duration = Duration::from_secs(3);
/// Longer than the watcher takes to begin, to type, and to see what came of it.
const REPLY_PATIENCE: Duration = Duration::from_secs(30);
/// How long a restarted role has to say how far the typing came.
const ABORT_PATIENCE: Duration = Duration::from_secs(3);
/// How soon it is noticed that the caller has gone.
const CALLER_POLL_PERIOD: Duration = Duration::from_millis(20);

/// Whoever wants something typed.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// Typing must begin by then.
    pub deadline: Option<Instant>,
    /// Whether it waits for its turn, however long that takes.
    pub is_patient: bool,
    /// Whether a browser or an assistant has given up. A process that ends needs no such sign.
    pub has_gone: &'a dyn Fn() -> bool,
}

impl Default for Caller<'_> {
    fn default() -> Self {
        Caller { deadline: None, is_patient: false, has_gone: &|| false }
    }
}

/// The session that `query` names, for typing into.
pub fn target(service: &Service, query: &str) -> Result<Session, Failure> {
    service.target(query).map_err(before_typing)
}

/// A failure from before the request to type was made, which says so unless it lists candidates.
pub fn before_typing(error: anyhow::Error) -> Failure {
    let failure = Failure::new(kind_of(&error), format!("{error:#}"));
    if failure.kind == FailureKind::Ambiguous { failure } else { failure.at(Progress::NotTyped) }
}

/// Types into the session with this id. A failure says typed, not typed or not known.
pub fn run<O: Operation + Into<SessionOperation>>(
    service: &Service,
    id: &SessionId,
    operation: O,
    caller: Caller,
) -> Result<O::Reply, Failure> {
    let (number, now) = (holdfast_wire::new_ticket(), Instant::now());
    let deadline = caller.deadline.map(|at| at.max(now + MIN_TIME_TO_TYPE));
    let left = deadline.map(|at| at - now);
    let within_ms = left.map(|left| left.as_millis() as u64);
    let ticket = Ticket { number, within_ms, sent_at_ms: Some(holdfast_os::monotonic_ms()) };
    let request = |operation, ticket| Request::Run { session: id.to_string(), operation, ticket };
    let call = |request, patience| {
        through_restarts(
            service,
            request,
            patience,
            deadline.unwrap_or(now + START_TIMEOUT),
            caller,
        )
    };
    if let Some(left) = left {
        // From here on the watcher's own clock keeps the deadline, however late the text gets there.
        let prepared = call(
            request(Prepare { ticket: ticket.clone() }.into(), None),
            Some(left.min(REPLY_PATIENCE)),
        );
        prepared.map_err(|failure| {
            let kind = if now.elapsed() >= left { FailureKind::TimedOut } else { failure.kind };
            Failure { kind, ..failure }.at(Progress::NotTyped)
        })?;
    }
    let waiting = if caller.is_patient { left } else { Some(Duration::ZERO) };
    let patience = waiting.map(|waiting| waiting.saturating_add(REPLY_PATIENCE));
    match call(request(operation.into(), Some(ticket)), patience) {
        Ok(reply) => Ok(unpack::<O>(reply)?.1),
        Err(failure) if failure.progress.is_some() => Err(failure),
        Err(failure) if matches!(failure.kind, FailureKind::Failed | FailureKind::Disconnected) => {
            // This makes sure that the typing does not begin later, and learns whether it had.
            let (abort, until) =
                (request(Abort { ticket: number }.into(), None), Instant::now() + ABORT_PATIENCE);
            let aborted =
                through_restarts(service, abort, Some(ABORT_PATIENCE), until, Caller::default());
            Err(failure
                .at(aborted.and_then(unpack::<Abort>).map_or(Progress::NotKnown, |(_, it)| it)))
        }
        Err(failure) if failure.kind == FailureKind::Unavailable => {
            Err(failure.at(Progress::NotTyped))
        }
        // The watcher gives any other kind before the first key.
        Err(failure) => Err(failure),
    }
}

/// Repeats a request until `deadline` while a role is restarting, which means that it was not taken up.
fn through_restarts(
    service: &Service,
    request: Request,
    patience: Option<Duration>,
    deadline: Instant,
    caller: Caller,
) -> Result<Reply, Failure> {
    loop {
        match while_wanted(service, request.clone(), patience, caller) {
            Err(failure)
                if failure.kind == FailureKind::Unavailable && Instant::now() < deadline =>
            {
                std::thread::sleep(RETRY_PERIOD)
            }
            result => return result,
        }
    }
}

/// Waits for the reply, but not for longer than the caller does.
fn while_wanted(
    service: &Service,
    request: Request,
    patience: Option<Duration>,
    caller: Caller,
) -> Result<Reply, Failure> {
    let ((sender, reply), service) = (mpsc::channel(), service.clone());
    if !(caller.has_gone)() {
        std::thread::spawn(move || {
            let _ = sender.send(service.probe_within(Role::Publisher, &request, patience));
        });
    }
    while !(caller.has_gone)() {
        return match reply.recv_timeout(CALLER_POLL_PERIOD) {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(ClientError::Failed(failure))) => Err(failure),
            Ok(Err(error @ ClientError::Unreachable(..))) => {
                Err(Failure::new(FailureKind::Unavailable, error.to_string()))
            }
            Ok(Err(error @ ClientError::Lost(..))) => {
                Err(Failure::new(FailureKind::Disconnected, error.to_string()))
            }
            Ok(Err(error)) => Err(Failure::failed(error)),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
    }
    Err(Failure::failed("the request was given up"))
}
