//! Waiting for the reply to a prompt that was just sent.

use std::time::{Duration, Instant};

use holdfast_agents::prompt;
use holdfast_protocol::session::{Session, Status};
use holdfast_protocol::transcript::{Author, Message};
use holdfast_protocol::{Failure, FailureKind};

use super::service::Service;
use super::{conversation, wait};

const POLL_PERIOD: Duration = Duration::from_millis(100);
/// How long a row may say idle before the turn shows on it, or after it before the transcript agrees.
const RECORD_LAG: Duration = Duration::from_millis(1500);

pub enum Ending {
    /// The reply, and whether it is only the screen.
    Replied(String, bool),
    /// The turn has stopped at an ask.
    Asked(Box<Session>),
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
        let row = wait::until(service, id, left, has_stopped)?;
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
