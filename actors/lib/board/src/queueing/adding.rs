//! Adding a prompt to the queue, taking it back, and queuing it again. Each gives the prompt's number.

use holdfast_agents::prompt;
use holdfast_protocol::operations::{QueuePrompt, SendPrompt};
use holdfast_protocol::queue::{MAX_PROMPTS, PromptState};
use holdfast_protocol::session::{PaneKind, Status};
use holdfast_protocol::{Failure, FailureKind, Obstacle};
use holdfast_wire::watcher::Duty;

use super::{Queueing, owners, readiness};
use crate::interface::Now;
use crate::queue::{Attempt, Mode, Origin, Prompt, StoredImage, Target};
use crate::row::{Row, Rows};

const MAX_ID_CHARS: usize = 100;

impl Queueing {
    pub(super) fn check_loaded(&self) -> Result<(), Failure> {
        let message = "the queue cannot be read from the store; see `holdfast service status`";
        self.is_loaded.then_some(()).ok_or_else(|| Failure::new(FailureKind::Unavailable, message))
    }

    pub(super) fn find(&self, id: &str) -> Option<&Prompt> {
        self.queue.all().find(|one| one.id == id)
    }

    /// The prompt that the user names.
    fn named(&self, id: &str) -> Result<&Prompt, Failure> {
        self.check_loaded()?;
        self.find(id).ok_or_else(|| {
            let message = format!("no prompt has the id {id:?}; `holdfast queue ls` lists them");
            Failure::new(FailureKind::NotFound, message)
        })
    }

    /// Has `prompt` wait for the agent that `row` has now.
    pub(super) fn add(&mut self, prompt: Prompt, row: &Row) -> Result<u64, Failure> {
        let target = readiness::target(row);
        let others = || self.queue.open(&row.id).filter(|one| one.number != prompt.number);
        let shares_conversation = |one: &&Prompt| {
            let is_waiting = matches!(one.state, PromptState::Queued | PromptState::Typing);
            let is_same = one.target.conversation.is_some()
                && one.target.conversation.as_ref() == row.conversation();
            is_waiting && is_same && one.session != row.id && one.mode == Mode::Durable
        };
        match prompt.mode {
            // The typist takes a fresh look, and decides the rest.
            Mode::Now if others().any(|one| one.mode == Mode::Now) => {
                return Err(Failure::refused(Obstacle::Busy));
            }
            Mode::Now => {}
            _ if target.is_none() && !row.is_stopped() => {
                return Err(Failure::not_typed("no agent runs there"));
            }
            _ if row.observation.pane.kind == PaneKind::Process
                && !row.is_stopped()
                && !row.agent().is_some_and(|agent| agent.is_linked) =>
            {
                return Err(Failure::refused(Obstacle::NoTerminal));
            }
            _ if others().count() >= MAX_PROMPTS => {
                return Err(Failure::not_typed(format!(
                    "it has {MAX_PROMPTS} prompts queued, which is the limit"
                )));
            }
            Mode::Durable
                if let Some(Prompt { session_name, .. }) =
                    self.queue.all().find(shares_conversation) =>
            {
                let why =
                    format!("{session_name} has the same conversation open, and owns its queue");
                return Err(Failure::not_typed(why));
            }
            Mode::Durable | Mode::WhenReady => {}
        }
        let number = prompt.number;
        self.queue.put(Prompt {
            session: row.id.clone(),
            session_name: row.naming.name.clone(),
            target: target.unwrap_or_default(),
            state: PromptState::Queued,
            reason: None,
            finished: None,
            known_turn: readiness::ended_turn(row),
            ..prompt
        });
        Ok(number)
    }

    pub fn add_durable(
        &mut self,
        row: &Row,
        QueuePrompt { id, text, .. }: QueuePrompt,
        images: Vec<StoredImage>,
        duty: Option<Duty>,
        now: Now,
    ) -> Result<u64, Failure> {
        let usage = |message| Err(Failure::new(FailureKind::Usage, message));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=MAX_ID_CHARS).contains(&id.len()) || !id.chars().all(is_plain) {
            return usage(format!("an id is 1 to {MAX_ID_CHARS} letters, digits, `.`, `_` or `-`"));
        }
        let (text, number) = (prompt::cleaned(&text, false)?, self.next_number(now));
        let origin = Some(if duty.is_some() { Origin::Feedback } else { Origin::User });
        self.check_loaded()?;
        match self.find(&id) {
            None => self
                .add(Prompt { number, id, text, images, duty, origin, ..Prompt::default() }, row),
            Some(known)
                if (&known.session, known.origin, known.mode)
                    == (&row.id, origin, Mode::Durable) =>
            {
                Ok(known.number)
            }
            Some(known) => usage(format!(
                "{id:?} is already the id of another prompt, for {}",
                known.session_name
            )),
        }
    }

    /// Adds a prompt whose caller waits for it. One that is asked for again keeps its place.
    pub fn add_awaited(
        &mut self,
        row: &Row,
        asked: &SendPrompt,
        images: Vec<StoredImage>,
        is_store_failing: bool,
        now: Now,
    ) -> Result<u64, Failure> {
        let text = prompt::cleaned(&asked.text, asked.raw)?;
        let number = match self.find(&asked.id).filter(|known| known.mode != Mode::Durable) {
            Some(known) if matches!(known.state, PromptState::Queued | PromptState::Cancelled) => {
                known.number
            }
            Some(known) => return Ok(known.number),
            None if asked.is_repeat => return Err(owners::lost_track()),
            None => self.next_number(now),
        };
        let mode = if asked.wait || asked.is_repeat || row.sleep.is_some() {
            Mode::WhenReady
        } else {
            Mode::Now
        };
        // One that is in the store must say there that it has been typed.
        let is_only_in_memory = self
            .queue
            .get(number)
            .map_or(mode == Mode::Now || is_store_failing || !self.is_loaded, |known| {
                known.is_only_in_memory
            });
        let duty =
            asked.pr.clone().filter(|_| mode != Mode::Now).map(|url| Duty { url, branch: None });
        let (id, origin) = (asked.id.clone(), Some(Origin::User));
        self.add(
            Prompt {
                number,
                id,
                text,
                images,
                mode,
                origin,
                duty,
                is_only_in_memory,
                ..Prompt::default()
            },
            row,
        )
    }

    /// Has a prompt that starts a turn carry what its agent has yet to be told.
    pub(super) fn add_notice(&mut self, attempt: &mut Attempt, row: &Row) {
        let is_idle = row.agent().is_some_and(|agent| agent.status == Status::Idle);
        let fits = is_idle && attempt.look_from.is_none() && !prompt::is_command(&attempt.text);
        if let Some(notice) = row.turn_news.notice.as_ref().filter(|_| fits)
            && !attempt.text.contains(notice)
            && let Some(stored) = self.queue.get(attempt.number)
        {
            attempt.text = format!("{}\n\n{notice}", attempt.text);
            self.queue.put(Prompt { text: attempt.text.clone(), ..stored.clone() });
        }
    }

    pub fn cancel(&mut self, id: &str) -> Result<u64, Failure> {
        let &Prompt { number, state, .. } = self.named(id)?;
        if matches!(state, PromptState::Typing | PromptState::Delivered | PromptState::Unconfirmed)
        {
            let message = format!("it is too late to cancel {id}, which is {state}");
            return Err(Failure::new(FailureKind::Refused, message));
        }
        self.queue.set(number, PromptState::Cancelled, None);
        Ok(number)
    }

    /// The prompt goes to the pane that has its conversation, or else to its own session. The prompt
    /// of a start that was cut off goes to the session that has since been given its name.
    pub fn retry(&mut self, id: &str, rows: &Rows) -> Result<u64, Failure> {
        let prompt = self.named(id)?;
        if prompt.state.is_finished() {
            return Err(Failure::not_typed(format!(
                "{id} is {}, so it cannot be retried",
                prompt.state
            )));
        }
        if !prompt.state.needs_user() {
            return Ok(prompt.number);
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
        let was_pasted = prompt.state == PromptState::Uncertain && prompt.session == row.id;
        self.add(Prompt { was_retried: true, was_pasted, ..prompt.clone() }, row)
    }
}
