//! Waiting for sessions to reach a state.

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

/// The session that `query` names, once it is not stale and is `wanted`. It may be a stopped task.
pub fn until(
    service: &Service,
    query: &str,
    timeout: Option<Duration>,
    wanted: impl Fn(&Session) -> bool,
) -> anyhow::Result<Session> {
    let mut wait = Wait { takes_stopped: true, ..Wait::new(&[query], false) };
    Ok(wait.go_on(service, timeout, wanted)?.remove(0))
}

/// The same, but a task that has stopped counts as a session that has ended.
pub fn until_live(
    service: &Service,
    query: &str,
    timeout: Option<Duration>,
    wanted: impl Fn(&Session) -> bool,
) -> anyhow::Result<Session> {
    Ok(Wait::new(&[query], false).go_on(service, timeout, wanted)?.remove(0))
}

/// A wait for all of several sessions, or for any. It can be taken up again after a timeout.
pub struct Wait {
    sessions: Vec<Awaited>,
    is_for_any: bool,
    /// Whether a stopped task is a row like any other, and not a session that has ended.
    takes_stopped: bool,
}

struct Awaited {
    query: String,
    /// From the first sight on it is followed by its id, since its name may pass to another.
    last_seen: Option<Session>,
    /// Its row when it was first wanted, or how it ended before that.
    outcome: Option<Result<Session, Failure>>,
}

impl Wait {
    pub fn new(queries: &[impl ToString], is_for_any: bool) -> Wait {
        let sessions = queries.iter().map(|query| Awaited {
            query: query.to_string(),
            last_seen: None,
            outcome: None,
        });
        Wait { sessions: sessions.collect(), is_for_any, takes_stopped: false }
    }

    /// Each row as it was when it was first `wanted`, in the order of the queries.
    pub fn go_on(
        &mut self,
        service: &Service,
        timeout: Option<Duration>,
        wanted: impl Fn(&Session) -> bool,
    ) -> anyhow::Result<Vec<Session>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        for unseen in self.sessions.iter().filter(|one| one.last_seen.is_none()) {
            // Asking for a pane that has only just opened is what makes its row appear.
            let find = Request::Find { session: unseen.query.clone() };
            let patience = timeout.map(|timeout| timeout.max(MIN_TIME_TO_ANSWER));
            let asked = service.probe_within(Role::Publisher, &find, patience);
            if let Err(error @ ClientError::TimedOut(_)) = asked {
                return Err(timed_out(error));
            }
        }
        let (mut feed, mut board) = (Feed::open(service, true)?, Board::default());
        while let Some(update) = feed.next_before(deadline) {
            match update {
                Update::State(whole) => board = whole,
                Update::Changed { revision, change } => board.apply(revision, change),
                Update::Lost => continue,
            }
            if let Some(rows) = self.see(&board, &wanted)? {
                return Ok(rows);
            }
        }
        let pending = self.sessions.iter().filter(|one| one.outcome.is_none());
        Err(timed_out(pending.map(Awaited::state).collect::<Vec<_>>().join("; ")))
    }

    /// Gives the rows if this board ends the wait. It fails once too few sessions are left for that.
    fn see(
        &mut self,
        board: &Board,
        wanted: impl Fn(&Session) -> bool,
    ) -> Result<Option<Vec<Session>>, Failure> {
        // A stale board may lack rows, so nothing can be said to be missing from it.
        if board.health.stale {
            return Ok(None);
        }
        for one in self.sessions.iter_mut().filter(|one| one.outcome.is_none()) {
            let row = match &one.last_seen {
                None => Some(board.find(&one.query)?),
                Some(before) => (board.sessions.iter())
                    .find(|row| row.id == before.id && (before.is_plain() || !row.is_plain())),
            };
            let ended =
                |how| Err(Failure::new(FailureKind::NotFound, format!("{} {how}", one.query)));
            one.outcome = match row {
                None => Some(ended("has ended")),
                Some(row) if row.stale => None,
                Some(row) if row.stopped && !self.takes_stopped => {
                    let may_go_on = row.prompt_pending || row.progress.is_some();
                    (!may_go_on).then(|| ended("has stopped: its agent has exited"))
                }
                Some(row) => wanted(row).then(|| Ok(row.clone())),
            };
            one.last_seen = row.cloned();
        }
        let outcomes = || self.sessions.iter().filter_map(|one| one.outcome.as_ref());
        let needed = if self.is_for_any { 1 } else { self.sessions.len() };
        if outcomes().flatten().count() >= needed {
            return Ok(Some(outcomes().flatten().cloned().collect()));
        }
        let ended: Vec<_> =
            outcomes().filter_map(|it| Some(&*it.as_ref().err()?.message)).collect();
        match self.sessions.len() - ended.len() < needed {
            true => Err(Failure::new(FailureKind::NotFound, ended.join("; "))),
            false => Ok(None),
        }
    }
}

impl Awaited {
    fn state(&self) -> String {
        let state = match self.last_seen.as_ref().filter(|row| !row.stale) {
            None => "stale".to_owned(),
            Some(row) if words::is_shell(row) => "a shell with no agent".to_owned(),
            Some(row) if row.prompt_pending => format!("{}, with a prompt on its way", row.status),
            Some(row) => match &row.error {
                Some(error) => format!("{}, with an error: {error}", row.status),
                None => row.status.to_string(),
            },
        };
        format!("{} is {state}", self.query)
    }
}

fn timed_out(why: impl std::fmt::Display) -> anyhow::Error {
    Failure::new(FailureKind::TimedOut, format!("timed out; {why}")).into()
}

#[cfg(test)]
mod tests {
    use holdfast_protocol::session::Status;
    use serde_json::json;

    use super::*;

    /// Shows a wait for `a` and `b` each board in turn, and says after which it ended, and how.
    fn played(is_for_any: bool, boards: &[[&str; 2]]) -> String {
        let mut wait = Wait::new(&["a", "b"], is_for_any);
        for (number, states) in boards.iter().enumerate() {
            let rows = ["a", "b"].into_iter().zip(states).filter(|(_, state)| **state != "gone");
            let rows = rows.map(|(name, state)| {
                json!({
                    "id": name, "name": name, "agent": {"kind": "claude", "pid": 1},
                    "status": if *state == "working" { "working" } else { "idle" },
                    "stopped": matches!(*state, "stopped" | "waking"),
                    "prompt_pending": *state == "waking",
                })
            });
            let board = serde_json::from_value(json!({"sessions": rows.collect::<Vec<_>>()}));
            match wait.see(&board.unwrap(), |row| row.status == Status::Idle) {
                Ok(None) => {}
                Ok(Some(rows)) => {
                    return format!(
                        "{number}: {}",
                        rows.into_iter().map(|it| it.name).collect::<String>()
                    );
                }
                Err(failure) => return format!("{number}: {}", failure.message),
            }
        }
        "waits".to_owned()
    }

    #[test]
    fn a_session_that_was_wanted_once_is_done_with() {
        let boards = [["working", "working"], ["working", "idle"], ["idle", "gone"]];
        assert_eq!([false, true].map(|any| played(any, &boards)), ["2: ab", "1: b"]);
    }

    #[test]
    fn a_stopped_task_is_not_idle_and_ends_a_wait_that_cannot_do_without_it() {
        let boards = [["working", "working"], ["stopped", "working"], ["stopped", "gone"]];
        assert_eq!(played(false, &boards), "1: a has stopped: its agent has exited");
        assert_eq!(played(true, &boards), "2: a has stopped: its agent has exited; b has ended");
        assert_eq!(played(false, &[["waking", "idle"], ["idle", "idle"]]), "1: ab");
    }
}
