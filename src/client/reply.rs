//! Waiting for the reply to a prompt that was just sent.

use std::time::{Duration, Instant};

use holdfast_agents::prompt;
use holdfast_protocol::session::{Session, Status};
use holdfast_protocol::transcript::{Author, Message};
use holdfast_protocol::{Failure, FailureKind};
use serde_json::{Value, json};

use super::service::Service;
use super::{conversation, wait};
use crate::output::{self, Output};
use crate::present::words;

const POLL_PERIOD: Duration = Duration::from_millis(100);
/// How long a row may say idle before the turn shows on it, or after it before the transcript agrees.
const RECORD_LAG: Duration = Duration::from_millis(1500);

pub enum Ending {
    /// The reply, and whether it is only the screen.
    Replied(String, bool),
    /// The turn has stopped at an ask.
    Asked(Box<Session>),
}

impl Ending {
    /// Prints it, in JSON as further fields of `report`. An ask is a failure.
    pub fn report(self, output: Output, mut report: Value) -> anyhow::Result<()> {
        match self {
            Ending::Replied(reply, from_screen) => {
                if from_screen {
                    output::note(conversation::FROM_SCREEN);
                }
                report["reply"] = json!(reply);
                output.report(&report, || reply)
            }
            Ending::Asked(row) => {
                (report["reply"], report["ask"]) = (json!(null), json!(row)["ask"].take());
                output.report(&report, || words::ask(&row).unwrap_or_default())?;
                let message =
                    format!("{} has stopped to ask; `holdfast answer` answers it", row.name);
                Err(Failure::new(FailureKind::Ambiguous, message).into())
            }
        }
    }
}

/// The messages that followed the prompt, and whether another prompt has ended them.
fn turn_of<'a>(messages: &'a [Message], text: &str) -> Option<(&'a [Message], bool)> {
    let is_ours =
        |one: &Message| one.role == Author::User && prompt::is_recorded_as(text, &one.text);
    let after = &messages[messages.iter().rposition(is_ours)? + 1..];
    let next = (1..after.len())
        .find(|&at| (after[at - 1].role, after[at].role) == (Author::Agent, Author::User));
    Some((&after[..next.unwrap_or(after.len())], next.is_some()))
}

/// The same as [`wait_for`] for a session's first prompt, which may be yet to arrive. It also says
/// whether that has arrived.
pub fn wait_for_first(
    service: &Service,
    id: &str,
    text: &str,
    deadline: Option<Instant>,
) -> anyhow::Result<(Ending, bool)> {
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let has_arrived = |row: &Session| row.queued == 0 && !row.prompt_pending;
    // With no prompt on its way, the queue holds only one that may never arrive.
    let row = wait::until_live(service, id, left, |row| {
        row.status == Status::Waiting
            || !row.prompt_pending && (has_arrived(row) || row.status == Status::Idle)
    })?;
    match row.status {
        _ if has_arrived(&row) => Ok((wait_for(service, id, text, deadline)?, true)),
        Status::Waiting => Ok((Ending::Asked(row.into()), false)),
        _ => anyhow::bail!("{} has not taken the prompt; `holdfast queue ls` says why", row.name),
    }
}

pub fn wait_for(
    service: &Service,
    id: &str,
    text: &str,
    deadline: Option<Instant>,
) -> anyhow::Result<Ending> {
    let mut rest = None;
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        // The queue may start the next turn at once, so a new request counts as an end too.
        let has_stopped = |row: &Session| {
            let is_other =
                row.request.as_ref().is_some_and(|request| !prompt::is_recorded_as(text, request));
            matches!(row.status, Status::Idle | Status::Waiting) || is_other
        };
        let row = wait::until_live(service, id, left, has_stopped)?;
        let page = conversation::turns(service, id, 3)?;
        let (turn, is_followed) = turn_of(&page.messages, text).unzip();
        let is_idle = row.status == Status::Idle;
        // The whole turn may have passed since the last look, and the rest before it does not count.
        let same_rest = rest.filter(|(since, _)| *since == row.since);
        rest = is_idle.then(|| same_rest.unwrap_or((row.since, Instant::now())));
        let has_rested = rest.is_some_and(|(_, seen)| seen.elapsed() > RECORD_LAG);
        let is_over =
            is_followed == Some(true) || is_idle && turn.is_some() && !page.in_turn || has_rested;
        if is_over {
            if let Some(error) = row.error.as_ref().filter(|_| is_followed != Some(true)) {
                anyhow::bail!("the turn ended in an error: {error}");
            }
            let messages =
                if page.from_screen { &page.messages[..] } else { turn.unwrap_or_default() };
            return match messages.last().filter(|last| last.role == Author::Agent) {
                Some(reply) => Ok(Ending::Replied(reply.text.clone(), page.from_screen)),
                None => anyhow::bail!("the turn ended without a reply"),
            };
        }
        if row.status == Status::Waiting {
            return Ok(Ending::Asked(row.into()));
        }
        if left == Some(Duration::ZERO) {
            return Err(
                Failure::new(FailureKind::TimedOut, "timed out before the turn ended").into()
            );
        }
        std::thread::sleep(POLL_PERIOD);
    }
}

/// A duration, where a bare number is seconds, as for timeout(1).
pub fn parse_timeout(text: &str) -> Result<Duration, humantime::DurationError> {
    let seconds = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    seconds.map_or_else(|| humantime::parse_duration(text), Ok)
}
