//! What becomes of a session's prompts when its agent ends, and another takes its place.

use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;

use super::{Queueing, readiness};
use crate::interface::BRIEF_START;
use crate::queue::{Mode, Origin, Prompt, Target};
use crate::row::{Row, Rows};

const CUT_OFF: &str = "its agent was cut off, by a reboot or the end of its terminal";

impl Queueing {
    pub fn is_typing(&self, session: &SessionId) -> bool {
        self.queue.first(session).is_some_and(|first| self.queue.is_under_way(first.number))
    }

    /// A usage limit is no reason to keep a prompt from the next agent. The brief of a handoff that
    /// was cut off is replaced by this one's.
    pub fn prepare_for_handoff(&mut self, row: &Row) {
        let is_limited = row.agent().is_some_and(|agent| agent.limit.is_some());
        let held = self.queue.all().filter(|one| one.state == PromptState::Held);
        for prompt in held.cloned().collect::<Vec<_>>() {
            let is_own = prompt.session == row.id;
            let is_brief =
                prompt.origin == Some(Origin::Start) && prompt.text.starts_with(BRIEF_START);
            if is_brief && (is_own || prompt.session_name == row.naming.name) {
                self.queue.set(
                    prompt.number,
                    PromptState::Cancelled,
                    Some("a later handoff has replaced it"),
                );
            } else if is_own && is_limited && prompt.reason.as_deref() == Some(readiness::FAILED) {
                let known_turn = readiness::ended_turn(row);
                self.queue.put(Prompt {
                    state: PromptState::Queued,
                    reason: None,
                    known_turn,
                    ..prompt
                });
            }
        }
    }

    /// A stopped row has taken the agent in a new pane. Its prompts wait until that agent is ready,
    /// as a first prompt does, and the one that the pane was opened with goes before them.
    pub fn taken_over(&mut self, pane: &SessionId, row: &Row) {
        for prompt in self.waiting(&row.id).into_iter().filter(|one| one.mode == Mode::Durable) {
            self.queue.put(Prompt { target: Target::default(), ..prompt });
        }
        let own: Vec<_> = self
            .queue
            .open(pane)
            .filter(|one| !self.queue.is_under_way(one.number))
            .cloned()
            .collect();
        for prompt in own {
            self.queue.remove(prompt.number);
            let ahead =
                self.number_ahead_of(&row.id).filter(|_| prompt.origin == Some(Origin::Start));
            let (number, session) = (ahead.unwrap_or(prompt.number), row.id.clone());
            self.queue.put(Prompt {
                number,
                session,
                session_name: row.naming.name.clone(),
                ..prompt
            });
        }
    }

    /// A free number that comes before those of a session's waiting prompts, if it has any.
    pub(super) fn number_ahead_of(&self, session: &SessionId) -> Option<u64> {
        let first = self.queue.open(session).find(|one| one.state == PromptState::Queued)?;
        (0..first.number).rev().find(|number| self.queue.get(*number).is_none())
    }

    /// Gives the true reason to the prompts that are held since these conversations were cut off.
    pub fn explain_cut_off<'a>(&mut self, conversations: impl Iterator<Item = &'a String>) {
        for conversation in conversations {
            let has_no_agent = |one: &&Prompt| {
                matches!(one.reason.as_deref(), Some(readiness::ENDED | readiness::EXITED))
            };
            let numbers: Vec<_> =
                self.held_for(conversation).filter(has_no_agent).map(|one| one.number).collect();
            numbers
                .into_iter()
                .for_each(|number| self.queue.set(number, PromptState::Held, Some(CUT_OFF)));
        }
    }

    /// Has a row that has opened a conversation show the prompts that its last session left held.
    pub fn bring_back(&mut self, row: &Row, rows: &Rows) {
        let left =
            row.conversation().into_iter().flat_map(|conversation| self.held_for(conversation));
        let left: Vec<_> = left.filter(|one| !rows.contains_key(&one.session)).cloned().collect();
        for prompt in left {
            self.queue.put(Prompt {
                session: row.id.clone(),
                session_name: row.naming.name.clone(),
                ..prompt
            });
        }
    }

    fn held_for<'a>(&'a self, conversation: &'a String) -> impl Iterator<Item = &'a Prompt> {
        let open = self.queue.sessions().flat_map(|session| self.queue.open(session));
        open.filter(move |one| {
            one.state == PromptState::Held && one.target.conversation.as_ref() == Some(conversation)
        })
    }
}
