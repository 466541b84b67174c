//! The board's part of a handoff: the row waits for its next agent, and keeps its pull requests for it.

use holdfast_protocol::prs::{Pr, PrStatus};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::store::session_key;

use crate::conversation::Kept;
use crate::interface::Now;
use crate::requests::{Parts, ended};
use crate::row::Row;
use crate::storage::Storage;
use crate::stored_session::{Sleep, Stop};

/// For about how many seconds the agent is expected to exit.
const EXIT_TICKS: u32 = 30;

impl Parts<'_> {
    /// From now on nothing is typed, and the row outlasts its agent. Gives the pull requests that
    /// go to the next agent, unless that is to have the same conversation.
    pub fn begin_handoff(
        &mut self,
        kind: String,
        is_same_conversation: bool,
    ) -> Result<Vec<String>, Failure> {
        let refusal = |why: &str| Err(Failure::new(FailureKind::Refused, why));
        let row = self.rows.get(&self.session).ok_or_else(ended)?;
        if self.storage.is_failing() {
            return refusal("the store is failing, so its row could be lost");
        } else if self.queue.is_typing(&row.id) {
            return refusal("a prompt is being typed into it");
        } else if row.sleeping.exit.is_some() || row.is_task_ending {
            return refusal("it is being put to sleep or finished");
        }
        let (stop, observation) = (Stop::of(row, self.rows), row.stopped_observation());
        self.queue.prepare_for_handoff(row);
        self.cut_offs.clear(self.storage, |_, id| *id == self.session);
        let row = self.rows.get_mut(&self.session).ok_or_else(ended)?;
        if !is_same_conversation {
            row.give_up_prs(self.storage, self.now);
        }
        let has_exited = row.is_asleep();
        if has_exited {
            row.observation = observation.clone();
        }
        row.sleep = Some(Sleep {
            observation,
            has_exited,
            stop: Some(stop),
            ticks_to_exit: EXIT_TICKS,
            ..Sleep::default()
        });
        row.expect(kind, self.now);
        self.written = Some(session_key(&self.session));
        Ok(row.inherited.iter().map(|pr| pr.key().to_string()).collect())
    }

    /// An agent that has not been ended goes on as it was. Otherwise the row stays, stopped.
    pub fn give_up_handoff(&mut self) -> Result<(), Failure> {
        let row = self.row()?;
        row.sleep.take_if(|sleep| !sleep.has_exited);
        row.sleep.iter_mut().for_each(|sleep| sleep.waking_since = None);
        Ok(())
    }

    /// Has the stopped row that a conversation is about to be resumed in wait for it, if there is one.
    pub fn expect_resume(
        &mut self,
        conversation: &str,
        kind: String,
        folder: &std::path::Path,
    ) -> Option<SessionId> {
        let has_it = |row: &Row| row.conversation().is_some_and(|own| own == conversation);
        let holds_it = |row: &Row| {
            row.task.is_some()
                && row.observation.root().is_some_and(|root| folder.starts_with(root))
        };
        let row = self
            .rows
            .values_mut()
            .find(|row| row.is_stopped() && (has_it(row) || holds_it(row)))?;
        row.expect(kind, self.now);
        Some(row.id.clone())
    }
}

impl Row {
    /// Marks its conversation's active pull requests as removed, and keeps them for the next.
    fn give_up_prs(&mut self, storage: &mut Storage, now: Now) {
        let mut active = self.tracker.tracked(storage).prs;
        active.retain(|pr| {
            pr.status == PrStatus::Active && self.set_status(pr, PrStatus::Removed, storage, now)
        });
        self.inherited.extend(active);
        self.keep_records(storage);
        let key = self.conversation().map(|conversation| Kept::key(conversation));
        if let Some((key, kept)) = key.and_then(|key| storage.get::<Kept>(&key).map(|it| (key, it)))
        {
            storage.put(&key, &Kept { was_handed_off: true, ..kept });
        }
    }

    /// Makes those pull requests its conversation's own, as soon as that is verified.
    pub fn take_up_prs(&mut self, storage: &mut Storage, now: Now) {
        if self.sleep.is_none() {
            let mut waiting = std::mem::take(&mut self.inherited);
            waiting.retain(|pr| !self.set_status(pr, PrStatus::Active, storage, now));
            self.inherited = waiting;
        }
    }

    fn set_status(&mut self, pr: &Pr, status: PrStatus, storage: &mut Storage, now: Now) -> bool {
        let change = (status, Some(pr.context.clone()));
        let reference = pr.url.parse().or_else(|_| pr.key().to_string().parse());
        reference.is_ok_and(|it| self.tracker.set_pr(&it, change, storage, now.wall).is_ok())
    }
}
