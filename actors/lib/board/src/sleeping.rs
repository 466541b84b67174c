//! Putting an idle agent to sleep, and waking it.

use std::time::Duration;

use holdfast_panes::account::Account;
use holdfast_protocol::history::Placement;
use holdfast_protocol::operations::Slept;
use holdfast_protocol::session::{PaneKind, Status};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::store::session_key;
use jiff::{SignedDuration, Timestamp};

use crate::conversation::Kept;
use crate::exit::{Exit, Step};
use crate::interface::{Effect, Now, ReplyTo};
use crate::observation::Observation;
use crate::row::Row;
use crate::storage::Storage;
use crate::stored_session::Sleep;

/// How long an agent has to show that it has resumed the conversation.
const WAKE_PATIENCE: SignedDuration = SignedDuration::from_secs(60);
/// How soon an agent that could not be put to sleep unasked is tried again.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// For about how many seconds an exit still counts as sleep, after it was given up on or the watcher
/// restarted. The agent is not told again, since the user may have gone back to it.
const LATE_EXIT_TICKS: u32 = 8;

pub fn cannot_sleep(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Refused, format!("it cannot be put to sleep: {why}"))
}

impl Row {
    fn why_not_sleep(&self) -> Option<&str> {
        let Some(agent) = self.agent() else { return Some("no agent runs there") };
        let reasons = [
            (self.is_stopped(), "its agent has exited"),
            (self.is_asleep() || self.sleeping.exit.is_some(), "it is asleep already"),
            (
                self.observation.pane.kind == PaneKind::Process,
                "Holdfast cannot see whether its terminal has a draft",
            ),
            (!agent.identity.verified, "its conversation is not verified"),
            (agent.status == Status::Waiting, "a dialog is open"),
            (agent.status != Status::Idle, "it is not idle"),
            (!agent.jobs.is_empty(), "it has jobs running"),
            (self.queue.count > 0, "it has prompts queued"),
        ];
        let reason = reasons.into_iter().find_map(|(holds, why)| holds.then_some(why));
        // A row that is about to sleep had a conversation, which no longer counts as open.
        let has_nothing =
            self.sleep.is_none() && !self.entered.as_ref().is_some_and(|entered| entered.is_open);
        reason
            .or(agent.resuming.why_sleepless.as_deref())
            .or(has_nothing.then_some("it has no conversation to resume yet"))
    }

    /// Begins to put it to sleep. The caller is answered when its agent has exited.
    pub fn begin_sleep(&mut self, caller: ReplyTo<Slept>) -> Option<Effect> {
        if let Some(why) = self.why_not_sleep() {
            return Some(Effect::reply(caller, Err(cannot_sleep(why))));
        }
        self.sleeping.exit = Some(Exit { caller: Some(caller), step: Step::Asked });
        None
    }

    /// Goes on with the session as the last look found it, unless that or anything since forbids it.
    pub fn sleep_checked(&mut self, checked: Result<Account, Failure>, effects: &mut Vec<Effect>) {
        let Some(exit) = self.sleeping.exit.take() else { return };
        let checked = checked.and_then(|account| {
            self.why_not_sleep().map_or(Ok(account), |why| Err(cannot_sleep(why)))
        });
        self.sleeping.exit = Some(Exit { step: Step::Storing, ..exit });
        let account = match checked {
            Ok(account) => account,
            Err(failure) => return self.exited(Err(failure), effects),
        };
        let observation = Observation {
            is_viewed: false,
            is_unreachable: false,
            is_settling: false,
            account,
            ..self.observation.clone()
        };
        self.sleep.get_or_insert_default().observation = observation;
        self.is_outdated = true;
    }

    /// Takes up a sleep that an earlier watcher stored, at whichever step that one stopped.
    pub fn take_up_sleep(&mut self, sleep: Sleep) {
        let is_expecting = sleep.stop.as_ref().is_some_and(|stop| stop.expected.is_some());
        self.sleeping.is_launch_due = sleep.waking_since.is_some() && !is_expecting;
        self.observation = Observation {
            is_stopped: sleep.has_exited && sleep.observation.is_stopped,
            ..sleep.observation.clone()
        };
        self.sleep = Some(Sleep { ticks_to_exit: LATE_EXIT_TICKS, ..sleep });
    }

    /// Counts a tick against an agent that may have been told to end, and stays awake if it does not.
    pub fn await_late_exit(&mut self) {
        let is_in_use = self.agent().is_some_and(|agent| agent.status == Status::Working);
        if self.sleeping.exit.is_none()
            && let Some(sleep) = self.sleep.as_mut().filter(|it| !it.has_exited)
        {
            sleep.ticks_to_exit = sleep.ticks_to_exit.saturating_sub(1);
            if sleep.ticks_to_exit == 0 || is_in_use {
                (self.sleep, self.is_outdated) = (None, true);
            }
        }
    }

    pub fn sleep_if_idle_for(&mut self, after: Duration, now: Now) {
        let since =
            self.marks.as_ref().map(|marks| marks.since).max(self.entered.as_ref().map(|it| it.at));
        let has_rested = |since: Timestamp| {
            since < now.wall && now.wall.duration_since(since).unsigned_abs() > after
        };
        let was_tried = self.sleeping.tried.is_some_and(|at| now.instant - at < RETRY_AFTER);
        let is_wanted = self.is_pinned || self.observation.is_viewed;
        let is_due = since.is_some_and(has_rested) && !was_tried && !is_wanted;
        if is_due && self.why_not_sleep().is_none() {
            self.sleeping.exit = Some(Exit { caller: None, step: Step::Asked });
            self.sleeping.tried = Some(now.instant);
        }
    }

    pub fn exited(&mut self, freed: Result<u64, Failure>, effects: &mut Vec<Effect>) {
        self.is_outdated = true;
        match freed {
            Ok(bytes) => {
                self.sleeping.exit.iter_mut().for_each(|exit| exit.step = Step::Ended(bytes))
            }
            Err(failure) => {
                let may_have_been_told = failure.kind != FailureKind::Refused;
                if may_have_been_told && let Some(sleep) = &mut self.sleep {
                    sleep.ticks_to_exit = LATE_EXIT_TICKS;
                }
                self.sleep.take_if(|sleep| !sleep.has_exited && sleep.ticks_to_exit == 0);
                let caller = self.sleeping.exit.take().and_then(|exit| exit.caller);
                effects.extend(caller.map(|caller| Effect::reply(caller, Err(failure))));
            }
        }
    }

    pub fn begin_waking(&mut self, now: Now) {
        if let Some(sleep) =
            self.sleep.as_mut().filter(|it| it.has_exited && it.waking_since.is_none())
        {
            holdfast_protocol::crash::point("wake-asked");
            (sleep.waking_since, sleep.failure) = (Some(now.wall), None);
            sleep.stop.iter_mut().for_each(|stop| stop.expected = None);
            (self.sleeping.is_launch_due, self.is_outdated) = (true, true);
        }
    }

    pub fn has_overslept(&self, now: Now) -> bool {
        let since = self.sleep.as_ref().and_then(|sleep| sleep.waking_since);
        since.is_some_and(|since| now.wall.duration_since(since).abs() > WAKE_PATIENCE)
    }

    pub fn fail_to_wake(&mut self, why: String) {
        if let Some(sleep) = self.sleep.as_mut().filter(|sleep| sleep.has_exited) {
            (sleep.waking_since, sleep.failure, self.is_outdated) = (None, Some(why), true);
            self.sleeping.is_launch_due = false;
        }
    }

    /// Takes the next step. Neither the exit nor the launch begins before the row is on disk, so
    /// that a crash loses no row and starts no second copy.
    pub fn advance_sleep(&mut self, storage: &Storage, effects: &mut Vec<Effect>) {
        if self.sleeping.exit.is_none() && !self.sleeping.is_launch_due {
            return;
        }
        let is_stored = storage.is_durable(&session_key(&self.id))
            && self.conversation().is_none_or(|id| storage.is_durable(&Kept::key(id)));
        let (is_asleep, kind) = (self.is_asleep(), self.agent().map(|agent| agent.kind.clone()));
        if let Some(Exit { caller, step }) = &mut self.sleeping.exit {
            match *step {
                Step::Asked => {
                    *step = Step::Checking;
                    effects.push(Effect::CheckSleep(self.id.clone(), kind.unwrap_or_default()));
                }
                Step::Storing if is_stored && !self.observation.is_settling => {
                    *step = Step::Ending;
                    effects.push(Effect::Exit(self.id.clone()));
                }
                Step::Storing if storage.is_failing() => {
                    let why = "the store is failing, so its row could be lost";
                    return self.exited(Err(cannot_sleep(why)), effects);
                }
                Step::Ended(freed_bytes) if is_asleep => {
                    let slept = Slept { asleep: true, freed_bytes };
                    effects.extend(caller.take().map(|caller| Effect::reply(caller, Ok(slept))));
                    self.sleeping.exit = None;
                }
                Step::Checking | Step::Storing | Step::Ending | Step::Ended(_) => {}
            }
        }
        if self.sleeping.is_launch_due && (is_stored || storage.is_failing()) {
            self.sleeping.is_launch_due = false;
            let pane = &self.observation.pane;
            let placement = match &pane.socket {
                Some(socket) => Placement::Tmux {
                    socket: Some(socket.clone()),
                    pane: Some(pane.id.clone()),
                    environment: Vec::new(),
                },
                None => Placement::Held { caller: None },
            };
            effects.extend(is_asleep.then(|| Effect::Wake(self.id.clone(), placement)));
        }
    }
}
