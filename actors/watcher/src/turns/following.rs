//! Recording each turn of the agents in a checkout, with a checkpoint before and after it.

use holdfast_agents::prompt::own_words;
use holdfast_board::turns::{Activity, Prepared, Step, Tracker};
use holdfast_checkpoints::Doubt;
use holdfast_checkpoints::ledger::TurnRecord;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::turns::Turn;
use holdfast_protocol::{Failure, text};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::oneshot;

use super::keeper::Keeper;

/// How long a checkpoint waits for its turn to show, and for an agent that is starting.
const PREPARED_FOR: SignedDuration = SignedDuration::from_secs(10);
const PREPARED_AT_LAUNCH_FOR: SignedDuration = SignedDuration::from_secs(30);
/// How much is kept of a request, and how many of the files whose work a turn has discarded.
const REQUEST_CHARS: usize = 500;
const MAX_DISCARDED: usize = 50;

fn request(prompt: &str) -> String {
    text::block(&own_words(prompt), REQUEST_CHARS)
}

impl Keeper {
    /// Takes what the agent was seen doing at a time. Drops `done` as soon as any checkpoint has been taken.
    pub async fn observe(
        &mut self,
        id: &SessionId,
        (activity, now): (Activity, Timestamp),
        done: oneshot::Sender<()>,
    ) -> Result<(), Failure> {
        let is_first = !self.trackers.contains_key(id);
        let pane = self.shared.actors.pane_of(id);
        let launch = self.launches.remove(id).or_else(|| self.launches.remove(&pane));
        let is_running = self.running(id).is_some();
        let new = || Tracker::new(&activity, launch, is_running, now);
        let tracker = self.trackers.entry(id.clone()).or_insert_with(new);
        let has_new_link = activity.is_linked && (is_first || !tracker.activity.is_linked);
        let steps = tracker.observe(activity, now);
        let needs_first_checkpoint =
            is_first && !tracker.is_running() && tracker.prepared.is_none();
        if let Some(who) = self.who(id)
            && self.series(&who).is_some_and(|series| series.session != *id)
        {
            self.claim(&who);
        }
        self.carry_out(id, steps, Some(done)).await;
        if has_new_link {
            self.tell_agent(id).await;
        }
        self.tell_board().await;
        self.save().await?;
        // Reading every file once takes long in a large checkout, so it is not left to the first turn.
        if needs_first_checkpoint && self.shared.settings().enabled {
            let shared = self.shared.clone();
            let _permit = shared.unhurried.acquire().await;
            self.take(None).await?;
        }
        Ok(())
    }

    /// The session's agent has exited, or has gone to another checkout.
    pub async fn leave(&mut self, id: &SessionId) -> Result<(), Failure> {
        self.carry_out(id, vec![Step::End], None).await;
        self.tell_board().await;
        // A stopped row may be about to take the pane, and with it the pane's first prompt.
        let prepared = self.trackers.remove(id).and_then(|tracker| tracker.prepared);
        let has_heir = self.shared.actors.row_in(id) != *id;
        self.launches.extend(prepared.filter(|_| has_heir).map(|it| (id.clone(), it)));
        self.shared.claims_changed.notify_one();
        self.save().await
    }

    pub fn launched(&mut self, id: SessionId, prompt: String, checkpoint: u64) {
        let (now, prompt) = (Timestamp::now(), Some(prompt));
        let expires = now + PREPARED_AT_LAUNCH_FOR;
        let prepared =
            Prepared { checkpoint, is_exact: true, is_announced: false, prompt, expires };
        self.launches.retain(|_, launch| launch.expires > now);
        let id = self.shared.actors.row_in(&id);
        match self.trackers.get_mut(&id) {
            Some(tracker) if tracker.is_running() => {}
            Some(tracker) => tracker.prepare(prepared, now),
            None => drop(self.launches.insert(id, prepared)),
        }
    }

    pub async fn prepare_for_prompt(
        &mut self,
        id: &SessionId,
        prompt: String,
        done: oneshot::Sender<()>,
    ) -> Result<(), Failure> {
        self.prepare(id, Some(prompt), || !done.is_closed()).await
    }

    pub async fn withdraw(&mut self, id: &SessionId, prompt: &str) -> Result<(), Failure> {
        let step = self.trackers.get_mut(id).and_then(|tracker| tracker.withdraw(prompt));
        self.carry_out(id, Vec::from_iter(step), None).await;
        self.save().await
    }

    /// The agent waits for `done` until `expires`.
    pub async fn prepare_for_agent(
        &mut self,
        id: &SessionId,
        expires: Timestamp,
        done: oneshot::Sender<()>,
    ) -> Result<(), Failure> {
        let is_waiting = || Timestamp::now() < expires;
        // An announcement that was held up may be of a turn that has since been seen, or has ended.
        let tracker = self.trackers.get_mut(id).filter(|_| is_waiting());
        let Some(step) = tracker.map(|tracker| tracker.announce(Timestamp::now())) else {
            return Ok(());
        };
        self.carry_out(id, Vec::from_iter(step), None).await;
        self.prepare(id, None, is_waiting).await?;
        drop(done);
        self.tell_board().await;
        self.save().await
    }

    /// Takes the checkpoint for a turn that is about to begin. With no prompt, the agent has announced it.
    async fn prepare(
        &mut self,
        id: &SessionId,
        prompt: Option<String>,
        is_waiting: impl Fn() -> bool,
    ) -> Result<(), Failure> {
        if !self.shared.settings().enabled || self.trackers.get(id).is_none_or(Tracker::is_running)
        {
            return Ok(());
        }
        let (last, checkpoint) = (self.checkpoints.last(), self.take(None).await?);
        let (now, is_announced) = (Timestamp::now(), prompt.is_none());
        let (is_exact, expires) = (is_waiting() || last == Some(checkpoint), now + PREPARED_FOR);
        let prepared = Prepared { checkpoint, is_exact, is_announced, prompt, expires };
        self.trackers.get_mut(id).into_iter().for_each(|it| it.prepare(prepared.clone(), now));
        Ok(())
    }

    /// The place of the series in which this session has a turn running.
    fn running(&self, id: &SessionId) -> Option<usize> {
        self.ledger.series.iter().position(|it| it.session == *id && it.running().is_some())
    }

    async fn carry_out(
        &mut self,
        id: &SessionId,
        steps: Vec<Step>,
        mut done: Option<oneshot::Sender<()>>,
    ) {
        let mut steps = steps.into_iter().peekable();
        while let Some(step) = steps.next() {
            let place = self.running(id);
            let record = place.and_then(|place| self.ledger.series[place].turns.last_mut());
            match (step, record.zip(place)) {
                (Step::Begin { prepared, began, is_back_to_back }, None) => {
                    self.begin(id, prepared, began, is_back_to_back).await
                }
                (Step::Resume, None) => self.resume(id).await,
                (Step::Describe { began, request: said }, Some((record, _))) => {
                    record.began = began;
                    record.turn.request =
                        said.as_deref().map(request).or(record.turn.request.take());
                }
                (Step::DescribeLast(said), None) => {
                    let began = self.trackers.get(id).and_then(|it| it.activity.turn_began);
                    if let Some(place) = self.who(id).and_then(|who| self.find(&who)) {
                        let latest = self.checkpoints.last();
                        self.ledger.series[place].describe_last(began, request(&said), latest);
                    }
                }
                (Step::ClearRequest, Some((record, _))) => record.turn.request = None,
                (Step::Confirm, Some((record, _))) => record.turn.late = false,
                (Step::End, Some((_, place))) => {
                    let after = self.take(None).await;
                    done.take_if(|_| steps.peek().is_none());
                    if let Some(who) = self.who(id) {
                        self.claim(&who);
                        let record = self.ledger.series[place].turns.last_mut();
                        let unnamed = record.filter(|record| record.conversation.is_none());
                        unnamed
                            .into_iter()
                            .for_each(|it| it.conversation = who.conversation.clone());
                    }
                    self.end(place, after).await;
                }
                _ => {}
            }
        }
    }

    async fn begin(
        &mut self,
        id: &SessionId,
        prepared: Option<Prepared>,
        began: Option<Timestamp>,
        is_back_to_back: bool,
    ) {
        let Some(who) = self.who(id).filter(|_| self.shared.settings().enabled) else { return };
        let (now, last) = (Timestamp::now(), self.checkpoints.last());
        let prompt = prepared.as_ref().and_then(|prepared| prepared.prompt.as_deref());
        let mut turn = Turn { request: prompt.map(request), running: true, ..Turn::default() };
        turn.at = began.map_or(now, |began| began.min(now));
        let is_kept =
            |it: &&Prepared| self.checkpoints.at_or_before(it.checkpoint) == Some(it.checkpoint);
        let doubt = began.map(if is_back_to_back { Doubt::TurnFollowed } else { Doubt::TurnBegan });
        let before = match prepared.as_ref().filter(is_kept) {
            Some(prepared) => Ok((prepared.checkpoint, !prepared.is_exact)),
            // If nothing has changed since the last checkpoint, this one has missed nothing.
            None => self.take(doubt).await.map(|it| (it, Some(it) != last)),
        };
        let before = before.inspect_err(|failure| turn.error = Some(failure.message.clone())).ok();
        let other_refs = async { self.checkpoints.access().await?.other_refs().await };
        let other_refs = other_refs.await.unwrap_or_default();
        turn.late = before.is_some_and(|(_, is_late)| is_late);
        let (place, before) = (self.claim(&who), before.map(|(number, _)| number));
        let series = &mut self.ledger.series[place];
        series.notice.take_if(|notice| prompt.is_some_and(|prompt| prompt.contains(&*notice)));
        series.last_number += 1;
        turn.number = series.last_number;
        let conversation = who.conversation;
        series.turns.push(TurnRecord {
            turn,
            conversation,
            began,
            before,
            other_refs,
            ..TurnRecord::default()
        });
        series.limit_turns();
        self.mark_overlaps(place);
    }

    async fn resume(&mut self, id: &SessionId) {
        let place = self.who(id).and_then(|who| self.find(&who));
        let last = place.and_then(|place| self.ledger.series[place].turns.last_mut());
        match last.filter(|record| !record.turn.undone && record.began.is_some()).zip(place) {
            Some((record, place)) => {
                (record.turn.running, record.after) = (true, None);
                self.mark_overlaps(place);
            }
            None => self.begin(id, None, None, false).await,
        }
    }

    /// Marks the running turn of the series at this place, and every other that it overlaps.
    fn mark_overlaps(&mut self, place: usize) {
        let before = self.ledger.series[place].running().and_then(|record| record.before);
        let mut is_shared = false;
        for (_, series) in self.ledger.series.iter_mut().enumerate().filter(|it| it.0 != place) {
            let overlaps =
                |it: &&mut TurnRecord| it.turn.running || before.is_some() && it.after > before;
            if let Some(record) = series.turns.last_mut().filter(overlaps) {
                (record.turn.shared, is_shared) = (true, true);
            }
        }
        let own = self.ledger.series[place].turns.last_mut();
        own.into_iter().for_each(|record| record.turn.shared |= is_shared);
    }

    /// Ends the running turn of the series at this place, and works out what it did.
    pub async fn end(&mut self, place: usize, after: Result<u64, Failure>) {
        let Some(mut record) = self.ledger.series[place].running().cloned() else { return };
        (record.turn.running, record.after) = (false, after.as_ref().ok().copied());
        let earlier = std::mem::take(&mut record.other_refs);
        if !earlier.is_empty() {
            let deleted = async { self.checkpoints.access().await?.deleted_refs(earlier).await };
            record.other_refs = deleted.await.unwrap_or_default();
        }
        let measured = match (record.before, after) {
            (Some(before), Ok(after)) => self.measure(&mut record, [before, after]).await,
            (_, after) => after.map(drop),
        };
        if let Err(failure) = measured {
            record.turn.error.get_or_insert(failure.message);
        }
        let series = &mut self.ledger.series[place];
        series.turns.pop();
        // An agent can look busy as it starts or runs one of its own commands.
        if record.before == record.after && record.turn.request.is_none() && record.began.is_none()
        {
            series.last_number -= 1;
            series.unproved = Some(record.into());
        } else {
            series.turns.push(record);
            (series.notice, series.unproved) = (None, None);
        }
    }

    async fn measure(&mut self, record: &mut TurnRecord, span: [u64; 2]) -> Result<(), Failure> {
        record.began_in = self.checkpoints.operation_at(span[0]).await?;
        if span[0] == span[1] {
            return Ok(());
        }
        let (turn, access) = (&mut record.turn, self.checkpoints.access().await?);
        let diff = self.checkpoints.diff(&access, span, false).await?;
        (turn.files, turn.insertions, turn.deletions) =
            (diff.git.files, diff.git.insertions, diff.git.deletions);
        turn.discarded = self.checkpoints.discarded(&access, span, &diff).await?;
        turn.discarded.truncate(MAX_DISCARDED);
        Ok(())
    }
}
