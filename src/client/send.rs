//! Sending a prompt: routing it, waiting for the agent, and typing it.

use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::publisher::{Delivery, MAX_PROMPT_BYTES, Outcome, Typing};
use serde::Serialize;

use super::acting::Caller;
use super::queue::{self, Queued};
use super::service::Service;
use super::waiter::Waiter;
use super::{acting, prs};

/// The pause after a refusal that `--wait` waits out.
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

/// Where a prompt goes.
pub enum Target {
    Session(String),
    Pr(String),
}

impl Target {
    /// The session's name or id.
    pub fn query(&self, service: &Service) -> anyhow::Result<String> {
        match self {
            Target::Session(query) => Ok(query.clone()),
            Target::Pr(reference) => match prs::route(service, reference)?.session {
                Some(session) => Ok(session.to_string()),
                None => Ok(prs::Routed::of(service, reference)?.target(reference)?),
            },
        }
    }

    /// Queues a prompt for it.
    pub fn queue(
        &self,
        service: &Service,
        text: &str,
        id: Option<String>,
    ) -> anyhow::Result<Queued> {
        queue::add(service, &service.target(&self.query(service)?)?, text, id)
    }
}

/// When a prompt may be typed.
#[derive(Clone, Copy, Default)]
pub struct SendOptions {
    pub wait: bool,
    pub timeout: Option<Duration>,
    pub now: bool,
    pub raw: bool,
}

#[derive(Serialize)]
pub struct Sent {
    pub outcome: Delivery,
    /// False where nothing exists that could show whether the prompt arrived.
    pub checked: bool,
    pub session: SessionId,
    pub name: String,
}

impl Sent {
    /// What a prompt's outcome says, if it is the outcome of a prompt.
    pub fn of(outcome: &Outcome, session: SessionId, name: String) -> Option<Sent> {
        let (outcome, checked) = match outcome {
            Outcome::Sent { outcome: Delivery::Unchecked } => (Delivery::Unconfirmed, false),
            Outcome::Sent { outcome } => (*outcome, true),
            _ => return None,
        };
        Some(Sent { outcome, checked, session, name })
    }

    pub fn sentence(&self) -> String {
        let name = &self.name;
        match self.outcome {
            Delivery::Delivered => format!("delivered to {name}"),
            Delivery::Unconfirmed if !self.checked => {
                format!("unconfirmed: typed into {name}, but Holdfast cannot check that it arrived")
            }
            Delivery::Unconfirmed | Delivery::Unchecked => format!(
                "unconfirmed: typed into {name}, which has not recorded it; look before sending it again"
            ),
            Delivery::LeftInDraft => format!("left in draft: it is in {name}'s input box"),
        }
    }
}

/// Routes, waits if asked to, and sends. Every client that can route goes through this.
pub fn send(
    service: &Service,
    target: &Target,
    text: String,
    options: SendOptions,
    caller: Caller,
) -> anyhow::Result<Sent> {
    if text.len() > MAX_PROMPT_BYTES {
        return Err(Failure::new(
            FailureKind::Usage,
            format!("a prompt has at most {MAX_PROMPT_BYTES} bytes"),
        )
        .into());
    }
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let caller = Caller { deadline, ..caller };
    let session = target.query(service)?;
    let type_into = |row: &Session| {
        if row.asleep {
            return wake_and_send(service, row, &text, caller);
        }
        let typing = Typing::Prompt { text: text.clone(), now: options.now, raw: options.raw };
        let (row, outcome) = acting::type_into(&service.home, row.id.as_str(), typing, caller)?;
        Ok(Sent::of(&outcome, row.id.clone(), row.name.clone())
            .ok_or_else(Failure::unexpected_reply)?)
    };
    if !options.wait {
        return type_into(&service.target(&session).map_err(acting::not_typed)?);
    }
    let waiter = Waiter::take_place(service, &session, deadline).map_err(acting::not_typed)?;
    loop {
        let row = waiter.wait_for_turn().map_err(acting::not_typed)?;
        // The pull request may have been handed on meanwhile.
        if matches!(target, Target::Pr(_)) && target.query(service)? != session {
            let message = "the pull request moved to another session meanwhile";
            return Err(Failure::new(FailureKind::Ambiguous, message).into());
        }
        match type_into(&row) {
            Err(error) if error.downcast_ref().is_some_and(|it| waiter.is_busy_again(it)) => {
                waiter
                    .check_time(&format!("{} is busy again", row.name))
                    .map_err(acting::not_typed)?;
                std::thread::sleep(BETWEEN_TRIES);
            }
            result => return result,
        }
    }
}

/// The queue wakes the session, and types the prompt once the same conversation is back.
fn wake_and_send(
    service: &Service,
    row: &Session,
    text: &str,
    caller: Caller,
) -> anyhow::Result<Sent> {
    const POLL_PERIOD: Duration = Duration::from_millis(50);
    let id = queue::add(service, row, text, None)?.id;
    let sent = |outcome, checked| {
        Ok(Sent { outcome, checked, session: row.id.clone(), name: row.name.clone() })
    };
    loop {
        let listed =
            queue::list(service, Some(row.id.as_str()))?.into_iter().find(|prompt| prompt.id == id);
        let is_late = caller.deadline.is_some_and(|deadline| Instant::now() > deadline)
            || (caller.has_gone)();
        match listed.as_ref().map(|prompt| prompt.state) {
            Some(PromptState::Delivered) => return sent(Delivery::Delivered, true),
            Some(PromptState::Unconfirmed) => return sent(Delivery::Unconfirmed, false),
            Some(PromptState::Uncertain) => return sent(Delivery::Unconfirmed, true),
            Some(PromptState::Queued) if is_late && queue::cancel(service, &id).is_ok() => {
                return Err(Failure::new(
                    FailureKind::TimedOut,
                    "timed out while it woke; nothing was typed",
                )
                .into());
            }
            Some(PromptState::Queued | PromptState::Typing) => std::thread::sleep(POLL_PERIOD),
            _ => {
                queue::cancel(service, &id)?;
                let warnings = service
                    .find(row.id.as_str())
                    .map(|row| row.warnings.clone())
                    .unwrap_or_default();
                let why = warnings
                    .into_iter()
                    .find(|one| one.code == "wake_failed")
                    .map(|one| one.message);
                anyhow::bail!(
                    "{}; nothing was typed",
                    why.or(listed.and_then(|it| it.reason)).unwrap_or_default()
                );
            }
        }
    }
}

/// A prompt from standard input. One that is over the limit is read only far enough to be refused.
pub fn read_input() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_PROMPT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
