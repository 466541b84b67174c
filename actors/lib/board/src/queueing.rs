//! Runs the [queue](crate::queue) over the board's rows, and keeps it in the store.

mod first;
mod limits;
mod progress;
mod requests;
mod sight;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::{SessionId, Status, Warning};
use holdfast_protocol::text;
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::publisher::Outcome;
use holdfast_wire::store::Table;
use jiff::SignedDuration;

use crate::interface::{Caller, Effect, Now};
use crate::queue::{Phase, Prompt, Queue, Report, Sight};
use crate::record::Record;
use crate::row::{Row, Rows};
use crate::storage::Storage;

/// How long a finished prompt is listed, and its id known.
const FINISHED_KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
/// The most finished prompts kept. The oldest go first.
const MAX_FINISHED: usize = 5000;
/// What is listed of a prompt, and kept of a finished one.
const LISTED_CHARS: usize = 4000;
/// The pause after an attempt that found an obstacle, and after one with no receipt, whose turn
/// the screen may be slow to show.
const PAUSE: Duration = Duration::from_millis(900);
/// How long a caller's place lasts without being renewed.
const PLACE_LIFETIME: Duration = Duration::from_secs(3);

impl Record for Prompt {
    const TABLE: Table = Table::Queue;
}

fn key(number: u64) -> String {
    format!("queue/{number:020}")
}

/// The place of a caller that will type by itself.
struct Place {
    session: SessionId,
    renewed: Instant,
    /// The requests that wait to hear whether it is next.
    callers: Vec<Caller>,
}

#[derive(Default)]
pub struct Queueing {
    /// `None` until the store has been read.
    queue: Option<Queue>,
    last_number: u64,
    /// The text of `[limits] continue`, and when it was last queued.
    pub continuation: Option<String>,
    last_continued: Option<jiff::Timestamp>,
    places: BTreeMap<u64, Place>,
    /// When each session was last typed into or found blocked, and whether it must now pause.
    last_attempts: HashMap<SessionId, (Instant, bool)>,
    /// The sessions whose first prompt has been waiting for its agent.
    first_prompts: HashMap<SessionId, progress::Progress>,
}

impl Queueing {
    pub fn is_loaded(&self) -> bool {
        self.queue.is_some()
    }

    pub fn load(&mut self, storage: &mut Storage) {
        storage.want(Table::Queue, "");
        if self.queue.is_none() && storage.is_loaded(Table::Queue, "") {
            let queue = Queue::of(storage.all::<Prompt>());
            self.last_number = queue.all().next_back().map_or(0, |last| last.number);
            self.queue = Some(queue);
        }
    }

    /// Numbers follow the clock, so that a place which a caller keeps over a restart stays in order.
    fn next_number(&mut self, now: Now) -> u64 {
        let micros = u64::try_from(now.wall.as_microsecond()).unwrap_or(0);
        self.last_number = micros.max(self.last_number + 1);
        self.last_number
    }

    /// Answers the callers that have waited for a second, and forgets what is old.
    pub fn tick(&mut self, now: Now, effects: &mut Vec<Effect>) {
        for (&place, Place { callers, .. }) in &mut self.places {
            let outcome = Outcome::Place { place, is_next: false };
            effects.extend(callers.drain(..).map(|one| Effect::Reply(one, Ok(outcome.clone()))));
        }
        self.places.retain(|_, place| now.instant - place.renewed < PLACE_LIFETIME);
        self.last_attempts.retain(|_, (at, _)| now.instant - *at < PLACE_LIFETIME);
        let Some(queue) = &mut self.queue else { return };
        self.first_prompts.retain(|session, _| queue.first(session).is_some());
        let finished = queue.all().rev().filter_map(|one| Some((one.number, one.finished?)));
        let is_old = |&(newer, (_, at)): &(usize, (u64, jiff::Timestamp))| {
            newer >= MAX_FINISHED || now.wall.duration_since(at) > FINISHED_KEPT_FOR
        };
        let old: Vec<_> = finished.enumerate().filter(is_old).map(|(_, (one, _))| one).collect();
        old.into_iter().for_each(|number| queue.remove(number));
    }

    pub fn begin(&mut self, number: u64, position: u64, effects: &mut Vec<Effect>) {
        if !self.queue.as_mut().is_some_and(|queue| queue.begin(number, position)) {
            effects.push(Effect::Permit(number, false));
        }
    }

    pub fn finish(&mut self, number: u64, report: Report, now: Now) {
        let must_pause = report != Report::Typed(holdfast_protocol::steering::Delivery::Delivered);
        if let Some(session) = self.queue.as_mut().and_then(|queue| queue.finish(number, report)) {
            self.last_attempts.insert(session, (now.instant, must_pause));
        }
    }

    pub fn hold(&mut self, session: &SessionId, why: &'static str) {
        self.queue.iter_mut().for_each(|queue| queue.hold(session, |_| Some(why)));
    }

    /// The user has stopped the session's turn through Holdfast, which its agent may not record.
    pub fn interrupted(&mut self, session: &SessionId) {
        self.hold(session, sight::INTERRUPTED);
    }

    /// Binds the prompts that waited for a row to wake to its new agent.
    pub fn woken(&mut self, row: &Row) {
        let Some((queue, target)) = self.queue.as_mut().zip(sight::target(row)) else { return };
        let waiting: Vec<_> =
            queue.open(&row.id).filter(|one| one.state == PromptState::Queued).cloned().collect();
        for prompt in waiting {
            queue.put(Prompt { target: target.clone(), ..prompt });
        }
    }

    /// Deletes the prompts for which `goes` holds, and takes `names` out of the others.
    pub fn forget(&mut self, names: &MadeNames, goes: impl Fn(&Prompt) -> bool) {
        self.queue.iter_mut().for_each(|queue| queue.forget(names, &goes));
    }

    fn is_pausing(&self, session: &SessionId, now: Now) -> bool {
        self.last_attempts.get(session).is_some_and(|&(at, must)| must && now.instant - at < PAUSE)
    }

    /// Starts what can be started, stores what has changed, and updates the rows' counts.
    pub fn advance(
        &mut self,
        rows: &mut Rows,
        storage: &mut Storage,
        now: Now,
        effects: &mut Vec<Effect>,
    ) {
        let sessions: Vec<_> = self.queue.iter().flat_map(Queue::sessions).cloned().collect();
        for session in &sessions {
            if self.awaits_first_agent(session, rows.get(session), now) {
                continue;
            }
            let mut sight = sight::of(rows.get_mut(session), now);
            let is_limited = self.mind_limit(session, rows.get(session), &mut sight, now);
            let place = self.places.iter().find(|(_, place)| place.session == *session);
            let limit = place.map_or(u64::MAX, |(number, _)| *number);
            let limit = if is_limited || self.is_pausing(session, now) || storage.is_failing() {
                0
            } else {
                limit
            };
            let Some(queue) = &mut self.queue else { break };
            sight::cancel_lapsed(queue, session, rows);
            if queue.open(session).any(|prompt| prompt.state == PromptState::Queued) {
                rows.get_mut(session).into_iter().for_each(|row| row.begin_waking(now));
            }
            sight::settle_doubts(queue, rows.get(session));
            effects.extend(queue.advance(session, &sight, limit).map(Effect::Deliver));
        }
        self.call_places(rows, now, effects);
        self.save(rows, storage, now);
        for row in rows.values_mut() {
            let is_pending = self.is_prompt_pending(row, now);
            row.is_outdated |= std::mem::replace(&mut row.prompt_pending, is_pending) != is_pending;
        }
        let permits = self
            .queue
            .as_mut()
            .map(|queue| queue.take_permits(|number| storage.is_durable(&key(number))));
        effects.extend(permits.into_iter().flatten().map(|number| Effect::Permit(number, true)));
    }

    /// Whether a prompt will go by itself, or has just gone and its turn has yet to show.
    fn is_prompt_pending(&self, row: &mut Row, now: Now) -> bool {
        if let Some(first) = self.queue.as_ref().and_then(|queue| queue.first(&row.id)) {
            return !first.state.needs_user();
        }
        self.last_attempts.contains_key(&row.id)
            && row.agent().is_some_and(|agent| agent.status == Status::Idle)
            && (self.is_pausing(&row.id, now)
                || matches!(sight::of(Some(row), now), Sight::Agent { phase: Phase::Busy(_), .. }))
    }

    fn call_places(&mut self, rows: &mut Rows, now: Now, effects: &mut Vec<Effect>) {
        let mut firsts = HashMap::new();
        for (&number, place) in &self.places {
            firsts.entry(place.session.clone()).or_insert(number);
        }
        for (session, place) in firsts {
            let first = self.queue.as_ref().and_then(|queue| queue.first(&session));
            let is_behind = |one: &Prompt| one.number < place || one.state == PromptState::Typing;
            // The turn of the last prompt may not have reached the row that the caller sees.
            let is_starting = self.last_attempts.contains_key(&session)
                && matches!(
                    sight::of(rows.get_mut(&session), now),
                    Sight::Agent { phase: Phase::Busy(_), .. }
                );
            if first.is_some_and(is_behind) || is_starting || self.is_pausing(&session, now) {
                continue;
            }
            let callers = self.places.get_mut(&place).map(|one| std::mem::take(&mut one.callers));
            let outcome = Outcome::Place { place, is_next: true };
            let reply = |caller| Effect::Reply(caller, Ok(outcome.clone()));
            effects.extend(callers.into_iter().flatten().map(reply));
        }
    }

    fn save(&mut self, rows: &mut Rows, storage: &mut Storage, now: Now) {
        let Some(queue) = &mut self.queue else { return };
        let changed = queue.take_changed();
        for &number in &changed {
            let is_new = |one: &&Prompt| one.state.is_finished() && one.finished.is_none();
            if let Some(ended) = queue.get(number).filter(is_new) {
                let text = text::block(&ended.text, LISTED_CHARS);
                queue.put(Prompt { finished: Some(now.wall), text, ..ended.clone() });
            }
            match queue.get(number) {
                Some(prompt) => storage.put(&key(number), prompt),
                None => storage.remove(&key(number)),
            }
        }
        queue.take_changed();
        for row in rows.values_mut().filter(|row| row.is_outdated || !changed.is_empty()) {
            let open: Vec<_> = queue.open(&row.id).collect();
            let queued = (open.len() as u32, warnings(&open, &format!("ls {}", row.id)));
            row.is_outdated |= std::mem::replace(&mut row.queued, queued) != row.queued;
        }
    }

    /// What the board says of the prompts whose session has no row to say it.
    pub fn warnings(&self, rows: &Rows) -> Vec<Warning> {
        let Some(queue) = &self.queue else { return Vec::new() };
        let has_row = |id: &&SessionId| rows.get(id).is_some_and(|row| row.agent().is_some());
        let ended = queue.sessions().filter(|id| !has_row(id));
        warnings(&ended.flat_map(|id| queue.open(id)).collect::<Vec<_>>(), "ls")
    }
}

fn warnings(open: &[&Prompt], command: &str) -> Vec<Warning> {
    let warn = |state: PromptState| {
        let found: Vec<_> = open.iter().filter(|one| one.state == state).collect();
        let Prompt { session_name, reason, .. } = found.first()?;
        let (count, reason) = (found.len(), reason.as_deref().unwrap_or_default());
        let subject = match count {
            1 => format!("a prompt for {session_name} is {state}"),
            _ => format!("{count} prompts are {state}, the first for {session_name}"),
        };
        let message = format!("{subject}: {reason}; see `holdfast queue {command}`");
        Some(Warning::new(&format!("queue_{state}"), message))
    };
    [PromptState::Uncertain, PromptState::Held].into_iter().filter_map(warn).collect()
}
