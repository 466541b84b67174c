//! One scope through time: its baseline, its cursor, its bootstrap, and what each answer changes.

use std::time::Instant;

use holdfast_protocol::prs::Pr;
use holdfast_protocol::session::{Summary, Warning};
use holdfast_transcript::{Place, Timeline};
use holdfast_wire::classifier::{Cause, Prompt, Unanswered};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::Unusable;
use crate::cadence::Cadence;
use crate::evidence::transcript::Gathered;
use crate::evidence::{CHUNK_CHARS, Plan, Position};
use crate::ledger::{Full, Ledger, Record, SentEvidence, Update};
use crate::prompt::Question;
use crate::scope::Situation;
use crate::{answer, evidence, hosts, summary};

/// How often a single item may be too much for the model before it is passed over. Otherwise it
/// would hold back all later evidence, and spend the budget for ever.
const MAX_TRIES_OF_ONE_ITEM: u32 = 3;
/// How many answers in a row may lack a valid summary before it waits for the session to change.
const MAX_TRIES_OF_SUMMARY: u32 = 3;
/// The most dismissals kept, which bounds a stored scope; the oldest go first.
const MAX_DISMISSED: usize = 1000;
/// A transcript that is this far behind takes several calls to catch up on.
const LONG_BACKLOG_BYTES: u64 = 1 << 20;

/// What is stored of a scope, in one value and so in one transaction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stored {
    pub(super) ledger: Ledger,
    bootstrapped: bool,
    pub(super) summary: Option<Summary>,
    summarised: u64,
    pub(super) dismissed: Vec<String>,
    pub(super) title: Option<String>,
    /// How far the timeline reached, and its newest time. If it is ever found shorter, rows from
    /// before that time are old wherever they turn up.
    reach: (u64, Option<Timestamp>),
}

impl Stored {
    /// Its records: active, then done, then removed.
    pub fn prs(&self) -> Vec<Pr> {
        self.ledger.published()
    }

    /// The names of the pull requests that were active at a time.
    pub fn active_at(&self, time: Timestamp) -> Vec<String> {
        let active = self.ledger.records().iter().filter(|record| record.was_active_at(time));
        active.map(|record| record.said.key.to_string()).collect()
    }

    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }
}

/// What a call was shown and asked.
pub struct PendingCall {
    shown: SentEvidence,
    gathered: Gathered,
    situation: Situation,
    asked_summary: bool,
}

pub struct Tracker {
    pub stored: Stored,
    /// The records that are published, which wait for the store.
    pub published: Ledger,
    pub published_summary: Option<Summary>,
    /// Whether the scope has been read from the store. Until then, nothing is classified, changed or published.
    pub is_restored: bool,
    /// Whether it must start afresh from its next timeline.
    pub awaits_baseline: bool,
    /// The records as a bootstrap has them so far.
    draft: Option<Ledger>,
    pub epoch: u32,
    cursor: Place,
    floor: Option<Timestamp>,
    reach: (u64, Option<Timestamp>),
    has_backlog: bool,
    /// Whether the call under way passes over the backlog, and so leaves the cursor alone.
    is_summary_only: bool,
    chunk_chars: usize,
    tries_of_one_item: u32,
    tries_of_summary: u32,
    pub cadence: Cadence,
    pub failure: Option<Warning>,
    pub refusal: Option<Warning>,
}

impl Tracker {
    /// A tracker for a scope that is seen for the first time. What its timeline already holds counts as history.
    pub fn new(situation: &Situation, now: Instant) -> Tracker {
        let timeline = &situation.timeline;
        Tracker {
            stored: Stored::default(),
            published: Ledger::default(),
            published_summary: None,
            is_restored: false,
            awaits_baseline: false,
            draft: None,
            epoch: 0,
            cursor: timeline.end.clone(),
            floor: None,
            reach: (timeline.end.offset, timeline.newest),
            has_backlog: false,
            is_summary_only: false,
            chunk_chars: CHUNK_CHARS,
            tries_of_one_item: 0,
            tries_of_summary: 0,
            cadence: Cadence::new(situation, now),
            failure: None,
            refusal: None,
        }
    }

    pub fn restore(&mut self, mut stored: Stored, host: &str) {
        stored.ledger.assume_host(host);
        let records = stored.ledger.records();
        self.epoch =
            records.iter().map(|record| record.boundary.epoch.saturating_add(1)).max().unwrap_or(0);
        if !stored.bootstrapped && records.is_empty() {
            (self.draft, self.cursor) = (Some(Ledger::default()), Place::default());
        }
        if self.cursor.offset < stored.reach.0 && self.draft.is_none() {
            self.floor = stored.reach.1;
        }
        (self.published, self.stored, self.is_restored) = (stored.ledger.clone(), stored, true);
    }

    /// Notices a timeline that has been cut.
    pub fn follow(&mut self, timeline: &Timeline) {
        if timeline.end.offset < self.reach.0 {
            self.take_baseline(timeline);
        }
        self.reach = (timeline.end.offset, timeline.newest.or(self.reach.1));
    }

    fn take_baseline(&mut self, timeline: &Timeline) {
        self.floor = self.floor.max(self.reach.1.filter(|_| timeline.end.offset < self.reach.0));
        (self.epoch, self.cursor, self.has_backlog) =
            (self.epoch.saturating_add(1), timeline.end.clone(), false);
    }

    fn position(&self, offset: u64) -> Position {
        Position { epoch: self.epoch, offset }
    }

    /// Whether a bootstrap or a backlog is under way.
    fn is_catching_up(&self) -> bool {
        self.has_backlog || self.draft.is_some()
    }

    pub fn is_due(&self, situation: &Situation, now: Instant) -> bool {
        let has_news =
            self.cadence.is_due(situation, self.cursor.offset, self.stored.summarised, now);
        (has_news || self.is_catching_up()) && !self.cadence.is_resting(situation, now)
    }

    /// A long backlog takes many calls, and the user should not wait for them all for a summary.
    fn summary_goes_first(&self, situation: &Situation) -> bool {
        let timeline = &situation.timeline;
        situation.wants_summary
            && timeline.end.offset.saturating_sub(self.cursor.offset) > LONG_BACKLOG_BYTES
            && self.is_catching_up()
            && self.stored.summarised != timeline.last_content
            && (self.stored.summarised == 0 || situation.turn_is_over())
    }

    pub fn plan(&mut self, situation: &Situation, now: Instant) -> Option<Plan> {
        self.is_due(situation, now).then(|| {
            self.cadence.called(situation, now);
            self.is_summary_only = self.summary_goes_first(situation);
            let from = if self.is_summary_only { &situation.timeline.end } else { &self.cursor };
            Plan {
                timeline: situation.timeline.clone(),
                from: from.clone(),
                floor: self.floor,
                budget_chars: self.chunk_chars,
            }
        })
    }

    /// The call for what was gathered in `situation`, unless that turns out to need none.
    pub fn ask(
        &mut self,
        situation: Situation,
        gathered: std::io::Result<Option<Gathered>>,
        now: Instant,
    ) -> Option<(Prompt, PendingCall)> {
        let gathered = match gathered {
            Ok(Some(gathered)) => gathered,
            Ok(None) => {
                self.take_baseline(&situation.timeline);
                return None;
            }
            Err(error) => {
                self.fail(format!("cannot read the transcript: {error}"), now);
                return None;
            }
        };
        let asked_summary =
            situation.wants_summary && gathered.is_all && situation.timeline.last_content > 0;
        let newest = gathered.fresh.last().map(|item| self.position(item.end));
        let shown = SentEvidence { newest, end: self.position(gathered.end.offset) };
        let pending = PendingCall { shown, gathered, situation, asked_summary };
        let PendingCall { gathered: Gathered { history, fresh, .. }, situation, .. } = &pending;
        if fresh.is_empty() && (!asked_summary || history.is_empty()) {
            self.advance(pending);
            return None;
        }
        let old = |record: &Record| {
            fresh.iter().take_while(|item| self.position(item.end) <= record.boundary).count()
        };
        let ledger = self.draft.as_ref().unwrap_or(&self.stored.ledger);
        let question = Question {
            situation,
            records: ledger.records().iter().map(|record| (&record.said, old(record))).collect(),
            history,
            fresh,
            previous: self.stored.summary.as_ref(),
            dismissed: &self.stored.dismissed,
            summary: asked_summary,
            title: pending.gathered.is_all && situation.wants_title && self.stored.title.is_none(),
        };
        Some((question.prompt(), pending))
    }

    /// Applies each half of an answer that is valid. The cursor moves only if the updates are.
    pub fn answered(
        &mut self,
        pending: PendingCall,
        answer: Result<&str, &Unanswered>,
        now: Instant,
        wall: Timestamp,
    ) {
        if pending.shown.end.epoch != self.epoch {
            return;
        }
        let answer: Value = match answer.map(serde_json::from_str) {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => {
                return self.fail(format!("the model's answer is not JSON: {error}"), now);
            }
            Err(Unanswered { cause: Cause::Oversized | Cause::Refused, message }) => {
                return self.shrink(pending, message, now);
            }
            Err(Unanswered { message, .. }) => return self.fail(message.clone(), now),
        };
        let new = summary::parse(&answer).filter(|_| pending.asked_summary);
        let lacks_summary = pending.asked_summary && new.is_none();
        if let Some(new) = new {
            let (jobs, is_over) = (&pending.situation.jobs, pending.situation.turn_is_over());
            self.stored.summary =
                Some(summary::enforce(new, &self.stored.dismissed, jobs, is_over));
        }
        if pending.situation.wants_title && self.stored.title.is_none() {
            self.stored.title = summary::title(&answer);
        }
        match answer::updates(&answer) {
            Ok(updates) => {
                let is_full = updates.len() == answer::MAX_UPDATES;
                if self.apply(updates, &pending, wall) && is_full {
                    // A changed record's boundary has moved past this evidence, so asking again cannot go on for ever.
                    self.has_backlog = true;
                } else if lacks_summary && self.tries_of_summary + 1 < MAX_TRIES_OF_SUMMARY {
                    self.tries_of_summary += 1;
                    self.cadence.failed(now);
                    self.move_cursor(pending.gathered);
                } else {
                    self.advance(pending);
                }
                self.failure = lacks_summary.then(|| {
                    Warning::new("model_failed", "the model's answer has no valid summary")
                });
            }
            Err(cause @ Unusable::TooMany) => self.shrink(pending, &cause.to_string(), now),
            Err(cause @ Unusable::Malformed) => self.fail(cause.to_string(), now),
        }
    }

    /// Says whether any record has changed.
    fn apply(
        &mut self,
        updates: Vec<Update>,
        PendingCall { shown, gathered, situation, .. }: &PendingCall,
        wall: Timestamp,
    ) -> bool {
        let [fresh, earlier] = [&gathered.fresh, &gathered.history].map(|items| {
            items.iter().map(|item| item.text.to_lowercase() + "\n").collect::<String>()
        });
        let ledger = self.draft.as_mut().unwrap_or(&mut self.stored.ledger);
        let before = ledger.clone();
        for update in updates {
            if let Some(update) =
                hosts::place(update, ledger.records(), situation, &fresh, &earlier)
                && let Err(full) = ledger.propose(update, *shown, wall)
            {
                self.refusal = Some(Warning::new("prs_full", full.to_string()));
            }
        }
        let (began, ended) = gathered.times;
        ledger.note_spans(&before, began.unwrap_or(wall), ended.unwrap_or(wall));
        *ledger != before
    }

    fn advance(&mut self, PendingCall { gathered, situation, asked_summary, .. }: PendingCall) {
        self.tries_of_summary = 0;
        self.cadence.succeeded(situation.jobs);
        if asked_summary {
            self.stored.summarised = situation.timeline.last_content;
        }
        self.move_cursor(gathered);
    }

    fn move_cursor(&mut self, gathered: Gathered) {
        self.tries_of_one_item = 0;
        if self.is_summary_only {
            return;
        }
        (self.cursor, self.has_backlog, self.failure) = (gathered.end, !gathered.is_all, None);
        self.chunk_chars =
            if gathered.is_all { CHUNK_CHARS } else { (self.chunk_chars * 2).min(CHUNK_CHARS) };
        if gathered.is_all {
            if let Some(draft) = self.draft.take() {
                self.stored.ledger = draft;
            }
            self.stored.bootstrapped = true;
        }
        if self.draft.is_none() {
            self.stored.reach = self.reach;
        }
    }

    fn shrink(&mut self, pending: PendingCall, cause: &str, now: Instant) {
        let fresh = &pending.gathered.fresh;
        if fresh.first().map(|item| item.end) != fresh.last().map(|item| item.end) {
            (self.chunk_chars, self.has_backlog) =
                (evidence::cost(fresh).min(self.chunk_chars) / 2, true);
            self.failure = Some(Warning::new("model_failed", cause));
            return;
        }
        self.tries_of_one_item += 1;
        if self.tries_of_one_item < MAX_TRIES_OF_ONE_ITEM {
            return self.fail(cause.to_owned(), now);
        }
        self.refusal =
            Some(Warning::new("evidence_skipped", format!("one message was passed over: {cause}")));
        self.advance(pending);
    }

    fn fail(&mut self, cause: String, now: Instant) {
        self.failure = Some(Warning::new("model_failed", cause));
        self.cadence.failed(now);
    }

    /// The user's own correction, which needs no evidence and makes all of it so far old.
    pub fn set(&mut self, update: Update, wall: Timestamp) -> Result<(), Full> {
        let boundary = self.position(self.reach.0);
        // The draft has every record that the ledger has, so it is the first to be full.
        for ledger in self.draft.iter_mut().chain([&mut self.stored.ledger]) {
            let before = ledger.clone();
            ledger.set(update.clone(), boundary, wall)?;
            ledger.note_spans(&before, wall, wall);
        }
        self.stored.reach = self.reach;
        Ok(())
    }

    pub fn dismiss(&mut self, item: String) {
        let Stored { dismissed, summary, .. } = &mut self.stored;
        dismissed.push(item);
        dismissed.drain(..dismissed.len().saturating_sub(MAX_DISMISSED));
        *summary = summary.take().map(|summary| summary::enforce(summary, dismissed, &[], false));
    }
}
