//! What each operation changes on the board. [`Request::change`](crate::Request::change) runs these.

use holdfast_protocol::operations::{
    CancelPrompt, ClearError, Dismiss, DismissCutOff, Dismissed, ListQueue, MarkRead, Pin,
    QueuePrompt, Recorded, RemoveSleeper, Rename, RetryPrompt, SetPr, Wake,
};
use holdfast_protocol::queue::{PromptState, QueuedPrompt};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::store::session_key;
use holdfast_wire::watcher::{Duty, PrNews};

use crate::interface::FirstPrompt;
use crate::requests::{Parts, ended};
use crate::row::Row;

impl Parts<'_> {
    /// The request's row, for a change that is stored with it.
    fn stored_row(&mut self) -> Result<&mut Row, Failure> {
        self.written = Some(session_key(&self.session));
        self.row()
    }

    /// Makes a change that is stored with the row's scope.
    fn in_scope<T>(
        &mut self,
        change: impl FnOnce(&mut Row, &mut crate::storage::Storage) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let row = self.rows.get_mut(&self.session).ok_or_else(ended)?;
        row.is_outdated = true;
        let changed = change(row, self.storage)?;
        self.written = row.tracker.scope().map(|scope| scope.key().to_owned());
        Ok(changed)
    }

    fn prompt(&mut self, number: u64) -> Result<QueuedPrompt, Failure> {
        self.written = Some(crate::queueing::key(number));
        self.queue.listed(number).ok_or_else(ended)
    }

    pub fn pin(&mut self, Pin { pinned }: Pin) -> Result<(), Failure> {
        let row = self.stored_row()?;
        (row.is_pinned, row.naming.is_fixed) = (pinned, true);
        Ok(())
    }

    pub fn rename(&mut self, Rename { name }: Rename) -> Result<(), Failure> {
        self.stored_row()?;
        self.names.rename(&self.session, &name, self.rows)
    }

    pub fn mark_read(&mut self, _: MarkRead) -> Result<(), Failure> {
        self.row()?.marks.iter_mut().for_each(|marks| marks.unread = false);
        Ok(())
    }

    pub fn clear_error(&mut self, ClearError { error }: ClearError) -> Result<(), Failure> {
        let missing = |message| Err(Failure::new(FailureKind::NotFound, message));
        let row = self.stored_row()?;
        match row.published.as_ref().and_then(|session| session.error.as_ref()) {
            None => return missing("it has no error"),
            Some(shown) if error.is_some_and(|error| error != *shown) => {
                return missing("it has another error by now");
            }
            Some(_) => {}
        }
        if let (Some(marks), Some(agent)) = (&mut row.marks, &row.observation.agent) {
            marks.clear_error(&agent.state);
        }
        Ok(())
    }

    pub fn dismiss(&mut self, Dismiss { item, exact }: Dismiss) -> Result<Dismissed, Failure> {
        let item = self.in_scope(|row, storage| match exact {
            true => row.tracker.dismiss_exact(&item, storage),
            false => row.tracker.dismiss(&item, storage),
        })?;
        Ok(Dismissed { item })
    }

    pub fn set_pr(
        &mut self,
        SetPr { reference, status, context }: SetPr,
    ) -> Result<Recorded, Failure> {
        let (reference, at) = (reference.parse().map_err(Failure::failed)?, self.now.wall);
        let pr = self.in_scope(|row, storage| {
            row.tracker.set_pr(&reference, (status, context), storage, at)
        })?;
        Ok(Recorded { pr })
    }

    pub fn take_news(&mut self, news: PrNews) -> Result<(), Failure> {
        let row = self.stored_row()?;
        match (news, &mut row.marks) {
            (PrNews::Branch { url }, _) => row.checkout.branch_pr = url,
            (PrNews::Flag { text }, Some(marks)) => {
                (marks.unread, marks.pr_news) = (true, Some(text))
            }
            (PrNews::Flag { .. }, None) => {}
        }
        Ok(())
    }

    pub fn wake(&mut self, _: Wake) -> Result<(), Failure> {
        let now = self.now;
        self.check_not_ending()?;
        self.row().map(|row| row.begin_waking(now))
    }

    pub(crate) fn check_not_ending(&self) -> Result<(), Failure> {
        match self.rows.get(&self.session) {
            Some(row) if row.is_stopped() && row.is_task_ending => {
                Err(Failure::not_typed("it is being finished; if that was cut off, run it again"))
            }
            _ => Ok(()),
        }
    }

    /// Only a prompt that the user gives a stopped row resumes it. Any other is held.
    pub(crate) fn wake_if_stopped(&mut self, id: &SessionId) {
        if let Some(row) =
            self.rows.get_mut(id).filter(|row| row.is_stopped() && !row.is_task_ending)
        {
            row.begin_waking(self.now);
        }
    }

    /// The row of a task stays, stopped, until that is finished.
    pub fn remove_sleeper(&mut self, _: RemoveSleeper) -> Result<(), Failure> {
        if !self.stored_row()?.is_asleep() {
            return Err(Failure::failed("it is not asleep"));
        }
        match self.row()?.task {
            Some(_) => self.seats.stop(&self.session, self.rows),
            None => self.seats.remove(&self.session, self.rows),
        }
        Ok(())
    }

    pub fn dismiss_cut_off(
        &mut self,
        DismissCutOff { session }: DismissCutOff,
    ) -> Result<(), Failure> {
        self.cut_offs
            .clear(self.storage, |_, id| session.as_ref().is_none_or(|one| one == id.as_str()));
        Ok(())
    }

    /// With a duty, the prompt is feedback on a pull request.
    pub fn queue_prompt(
        &mut self,
        prompt: QueuePrompt,
        images: Vec<crate::queue::StoredImage>,
        duty: Option<Duty>,
    ) -> Result<QueuedPrompt, Failure> {
        let row = self.rows.get(&self.session).ok_or_else(ended)?;
        let is_from_user = duty.is_none();
        let number = self.queue.add_durable(row, prompt, images, duty, self.now)?;
        let queued = self.prompt(number)?;
        if is_from_user && queued.state == PromptState::Queued {
            self.wake_if_stopped(&queued.session);
        }
        Ok(queued)
    }

    pub fn queue_first_prompt(&mut self, first: FirstPrompt) -> Result<QueuedPrompt, Failure> {
        let number =
            self.queue.add_first(self.seats.row_in(&self.session, self.rows), first, self.now)?;
        self.prompt(number)
    }

    pub fn cancel_prompt(
        &mut self,
        CancelPrompt { id }: CancelPrompt,
    ) -> Result<QueuedPrompt, Failure> {
        let number = self.queue.cancel(&id)?;
        self.prompt(number)
    }

    pub fn retry_prompt(
        &mut self,
        RetryPrompt { id }: RetryPrompt,
    ) -> Result<QueuedPrompt, Failure> {
        let number = self.queue.retry(&id, self.rows)?;
        let queued = self.prompt(number)?;
        self.wake_if_stopped(&queued.session);
        Ok(queued)
    }

    pub fn list_queue(
        &mut self,
        ListQueue { session }: ListQueue,
    ) -> Result<Vec<QueuedPrompt>, Failure> {
        self.queue.list(session.as_deref(), self.rows, self.now)
    }
}
