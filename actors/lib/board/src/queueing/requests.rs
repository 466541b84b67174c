//! What users ask of the queue.

use holdfast_agents::prompt;
use holdfast_protocol::queue::{MAX_PROMPTS, PromptState, QueuedPrompt};
use holdfast_protocol::session::{PaneKind, SessionId};
use holdfast_protocol::{Failure, FailureKind, text};
use holdfast_wire::publisher::Outcome;
use holdfast_wire::watcher::Duty;

use super::{LISTED_CHARS, Place, Queueing, key, sight};
use crate::interface::{Caller, FirstPrompt, Now};
use crate::queue::{Prompt, Queue, Sight, Target};
use crate::row::{Row, Rows};

const MAX_ID_CHARS: usize = 100;

/// An outcome, and the key whose write its reply waits for.
type Answer = Result<(Outcome, Option<String>), Failure>;

fn listed(prompt: &Prompt) -> QueuedPrompt {
    let mut listed = QueuedPrompt::default();
    (listed.id, listed.session) = (prompt.id.clone(), prompt.session.clone());
    (listed.state, listed.reason) = (prompt.state, prompt.reason.clone());
    listed.session_name = prompt.session_name.clone();
    listed.text = text::block(&prompt.text, LISTED_CHARS);
    listed
}

fn answer(prompt: &Prompt) -> Answer {
    Ok((Outcome::Queued { prompt: listed(prompt), durable: false }, Some(key(prompt.number))))
}

fn find<'a>(queue: &'a Queue, id: &str) -> Result<&'a Prompt, Failure> {
    queue.all().find(|one| one.id == id).ok_or_else(|| {
        let message = format!("no prompt has the id {id:?}; `holdfast queue ls` lists them");
        Failure::new(FailureKind::NotFound, message)
    })
}

/// `prompt`, waiting for the agent that `row` has now.
fn bound(prompt: Prompt, row: &Row, queue: &Queue) -> Result<Prompt, Failure> {
    let target: Target =
        sight::target(row).ok_or_else(|| Failure::not_typed("no agent runs there"))?;
    if row.observation.pane.kind == PaneKind::Process {
        return Err(Failure::not_typed("it runs in a terminal that Holdfast cannot type into"));
    }
    if queue.open(&row.id).filter(|one| one.number != prompt.number).count() >= MAX_PROMPTS {
        return Err(Failure::not_typed(format!(
            "it has {MAX_PROMPTS} prompts queued, which is the limit"
        )));
    }
    let shares_conversation = |one: &&Prompt| {
        let is_waiting = matches!(one.state, PromptState::Queued | PromptState::Typing);
        let is_same =
            target.conversation.is_some() && one.target.conversation == target.conversation;
        is_waiting && is_same && one.session != row.id
    };
    if let Some(other) = queue.all().find(shares_conversation) {
        let owner = &other.session_name;
        return Err(Failure::not_typed(format!(
            "{owner} has the same conversation open, and owns its queue"
        )));
    }
    Ok(Prompt {
        session: row.id.clone(),
        session_name: row.naming.name.clone(),
        target,
        state: PromptState::Queued,
        reason: None,
        known_turn: sight::ended_turn(row),
        ..prompt
    })
}

impl Queueing {
    fn loaded(&mut self) -> Result<&mut Queue, Failure> {
        let message = "the queue cannot be read from the store; see `holdfast service status`";
        self.queue.as_mut().ok_or_else(|| Failure::new(FailureKind::Unavailable, message))
    }

    pub fn add(
        &mut self,
        row: &Row,
        id: String,
        text: &str,
        duty: Option<Duty>,
        now: Now,
    ) -> Answer {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=MAX_ID_CHARS).contains(&id.len()) || !id.chars().all(is_plain) {
            let message = format!("an id is 1 to {MAX_ID_CHARS} letters, digits, `.`, `_` or `-`");
            return Err(Failure::new(FailureKind::Usage, message));
        }
        let (text, number) = (prompt::cleaned(text, false)?, self.next_number(now));
        let queue = self.loaded()?;
        match find(queue, &id) {
            Ok(known) if known.session == row.id => answer(known),
            Ok(Prompt { session_name, .. }) => {
                let message = format!("{id:?} is already the id of a prompt for {session_name}");
                Err(Failure::new(FailureKind::Usage, message))
            }
            Err(_) => {
                let prompt =
                    bound(Prompt { number, id, text, duty, ..Prompt::default() }, row, queue)?;
                queue.put(prompt.clone());
                answer(&prompt)
            }
        }
    }

    /// The prompt has no target until its agent is ready. Adding it again can only cancel it.
    pub fn add_first(&mut self, session: SessionId, first: FirstPrompt, now: Now) -> Answer {
        let FirstPrompt { id, session_name, text, state, reason } = first;
        let (number, reason) = (self.next_number(now), reason.map(str::to_owned));
        let queue = self.loaded()?;
        let prompt = match find(queue, &id) {
            Ok(known) if state != PromptState::Cancelled || known.state.is_finished() => {
                return answer(known);
            }
            Ok(known) => Prompt { state, reason, ..known.clone() },
            Err(_) => Prompt {
                number,
                id,
                session,
                session_name,
                text,
                state,
                reason,
                ..Prompt::default()
            },
        };
        queue.put(prompt.clone());
        answer(&prompt)
    }

    pub fn list(&mut self, session: Option<&str>, rows: &mut Rows, now: Now) -> Answer {
        let queue = &*self.loaded()?;
        let wanted = queue.all().filter(|one| session.is_none_or(|id| one.session.as_str() == id));
        let mut explained = |prompt: &Prompt| {
            let mut listed = listed(prompt);
            if prompt.state == PromptState::Queued {
                let first = queue.first(&prompt.session).filter(|one| one.number != prompt.number);
                let obstacle = match sight::of(rows.get_mut(&prompt.session), now) {
                    Sight::Unclear(why)
                    | Sight::Agent { phase: crate::queue::Phase::Busy(why), .. } => Some(why),
                    _ => None,
                };
                let is_limited = rows
                    .get(&prompt.session)
                    .and_then(|row| row.agent()?.limit?.resets_at)
                    .is_some_and(|at| now.wall < at);
                let obstacle =
                    obstacle.or(is_limited.then_some("it waits for its usage limit to reset"));
                let behind = first.map(|first| format!("it is behind {}", first.id));
                listed.reason = behind.or(obstacle.map(str::to_owned)).or(listed.reason);
            }
            listed
        };
        Ok((Outcome::Queue { queue: wanted.map(&mut explained).collect() }, None))
    }

    pub fn cancel(&mut self, id: &str) -> Answer {
        let queue = self.loaded()?;
        let &Prompt { number, state, .. } = find(queue, id)?;
        if matches!(state, PromptState::Typing | PromptState::Delivered | PromptState::Unconfirmed)
        {
            let message = format!("it is too late to cancel {id}, which is {state}");
            return Err(Failure::new(FailureKind::Refused, message));
        }
        queue.set(number, PromptState::Cancelled, None);
        answer(find(queue, id)?)
    }

    /// The prompt goes to the pane that has its conversation, or else to its own session. The prompt
    /// of a start that was cut off goes to the session that has since been given its name.
    pub fn retry(&mut self, id: &str, rows: &Rows) -> Answer {
        let queue = self.loaded()?;
        let prompt = find(queue, id)?;
        if prompt.state.is_finished() {
            return Err(Failure::not_typed(format!(
                "{id} is {}, so it cannot be retried",
                prompt.state
            )));
        }
        if !prompt.state.needs_user() {
            return answer(prompt);
        }
        let has_conversation = |row: &&Row| {
            let shown = row.agent().and_then(|agent| agent.identity.conversation.as_ref());
            shown.is_some() && shown == prompt.target.conversation.as_ref()
        };
        let has_name = |row: &&Row| {
            prompt.target == Target::default() && row.naming.name == prompt.session_name
        };
        let own = rows.get(&prompt.session).or_else(|| rows.values().find(has_name));
        let row = own.filter(has_conversation).or_else(|| rows.values().find(has_conversation));
        let row = row
            .or(own)
            .ok_or_else(|| Failure::not_typed("its session has ended; resume it first"))?;
        let prompt = bound(prompt.clone(), row, queue)?;
        queue.put(prompt.clone());
        answer(&prompt)
    }

    /// The caller is answered when its place is next, or else at the next tick.
    pub fn take_place(&mut self, caller: Caller, session: SessionId, place: Option<u64>, now: Now) {
        let number = place.unwrap_or_else(|| self.next_number(now));
        let new = Place { session, renewed: now.instant, callers: Vec::new() };
        let place = self.places.entry(number).or_insert(new);
        place.renewed = now.instant;
        place.callers.push(caller);
    }

    /// Gives the callers that were still waiting for that place.
    pub fn leave_place(&mut self, place: u64, now: Now) -> Vec<Caller> {
        let Some(left) = self.places.remove(&place) else { return Vec::new() };
        let is_awaited = self.places.values().any(|other| other.session == left.session)
            || self.queue.as_ref().is_some_and(|queue| queue.first(&left.session).is_some());
        if is_awaited {
            self.last_attempts.insert(left.session, (now.instant, true));
        }
        left.callers
    }
}
