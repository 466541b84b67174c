//! What the commands for held sessions share.

use std::time::{Duration, Instant};

use holdfast_protocol::session::{Pane, PaneKind, Session, SessionId};
use holdfast_protocol::{ClientError, Failure, FailureKind, Role};
use holdfast_wire::publisher;
use holdfast_wire::terminal::{Caller, EndedSession, Exit, Held, Reply, Request, Restored, Size};
use rustix::fs::Mode;
use rustix::process::Resource;
use rustix::stdio::{stdin, stdout};
use rustix::termios;

use super::service::{RETRY_PERIOD, Service, kind_of};
use crate::present::words;

/// How long a command waits for the board to show what it did. It succeeds either way.
const BOARD_PATIENCE: Duration = Duration::from_secs(3);

/// What a new process inherits from this command.
pub fn caller() -> Caller {
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    Caller {
        environment: std::env::vars_os().collect(),
        size: size(),
        open_files_limit: rustix::process::getrlimit(Resource::Nofile).current,
        umask: umask.bits() as _,
    }
}

/// The row of a held session as far as the terminal role knows it.
pub fn row(Held { id, name, process: (pid, _), .. }: Held) -> Session {
    let pane = Pane { kind: PaneKind::Held, id: id.to_string(), pid, socket: None };
    Session { id: id.session_id(), name, pane, ..Session::default() }
}

/// The session that `query` names. A held one is found even while the board is down.
pub fn find(service: &Service, query: &str) -> anyhow::Result<Session> {
    service.find(query).or_else(|error| {
        find_in_terminal(service, query)
            .filter(|_| kind_of(&error) != FailureKind::Ambiguous)
            .ok_or(error)
    })
}

/// The held session that the terminal role knows by this name or id.
pub fn find_in_terminal(service: &Service, query: &str) -> Option<Session> {
    let request = Request::Find { session: query.to_owned() };
    let Ok(Reply::Session { session }) = service.probe(Role::Terminal, &request) else {
        return None;
    };
    let found = row(session);
    // The board may know it by another name, as it does the shell that a sleeping agent has left.
    let is_disowned = find_on_board(service, &found.pane.id)
        .is_ok_and(|row| row.id != found.id || row.guest && found.name == query);
    (!is_disowned).then_some(found)
}

fn find_on_board(service: &Service, query: &str) -> Result<Session, ClientError> {
    let request = publisher::Request::Find { session: query.to_owned() };
    match service.probe_within(Role::Publisher, &request, Some(BOARD_PATIENCE))? {
        publisher::Reply::Session { session } => Ok(*session),
        _ => Err(Failure::unexpected_reply().into()),
    }
}

/// Waits until the board's row for `id`, or its absence, is `settled`, so that the next command
/// finds what this one did.
pub fn await_row(
    service: &Service,
    id: &SessionId,
    settled: impl Fn(Option<&Session>) -> bool,
) -> Option<Session> {
    let deadline = Instant::now() + BOARD_PATIENCE;
    while Instant::now() < deadline {
        match find_on_board(service, id.as_str()) {
            Ok(row) if settled(Some(&row)) => return Some(row),
            Err(ClientError::Failed(failure))
                if failure.kind == FailureKind::NotFound && settled(None) =>
            {
                break;
            }
            _ => std::thread::sleep(RETRY_PERIOD / 5),
        }
    }
    None
}

/// Waits until the board shows the sessions that a restore has opened.
pub fn await_restored(service: &Service, restored: &Restored) {
    let mut opened = restored.reattached.iter().chain(&restored.respawned);
    // If the board is away, one wait is enough to learn it.
    opened
        .all(|one| await_row(service, &one.id, |row| row.is_some_and(|row| !row.stale)).is_some());
}

/// How a program ended, in words and as an exit code.
pub fn describe(exit: Exit) -> (String, u8) {
    match exit {
        Exit::Status { code } => (format!("exited with status {code}"), code as u8),
        Exit::Signal { number } => (format!("was ended by signal {number}"), (128 + number) as u8),
        Exit::Unknown => ("ended; its exit status is unknown".to_owned(), 1),
    }
}

/// The session called `query` that lately ended by itself, if there is one.
pub fn find_ended(service: &Service, query: &str) -> Option<EndedSession> {
    let request = Request::FindEnded { session: query.to_owned() };
    match service.probe(Role::Terminal, &request) {
        Ok(Reply::EndedSession { session }) => Some(session),
        _ => None,
    }
}

/// When and how a session ended, as a sentence.
pub fn describe_ended(ended: &EndedSession) -> String {
    let age = words::age(ended.ended_at, jiff::Timestamp::now());
    format!("{} {} ({age} ago)", ended.name, describe(ended.exit).0)
}

/// The size of the terminal that this command was typed in.
pub fn size() -> Size {
    let size =
        [stdout(), stdin()].into_iter().find_map(|stream| termios::tcgetwinsize(stream).ok());
    size.map_or_else(Size::default, |size| Size { columns: size.ws_col, rows: size.ws_row })
}
