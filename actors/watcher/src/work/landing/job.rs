//! One update or land of one task: its record, its checkpoint and its progress.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use holdfast_board::observation::LiveRow;
use holdfast_board::{Input, Parts, ReplyTo};
use holdfast_git::landing::{Switch, Task, Work};
use holdfast_git::layout::Layout;
use holdfast_git::made::{Landing, Made};
use holdfast_git::refusing::refused;
use holdfast_protocol::operations::QueuePrompt;
use holdfast_protocol::queue::QueuedPrompt;
use holdfast_protocol::session::Status;
use holdfast_protocol::{Failure, FailureKind, crash};
use tokio::sync::OwnedMutexGuard;

use crate::checkouts::scratch_folder;
use crate::messages::{
    Subject, ToBoard, ToCheckouts, ToTurns, TurnRequest, ask, call, session_ended,
};
use crate::work::shared::{Busy, Shared};
use crate::work::switching::{complete_switch, record_of};
use crate::work::{finishing, upkeep};

/// The task that a request names.
#[derive(Clone)]
pub struct Found {
    /// There is none for a worktree whose row has gone.
    pub row: Option<Arc<LiveRow>>,
    pub made: Made,
}

impl Found {
    pub async fn look_up(shared: &Shared, subject: &Subject) -> Result<Found, Failure> {
        let (rows, all) = tokio::try_join!(shared.actors.fresh_rows(), shared.worktrees())?;
        let (row, made) = match subject {
            Subject::Session(id) => {
                let row = rows.into_iter().find(|row| row.id == *id).ok_or_else(session_ended)?;
                let made = finishing::made_for(&row.seen.folder, all).ok_or_else(|| {
                    refused(format!("{} is not in a worktree that `start` made", row.name))
                })?;
                (Some(Arc::new(row)), made)
            }
            Subject::Worktree(query) => match finishing::made_called(query, all)? {
                made if made.has_landed => (None, made),
                _ => {
                    return Err(Failure::new(FailureKind::NotFound, format!("{query} has no row")));
                }
            },
        };
        Ok(Found { row, made })
    }

    pub fn name(&self) -> &str {
        self.row.as_ref().map_or(&self.made.name, |row| &row.name)
    }

    /// Shows on its row how far the work has come, or that it has ended.
    pub async fn show(&self, shared: &Shared, progress: Option<&str>) {
        shared
            .actors
            .checkouts
            .send(ToCheckouts::Changing(self.made.path.clone(), progress.is_some()))
            .await;
        if let Some(row) = &self.row {
            let input = Input::Progress(row.id.clone(), progress.map(str::to_owned));
            shared.actors.tell_board(input).await;
        }
    }

    /// Keeps other requests, and the upkeep, away from its record.
    async fn claim<'a>(&self, shared: &'a Shared) -> Result<Busy<'a>, Failure> {
        let _upkeep = shared.turn(Path::new("upkeep")).await;
        shared.work_on(self.made.id).ok_or_else(|| {
            refused(format!("{} is being started, updated, landed or finished now", self.name()))
        })
    }

    /// Waits until no other task of the repository is landing. Starts and finishes go on meanwhile.
    pub async fn wait_for_turn(&self, shared: &Shared) -> Result<OwnedMutexGuard<()>, Failure> {
        drop(self.claim(shared).await?);
        self.show(shared, Some("waiting for its turn to land")).await;
        Ok(shared.turn(&self.made.common.join("landing")).await)
    }
}

pub struct Job<'a> {
    pub shared: &'a Shared,
    pub found: Found,
    pub task: Task,
    /// What was cut off before, if anything.
    cut_off: Option<Landing>,
    has_begun: bool,
    /// Whether the base has brought changes into the task's files.
    pub is_changed: bool,
    busy: Busy<'a>,
}

impl<'a> Job<'a> {
    pub async fn open(
        shared: &'a Shared,
        mut found: Found,
        environment: &[(OsString, OsString)],
    ) -> Result<Job<'a>, Failure> {
        let busy = found.claim(shared).await?;
        found.made = record_of(shared, found.made.id).await?;
        found.made.follow_branch().await;
        let task = Task::open(&found.made, environment, &scratch_folder(&shared.context)).await?;
        Ok(Job {
            shared,
            cut_off: found.made.landing,
            has_begun: false,
            is_changed: false,
            found,
            task,
            busy,
        })
    }

    pub fn made(&self) -> &Made {
        &self.found.made
    }

    pub async fn show(&self, progress: &str) {
        self.found.show(self.shared, Some(progress)).await;
    }

    pub async fn save(&self) -> Result<(), Failure> {
        self.shared.record(self.made()).await
    }

    /// Makes sure that nothing works in the checkout and that it has a checkpoint, and records that
    /// the work has begun.
    pub async fn begin(&mut self, landing: Landing) -> Result<(), Failure> {
        self.show(if landing == Landing::Update { "updating" } else { "landing" }).await;
        self.check_at_rest().await?;
        complete_switch(self.shared, &mut self.found.made).await?;
        self.checkpoint().await?;
        self.found.made.name = self.found.name().to_owned();
        (self.found.made.landing, self.has_begun) = (Some(landing), true);
        self.save().await?;
        crash::point("landing-begun");
        Ok(())
    }

    /// Ends the work, whether or not it has succeeded.
    pub async fn close(mut self) {
        if self.is_changed {
            // The agent's next turn would otherwise seem to have made those changes.
            let _ = self.checkpoint().await;
        }
        let Job { shared, found, has_begun, .. } = &mut self;
        if *has_begun
            && found.made.switch.is_none()
            && found.made.landing.take().is_some()
            && let Err(failure) = shared.record(&found.made).await
        {
            tracing::warn!("the end of an update or a land was not stored: {failure}");
        }
        found.show(shared, None).await;
        drop(self.busy);
        if self.cut_off.is_some() || self.found.made.switch.is_some() {
            // The warning changes before the reply goes.
            let _ = upkeep::review_worktrees(self.shared).await;
            self.shared.upkeep_due.notify_one();
        }
    }

    /// Unlike an agent's prompt, this waits for as long as the checkpoint takes.
    async fn checkpoint(&self) -> Result<(), Failure> {
        if !self.shared.context.settings.borrow().config.checkpoints.enabled {
            return Ok(());
        }
        let taking = |reply| ToTurns::Checkpoint(self.made().path.clone(), reply);
        self.shared.actors.turns.ask(taking).await.map(drop).ok_or_else(|| {
            let name = self.found.name();
            Failure::failed(format!(
                "no checkpoint of {name} could be taken; the watcher's log says why"
            ))
        })
    }

    async fn check_at_rest(&self) -> Result<(), Failure> {
        if let Some(row) = &self.found.row {
            finishing::check_at_rest(self.shared, row).await.map_err(|failure| {
                refused(failure.message.trim_end_matches("; nothing was removed"))
            })?;
        }
        self.check_others_at_rest(&self.made().path, None).await
    }

    /// Refuses while another session's agent works in a checkout, unless `caller` is its own command.
    pub async fn check_others_at_rest(
        &self,
        root: &Path,
        caller: Option<u32>,
    ) -> Result<(), Failure> {
        let caller = caller.and_then(|pid| holdfast_os::ProcessId::of(pid)?.inspect().ok()?);
        let callers: Vec<_> =
            caller.into_iter().flat_map(holdfast_os::lineage).map(|it| it.id).collect();
        let own = self.found.row.as_ref().map(|row| &row.id);
        for LiveRow { id, name, seen } in
            &ask(&self.shared.actors.board, ToBoard::Observations).await?
        {
            let is_other = seen.agent.as_ref().is_some_and(|it| !callers.contains(&it.process));
            if is_other
                && Some(id) != own
                && Layout::of(&seen.folder).is_some_and(|layout| layout.root == root)
                && let Some(row) = self.shared.actors.row(id).await
                && (matches!(row.status, Status::Working | Status::Waiting)
                    || row.has_agents_running())
            {
                let root = root.display();
                return Err(refused(format!(
                    "{name} is at work in {root}, whose files would change; wait for it"
                )));
            }
        }
        Ok(())
    }

    /// Records a switch that has been checked, and carries it out. The caller saves the record.
    pub async fn switch(&mut self, switch: &Switch, work: Option<&Work>) -> Result<(), Failure> {
        self.found.made.switch = Some(switch.clone());
        self.save().await?;
        crash::point("switch-recorded");
        if let Err(failure) = self.task.switch(switch, work).await {
            return Err(match complete_switch(self.shared, &mut self.found.made).await {
                Ok(()) => failure,
                Err(more) => Failure::failed(format!("{failure}\n{more}")),
            });
        }
        self.found.made.switch = None;
        Ok(())
    }

    pub async fn ask_turns<T>(
        &self,
        request: impl FnOnce(ReplyTo<T>) -> TurnRequest,
    ) -> Result<T, Failure> {
        let row = self.found.row.as_ref().ok_or_else(session_ended)?;
        call(&self.shared.actors.turns, |to| ToTurns::Request(row.id.clone(), request(to))).await
    }

    pub async fn ask_agent(&self, text: String) -> Result<QueuedPrompt, Failure> {
        let row = self.found.row.as_ref().ok_or_else(session_ended)?;
        let id = format!("land-{}", jiff::Timestamp::now().as_microsecond());
        let prompt = QueuePrompt { id, text, images: Vec::new() };
        let queue = |it: &mut Parts| it.queue_prompt(prompt, Vec::new(), None);
        Ok(self.shared.actors.change(&row.id, queue).await?.value)
    }
}

pub fn check_trusted(made: &Made) -> Result<(), Failure> {
    match made.is_foreign {
        true => Err(refused(format!(
            "{} is a fork's pull request, whose code your hooks and your check would run; merge it \
             on GitHub, or start it again with --trust",
            made.name
        ))),
        false => Ok(()),
    }
}
