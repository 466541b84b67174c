//! A client's way to act on a session, so that it can always say whether anything was typed.

use std::sync::mpsc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use holdfast_protocol::session::Session;
use holdfast_protocol::{Client, ClientError, Failure, FailureKind, Home, Role};
use holdfast_wire::publisher::{
    Action, Choice, MAX_TYPING_DELAY_MS, Outcome, Progress, Reply, Request, Typing,
};

use super::service::{RETRY_PERIOD, START_TIMEOUT};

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
    /// Whether a browser or an assistant has given up. A process that ends needs no such sign.
    pub has_gone: &'a dyn Fn() -> bool,
}

impl Default for Caller<'_> {
    fn default() -> Self {
        Caller { deadline: None, has_gone: &|| false }
    }
}

type Acted = (Session, Outcome);

/// Makes one request of a running service. It starts nothing.
pub fn request(
    home: &Home,
    session: &str,
    action: Action,
    patience: Option<Duration>,
) -> Result<Acted, ClientError> {
    let mut client = Client::connect(home, Role::Publisher)?;
    if patience.is_some() {
        let _ = client.set_timeout(patience);
    }
    match client.call(&Request::Act { session: session.to_owned(), action })? {
        Reply::Acted { session, outcome } => Ok((*session, outcome)),
        _ => Err(Failure::unexpected_reply().into()),
    }
}

/// Dismisses the item that a board showed.
pub fn dismiss_exact(home: &Home, session: &str, text: String) -> Result<Acted, ClientError> {
    // All that an older service has. With the space, it takes no text of digits for a number.
    let by_words = Action::Dismiss { item: format!("{text} ") };
    match request(home, session, Action::DismissExact { text }, None) {
        Err(error) if is_unknown_request(&error) => request(home, session, by_words, None),
        result => result,
    }
}

pub fn failure(error: ClientError) -> Failure {
    match error {
        ClientError::Failed(failure) => failure,
        other => Failure::new(kind_of(&other), other.to_string()),
    }
}

fn is_unknown_request(error: &ClientError) -> bool {
    matches!(error, ClientError::Failed(failure) if *failure == Failure::unknown_request())
}

/// Whether the request was not taken up because a role is restarting, so that it can be repeated.
fn was_not_taken(error: &ClientError) -> bool {
    match error {
        ClientError::Failed(failure) => failure.kind == FailureKind::Unavailable,
        other => matches!(other, ClientError::Unreachable(..)),
    }
}

/// Repeats `attempt` until `deadline`, while a role is restarting and the caller is there.
fn through_restarts(
    deadline: Instant,
    caller: Caller,
    attempt: impl Fn() -> Result<Acted, ClientError>,
) -> Result<Acted, ClientError> {
    loop {
        match attempt() {
            Err(error)
                if was_not_taken(&error) && Instant::now() < deadline && !(caller.has_gone)() =>
            {
                std::thread::sleep(RETRY_PERIOD);
            }
            result => return result,
        }
    }
}

/// Types into the session with this id. A failure says typed, not typed or not known.
pub fn type_into(home: &Home, id: &str, typing: Typing, caller: Caller) -> Result<Acted, Failure> {
    let ticket = holdfast_wire::new_ticket();
    let now = Instant::now();
    let deadline = caller.deadline.map_or(now + START_TIMEOUT, |at| at.max(now + MIN_TIME_TO_TYPE));
    let left = || deadline.saturating_duration_since(Instant::now());
    let within_ms = || caller.deadline.map_or(MAX_TYPING_DELAY_MS, |_| left().as_millis() as u64);
    if caller.deadline.is_some() {
        // From here on the watcher's own clock keeps the deadline, however late the text gets there.
        let prepare = || {
            let action = Action::Prepare { ticket, within_ms: within_ms() };
            request(home, id, action, Some(left().min(REPLY_PATIENCE)))
        };
        if let Err(error) = through_restarts(deadline, caller, prepare)
            && !is_unknown_request(&error)
        {
            let kind = if left().is_zero() { FailureKind::TimedOut } else { kind_of(&error) };
            return Err(Failure::new(kind, format!("{error}; {}", sentence(Progress::NotTyped))));
        }
    }
    let attempt = || {
        let action = Action::Type { ticket, within_ms: within_ms(), typing: typing.clone() };
        match while_wanted(home, id, action, caller) {
            Err(error) if is_unknown_request(&error) => {
                while_wanted(home, id, as_first_released(&typing).ok_or(error)?, caller)
            }
            result => result,
        }
    };
    through_restarts(deadline, caller, attempt).map_err(|error| {
        let kind = kind_of(&error);
        let progress = match kind {
            _ if was_not_taken(&error) => Progress::NotTyped,
            FailureKind::Failed => abort(home, id, ticket),
            // The watcher gives any other kind before the first key, and words it itself.
            _ => return failure(error),
        };
        Failure::new(kind, format!("{error}; {}", sentence(progress)))
    })
}

/// A failure from before the request to type was made, saying so unless it lists candidates.
pub fn not_typed(error: anyhow::Error) -> Failure {
    let kind = error.downcast_ref::<Failure>().map_or(FailureKind::Failed, |failure| failure.kind);
    match kind {
        FailureKind::Ambiguous => Failure::new(kind, format!("{error:#}")),
        _ => Failure::new(kind, format!("{error:#}; {}", sentence(Progress::NotTyped))),
    }
}

/// Waits for the reply, but not for longer than the caller does.
fn while_wanted(
    home: &Home,
    id: &str,
    action: Action,
    caller: Caller,
) -> Result<Acted, ClientError> {
    let (sender, reply) = mpsc::channel();
    let (home, id) = (home.clone(), id.to_owned());
    if !(caller.has_gone)() {
        std::thread::spawn(move || {
            let _ = sender.send(request(&home, &id, action, Some(REPLY_PATIENCE)));
        });
    }
    while !(caller.has_gone)() {
        match reply.recv_timeout(CALLER_POLL_PERIOD) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Err(Failure::failed("the request was given up").into())
}

/// Makes sure that the ticket's typing does not begin later, and learns whether it had.
fn abort(home: &Home, id: &str, ticket: u64) -> Progress {
    let attempt = || request(home, id, Action::Abort { ticket }, Some(ABORT_PATIENCE));
    match through_restarts(Instant::now() + ABORT_PATIENCE, Caller::default(), attempt) {
        Ok((_, Outcome::Aborted { progress })) => progress,
        _ => Progress::NotKnown,
    }
}

fn kind_of(error: &ClientError) -> FailureKind {
    match error {
        ClientError::Failed(failure) => failure.kind,
        ClientError::Unreachable(..) => FailureKind::Unavailable,
        _ => FailureKind::Failed,
    }
}

fn sentence(progress: Progress) -> &'static str {
    match progress {
        Progress::NotTyped => "nothing was typed",
        Progress::Typed => "it was typed, so look at the session and do not simply repeat it",
        _ => "it is not known whether it was typed, so look at the session before you try again",
    }
}

/// The same request for a service of the first release, where a number is always a position.
fn as_first_released(typing: &Typing) -> Option<Action> {
    Some(match typing.clone() {
        Typing::Prompt { text, now, raw } => Action::Send { text, now, raw },
        Typing::Answer { ask, choice: Choice::Words(choice), .. } => Action::Answer { ask, choice },
        Typing::Answer { ask, choice: Choice::Positions(positions), .. } => {
            let numbers: Vec<_> = positions.iter().map(usize::to_string).collect();
            Action::Answer { ask, choice: numbers.join(",") }
        }
        _ => return None,
    })
}
