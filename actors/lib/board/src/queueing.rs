//! Runs the [queue](crate::queue) over the board's rows, and keeps it in the store.
//!
//! Every prompt comes through here, whoever wrote it and however soon it is to be typed.

mod adding;
mod first;
mod limits;
mod owners;
mod passing;
mod progress;
mod readiness;
mod reporting;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, text};
use holdfast_wire::made_names::MadeNames;
use holdfast_wire::store::Table;
use jiff::SignedDuration;

use crate::interface::{Effect, Now, ReplyTo};
use crate::queue::{Mode, Origin, Prompt, Queue, Report, Route};
use crate::record::Record;
use crate::row::{Row, Rows};
use crate::storage::Storage;

/// How long a finished prompt is listed, and its id known.
const FINISHED_KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
/// How long the end of a prompt is kept for a caller that may ask again after a restart.
const AWAITED_KEPT_FOR: SignedDuration = SignedDuration::from_secs(60);
/// The most finished prompts kept. The oldest go first.
const MAX_FINISHED: usize = 5000;
/// What is listed of a prompt, and kept of a finished one.
const LISTED_CHARS: usize = 4000;
/// The pause after an attempt that found an obstacle, and after one with no receipt, whose turn
/// the screen may be slow to show.
const PAUSE: Duration = Duration::from_millis(900);
/// How long after an attempt its turn may take to show on the row.
const ATTEMPT_REMEMBERED_FOR: Duration = Duration::from_secs(3);

impl Record for Prompt {
    const TABLE: Table = Table::Queue;
    /// Version 2 has modes and origins, and version 3 routes and pictures.
    const VERSION: u32 = 3;
}

pub fn key(number: u64) -> String {
    format!("queue/{number:020}")
}

/// The caller that waits for a prompt.
#[derive(Default)]
struct Owner {
    /// There is none after a restart, until the caller asks again.
    reply: Option<ReplyTo<Delivery>>,
    ticket: u64,
    mid_turn: bool,
    raw: bool,
    deadline: Option<Instant>,
}

impl Owner {
    fn is_there(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| !reply.is_closed())
    }
}

/// How a session's last attempt ended.
struct LastAttempt {
    at: Instant,
    must_pause: bool,
    /// Why nothing was typed, and whether the attempt before it was refused in the same way.
    refusal: Option<(Failure, bool)>,
}

#[derive(Default)]
pub struct Queueing {
    queue: Queue,
    /// Whether the stored prompts have been read. Until then only a caller that waits can add one.
    pub is_loaded: bool,
    last_number: u64,
    /// The text of `[limits] continue`, and when it was last queued.
    pub continuation: Option<String>,
    last_continued: Option<jiff::Timestamp>,
    owners: BTreeMap<u64, Owner>,
    /// The answers to owners, which go out after the rows that they concern.
    pub replies: Vec<Effect>,
    last_attempts: HashMap<SessionId, LastAttempt>,
    /// The sessions whose first prompt has been waiting for its agent.
    first_prompts: HashMap<SessionId, progress::Progress>,
}

impl Queueing {
    pub fn load(&mut self, storage: &mut Storage, now: Now) {
        storage.want(Table::Queue, "");
        if !self.is_loaded && storage.is_loaded(Table::Queue, "") {
            self.is_loaded = true;
            for mut prompt in storage.all::<Prompt>() {
                self.last_number = self.last_number.max(prompt.number);
                prompt.origin = prompt.origin.or(Some(origin_in_version_1(&prompt)));
                self.restore(prompt, now);
            }
        }
    }

    /// Numbers follow the clock, so that they stay in order while the store cannot be read.
    fn next_number(&mut self, now: Now) -> u64 {
        let micros = u64::try_from(now.wall.as_microsecond()).unwrap_or(0);
        self.last_number = micros.max(self.last_number + 1);
        self.last_number
    }

    /// Forgets what is old.
    pub fn tick(&mut self, now: Now) {
        let queue = &mut self.queue;
        self.last_attempts.retain(|session, last| {
            let is_retried =
                queue.first(session).is_some_and(|first| queue.is_under_way(first.number));
            is_retried || now.instant - last.at < ATTEMPT_REMEMBERED_FOR
        });
        self.first_prompts.retain(|session, _| queue.first(session).is_some());
        let is_old = |&(newer, prompt): &(usize, &Prompt)| {
            let kept_for =
                if prompt.mode == Mode::Durable { FINISHED_KEPT_FOR } else { AWAITED_KEPT_FOR };
            newer >= MAX_FINISHED
                || prompt.finished.is_some_and(|at| now.wall.duration_since(at) > kept_for)
        };
        let finished = queue.all().rev().filter(|one| one.finished.is_some());
        let old: Vec<_> = finished.enumerate().filter(is_old).map(|(_, one)| one.number).collect();
        old.into_iter().for_each(|number| queue.remove(number));
    }

    pub fn begin(&mut self, number: u64, position: u64, route: Route, effects: &mut Vec<Effect>) {
        if !self.queue.begin(number, position, route) {
            effects.push(Effect::Permit(number, false));
        }
    }

    pub fn finish(&mut self, number: u64, report: Report, now: Now) {
        let Some(session) = self.queue.finish(number, report.clone()) else { return };
        let must_pause = report != Report::Typed(Delivery::Delivered);
        let earlier = self.last_attempts.get(&session).and_then(|last| last.refusal.as_ref());
        let refusal = match &report {
            Report::NotTyped(why) => {
                Some((why.clone(), earlier.is_some_and(|(old, _)| old == why)))
            }
            _ => None,
        };
        let is_answered = self.tell_owner(number, report);
        if !(is_answered && refusal.is_some()) {
            self.last_attempts
                .insert(session, LastAttempt { at: now.instant, must_pause, refusal });
        }
    }

    /// The copies of the pictures that prompts still name.
    pub fn image_copies(&self) -> Vec<std::path::PathBuf> {
        self.queue.all().flat_map(|one| &one.images).map(|image| image.copy.clone()).collect()
    }

    /// The user has stopped the session's turn through Holdfast, which its agent may not record.
    pub fn interrupted(&mut self, session: &SessionId) {
        self.queue.hold(session, |_| Some(readiness::INTERRUPTED));
    }

    /// The prompts that wait were written for files that are about to change.
    pub fn undoing(&mut self, session: &SessionId) {
        self.queue.hold(session, |_| Some("an undo has changed the files since it was written"));
    }

    pub fn fail_to_wake(&mut self, session: &SessionId, why: &str) {
        self.queue.hold(session, |_| Some("its session did not wake"));
        self.give_up_waiting(session, &Failure::failed(format!("it did not wake: {why}")));
    }

    /// Binds the prompts that waited for a row to wake to its new agent.
    pub fn woken(&mut self, row: &Row) {
        let Some(target) = readiness::target(row) else { return };
        for prompt in self.waiting(&row.id) {
            self.queue.put(Prompt { target: target.clone(), ..prompt });
        }
    }

    fn waiting(&self, session: &SessionId) -> Vec<Prompt> {
        self.queue.open(session).filter(|one| one.state == PromptState::Queued).cloned().collect()
    }

    /// Deletes the prompts for which `goes` holds, and takes `names` out of the others.
    pub fn forget(&mut self, names: &MadeNames, goes: impl Fn(&Prompt) -> bool) {
        self.queue.forget(names, goes);
    }

    fn is_pausing(&self, session: &SessionId, now: Now) -> bool {
        self.last_attempts
            .get(session)
            .is_some_and(|last| last.must_pause && now.instant - last.at < PAUSE)
    }

    /// Starts what can be started, stores what has changed, and updates the rows.
    pub fn advance(
        &mut self,
        rows: &mut Rows,
        storage: &mut Storage,
        now: Now,
        effects: &mut Vec<Effect>,
    ) {
        self.drop_abandoned(now);
        for session in &self.queue.sessions().cloned().collect::<Vec<_>>() {
            if !rows.get(session).is_some_and(Row::is_waking)
                && self.awaits_first_agent(
                    session,
                    rows.get(session).filter(|row| !row.is_stopped()),
                    now,
                )
            {
                continue;
            }
            let mut readiness = readiness::of(rows.get_mut(session), now);
            let is_limited = self.wait_out_limit(rows.get(session), &mut readiness, now);
            self.end_with_agent(session, &readiness);
            readiness::cancel_lapsed(&mut self.queue, session, rows);
            if self.queue.open(session).any(|prompt| prompt.state == PromptState::Queued) {
                let asleep = rows.get_mut(session).filter(|row| !row.is_stopped());
                asleep.into_iter().for_each(|row| row.begin_waking(now));
            }
            readiness::hold_unprovable(&mut self.queue, rows.get(session), now);
            readiness::resolve_uncertain_prompts(&mut self.queue, rows.get(session));
            let (is_pausing, owners) = (self.is_pausing(session, now), &self.owners);
            let may_start = |prompt: &Prompt| {
                let can_be_stored = prompt.is_only_in_memory || !storage.is_failing();
                match prompt.mode {
                    Mode::Now => true,
                    Mode::WhenReady => {
                        can_be_stored
                            && !is_pausing
                            && owners.get(&prompt.number).is_some_and(Owner::is_there)
                    }
                    Mode::Durable => can_be_stored && !is_pausing && !is_limited,
                }
            };
            let mut attempt = self.queue.advance(session, &readiness, may_start);
            if let Some((attempt, row)) = attempt.as_mut().zip(rows.get(session)) {
                self.add_notice(attempt, row);
            }
            effects.extend(attempt.map(|attempt| self.deliver(attempt)));
        }
        self.answer_late_owners(rows, now);
        self.save(storage, now);
        for row in rows.values_mut() {
            let summary = self.summary(row, now);
            row.is_outdated |= std::mem::replace(&mut row.queue, summary) != row.queue;
        }
        let permits = self.queue.take_permits(|number| storage.is_durable(&key(number)));
        effects.extend(permits.into_iter().map(|number| Effect::Permit(number, true)));
    }

    /// Of a prompt whose caller waits for it, only its place and state are stored. The caller has the text.
    fn save(&mut self, storage: &mut Storage, now: Now) {
        for number in self.queue.take_changed() {
            let is_new = |one: &&Prompt| one.state.is_finished() && one.finished.is_none();
            if let Some(ended) = self.queue.get(number).filter(is_new) {
                let kept = if ended.mode == Mode::Durable { &ended.text } else { "" };
                let text = text::block(kept, LISTED_CHARS);
                self.queue.put(Prompt { finished: Some(now.wall), text, ..ended.clone() });
            }
            match self.queue.get(number) {
                Some(prompt) if prompt.is_only_in_memory => {}
                Some(prompt) if prompt.mode == Mode::Durable => storage.put(&key(number), prompt),
                Some(prompt) => {
                    storage.put(&key(number), &Prompt { text: String::new(), ..prompt.clone() })
                }
                None => storage.remove(&key(number)),
            }
        }
        self.queue.take_changed();
    }
}

/// Version 1 told the prompts that go on after a limit by their ids, which were `limit-` and a hash.
fn origin_in_version_1(prompt: &Prompt) -> Origin {
    match prompt.id.strip_prefix("limit-") {
        _ if prompt.duty.is_some() => Origin::Feedback,
        Some(hash) if hash.len() == 8 && prompt.known_turn.is_some() => Origin::Limit,
        _ => Origin::User,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_of_version_1_is_read_whole_and_is_durable() {
        let file = holdfast_golden::path("stored/2/prompt.json");
        let prompt = Prompt::decode(&std::fs::read(&file).unwrap()).unwrap();
        holdfast_golden::assert_value_kept(&file, &prompt);
        assert_eq!((prompt.mode, &prompt.route), (Mode::Durable, &Route::Keys));
        let origin = |id: &str| {
            let known_turn = Some(jiff::Timestamp::UNIX_EPOCH);
            origin_in_version_1(&Prompt { id: id.into(), known_turn, ..prompt.clone() })
        };
        let origins = ["tests", "limit-test", "limit-ng6tdeby"].map(origin);
        assert_eq!(origins, [Origin::User, Origin::User, Origin::Limit]);
    }
}
