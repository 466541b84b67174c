//! The queue's rules: each prompt is typed once and in order, or the user is told why not.
//!
//! An attempt has three steps. [`Queue::advance`] has the typist look at the session. If typing is
//! safe, the typist calls [`Queue::begin`], and waits until [`Queue::take_permits`] says that
//! `typing` is on disk. It then types, and ends the attempt with [`Queue::finish`]. A prompt that
//! is `typing` with no attempt under way was cut off, and the next attempt only looks for it.

mod prompt;

use std::collections::{BTreeMap, BTreeSet};

use holdfast_protocol::queue::PromptState;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, Obstacle};
use holdfast_wire::made_names::MadeNames;
use jiff::Timestamp;

pub use self::prompt::{Mode, Origin, Prompt, Route, StoredImage, Target};

/// A session, as far as its queue cares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueReadiness {
    /// Nothing can be concluded for the moment, for this reason.
    Unclear(&'static str),
    /// The session or its agent is gone, for this reason.
    Gone(&'static str),
    Agent {
        target: Target,
        phase: Phase,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Busy(Obstacle),
    Ready,
    /// The turn that began at this time was interrupted, or failed.
    Stopped(Timestamp, &'static str),
}

/// What the typist is to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attempt {
    pub number: u64,
    pub session: SessionId,
    /// The agent that it must go to. With none, it goes to whatever runs there.
    pub target: Option<Target>,
    /// It has been cleaned already.
    pub text: String,
    pub images: Vec<StoredImage>,
    pub mode: Mode,
    /// Whether it may be typed in the middle of a turn.
    pub mid_turn: bool,
    /// Whether it may be typed where no agent runs.
    pub raw: bool,
    /// Whether the user has retried it, so that the input box may hold it from the first try.
    pub was_retried: bool,
    /// Whether an earlier try may have left it there, folded into a placeholder.
    pub was_pasted: bool,
    /// For a prompt that was cut off while it was typed: where in the transcript to look for it.
    pub look_from: Option<u64>,
    /// The route by which it was cut off.
    pub route: Route,
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Report {
    /// This attempt pressed no key.
    NotTyped(Failure),
    Typed(Delivery),
    /// A search for a prompt that was cut off has not found it, for this reason.
    Uncertain(String),
    /// The link has made sure that a prompt which was cut off never arrives.
    Withdrawn,
    /// The typist failed, or lost sight of the pane.
    CutOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Looking,
    Storing,
    Typing,
    Recovering,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Queue {
    prompts: BTreeMap<u64, Prompt>,
    /// The numbers of each session's unfinished prompts.
    open: BTreeMap<SessionId, BTreeSet<u64>>,
    attempts: BTreeMap<SessionId, (u64, Stage)>,
    changed: BTreeSet<u64>,
}

impl Queue {
    pub fn of(stored: impl IntoIterator<Item = Prompt>) -> Queue {
        let mut queue = Queue::default();
        stored.into_iter().for_each(|prompt| queue.restore(prompt));
        queue
    }

    /// Adds a prompt that is in the store already.
    pub fn restore(&mut self, prompt: Prompt) {
        let number = prompt.number;
        self.put(prompt);
        self.changed.remove(&number);
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Prompt> {
        self.prompts.values()
    }

    pub fn get(&self, number: u64) -> Option<&Prompt> {
        self.prompts.get(&number)
    }

    /// The sessions that have unfinished prompts.
    pub fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.open.keys()
    }

    /// A session's unfinished prompts, in order.
    pub fn open(&self, session: &SessionId) -> impl Iterator<Item = &Prompt> + use<'_> {
        self.open.get(session).into_iter().flatten().map(|number| &self.prompts[number])
    }

    /// The prompt that the others of a session wait for. A held one keeps nobody waiting.
    pub fn first(&self, session: &SessionId) -> Option<&Prompt> {
        let under_way = self.attempts.get(session).and_then(|(number, _)| self.get(*number));
        let in_state = |states: &[_]| self.open(session).find(|one| states.contains(&one.state));
        let at_once = || self.open(session).find(|one| one.mode == Mode::Now);
        under_way
            .or_else(at_once)
            .or_else(|| in_state(&[PromptState::Typing]))
            .or_else(|| in_state(&[PromptState::Queued, PromptState::Uncertain]))
    }

    pub fn is_under_way(&self, number: u64) -> bool {
        self.attempts.values().any(|(attempted, _)| *attempted == number)
    }

    /// Adds a prompt, or replaces the one with its number.
    pub fn put(&mut self, prompt: Prompt) {
        self.remove(prompt.number);
        if !prompt.state.is_finished() {
            self.open.entry(prompt.session.clone()).or_default().insert(prompt.number);
        }
        self.changed.insert(prompt.number);
        self.prompts.insert(prompt.number, prompt);
    }

    pub fn remove(&mut self, number: u64) {
        let Some(old) = self.prompts.remove(&number) else { return };
        self.changed.insert(number);
        if let Some(open) = self.open.get_mut(&old.session) {
            open.remove(&number);
            if open.is_empty() {
                self.open.remove(&old.session);
            }
        }
    }

    /// Removes the prompts for which `goes` holds. Of the others, those whose session had one of
    /// `names` call it by its id from now on.
    pub fn forget(&mut self, names: &MadeNames, goes: impl Fn(&Prompt) -> bool) {
        let numbers: Vec<_> = self.all().filter(|one| goes(one)).map(|one| one.number).collect();
        numbers.into_iter().for_each(|number| self.remove(number));
        for prompt in self.prompts.values_mut().filter(|one| names.are_in(&one.session_name)) {
            prompt.session_name = prompt.session.to_string();
            self.changed.insert(prompt.number);
        }
    }

    /// The numbers of the prompts that have to be stored or deleted.
    pub fn take_changed(&mut self) -> BTreeSet<u64> {
        std::mem::take(&mut self.changed)
    }

    pub fn set(&mut self, number: u64, state: PromptState, reason: Option<&str>) {
        let is_change = |old: &&Prompt| (old.state, old.reason.as_deref()) != (state, reason);
        if let Some(old) = self.get(number).filter(is_change) {
            self.put(Prompt { state, reason: reason.map(str::to_owned), ..old.clone() });
        }
    }

    /// Holds those of a session's waiting durable prompts for which `why` gives a reason.
    pub fn hold(&mut self, session: &SessionId, why: impl Fn(&Prompt) -> Option<&'static str>) {
        let waiting = self
            .open(session)
            .filter(|one| (one.state, one.mode) == (PromptState::Queued, Mode::Durable));
        let held: Vec<_> = waiting.filter_map(|one| Some((one.number, why(one)?))).collect();
        for (number, reason) in held {
            self.set(number, PromptState::Held, Some(reason));
        }
    }

    /// Holds what can no longer go, and starts an attempt at the first prompt if it can go and `may_start`.
    pub fn advance(
        &mut self,
        session: &SessionId,
        readiness: &QueueReadiness,
        may_start: impl Fn(&Prompt) -> bool,
    ) -> Option<Attempt> {
        self.hold(session, |prompt| match readiness {
            QueueReadiness::Agent { phase: Phase::Stopped(turn, why), .. }
                if prompt.known_turn != Some(*turn) =>
            {
                prompt.mismatch(readiness).or(Some(why))
            }
            _ => prompt.mismatch(readiness),
        });
        let first = self.first(session).filter(|_| !self.attempts.contains_key(session))?;
        let number = first.number;
        let is_cut_off = first.state == PromptState::Typing;
        if is_cut_off && let Some(why) = first.mismatch(readiness) {
            let reason = format!("it was cut off while it was typed, and {why}");
            self.set(number, PromptState::Uncertain, Some(&reason));
            return None;
        }
        let is_durable = first.mode == Mode::Durable;
        let can_go = match readiness {
            _ if first.mode == Mode::Now => true,
            QueueReadiness::Agent { phase, .. } if !is_durable => {
                !matches!(phase, Phase::Busy(obstacle) if *obstacle != Obstacle::UsageLimit)
            }
            QueueReadiness::Agent { target, phase } => {
                let is_provable =
                    first.target.conversation.is_none() || target.conversation.is_some();
                let is_due = first.state == PromptState::Queued && !matches!(phase, Phase::Busy(_));
                is_provable && (is_cut_off || is_due)
            }
            QueueReadiness::Unclear(_) | QueueReadiness::Gone(_) => false,
        };
        (can_go && may_start(first)).then_some(())?;
        let attempt = Attempt {
            number,
            session: session.clone(),
            target: is_durable.then(|| first.target.clone()),
            text: first.text.clone(),
            images: first.images.clone(),
            route: first.route.clone(),
            was_retried: first.was_retried,
            was_pasted: first.was_pasted,
            mode: first.mode,
            look_from: is_cut_off.then_some(first.position),
            ..Attempt::default()
        };
        let stage = if is_cut_off { Stage::Recovering } else { Stage::Looking };
        self.attempts.insert(session.clone(), (number, stage));
        Some(attempt)
    }

    /// Marks an attempt's prompt as `typing`. False if it was held or cancelled meanwhile. An attempt
    /// begins again when a link has refused the prompt, and keys are tried instead.
    pub fn begin(&mut self, number: u64, position: u64, route: Route) -> bool {
        let Some(prompt) = self.get(number) else { return false };
        let stage = match prompt.state {
            PromptState::Queued => Stage::Looking,
            PromptState::Typing if prompt.route != Route::Keys => Stage::Typing,
            _ => return false,
        };
        if self.attempts.get(&prompt.session) != Some(&(number, stage)) {
            return false;
        }
        let prompt =
            Prompt { state: PromptState::Typing, reason: None, position, route, ..prompt.clone() };
        self.attempts.insert(prompt.session.clone(), (number, Stage::Storing));
        self.put(prompt);
        true
    }

    /// The prompts whose first key may now be pressed.
    pub fn take_permits(&mut self, is_stored: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut permits = Vec::new();
        for (number, stage) in self.attempts.values_mut() {
            if *stage == Stage::Storing && !self.changed.contains(number) && is_stored(*number) {
                *stage = Stage::Typing;
                permits.push(*number);
            }
        }
        permits
    }

    /// Ends an attempt, and gives its session.
    pub fn finish(&mut self, number: u64, report: Report) -> Option<SessionId> {
        let (session, (_, stage)) =
            self.attempts.extract_if(.., |_, one| one.0 == number).next()?;
        let prompt = self.get(number)?;
        let (is_waiting, is_durable) =
            (prompt.state == PromptState::Queued, prompt.mode == Mode::Durable);
        match (stage, report) {
            (Stage::Looking, Report::NotTyped(why)) if is_waiting => {
                self.set(number, PromptState::Queued, Some(&why.message));
            }
            (Stage::Looking, _) | (Stage::Recovering, Report::NotTyped(_)) => {}
            (_, Report::NotTyped(why)) => self.set(number, PromptState::Queued, Some(&why.message)),
            (Stage::Storing, _) | (_, Report::Withdrawn) => {
                self.set(number, PromptState::Queued, None)
            }
            // The next attempt looks for it. A caller that waits is told, and looks for itself.
            (_, Report::CutOff | Report::Typed(Delivery::Unconfirmed | Delivery::LeftInDraft))
                if is_durable => {}
            (_, Report::Typed(Delivery::Delivered)) => {
                self.set(number, PromptState::Delivered, None)
            }
            (_, Report::Typed(_) | Report::CutOff) => {
                self.set(number, PromptState::Unconfirmed, None)
            }
            (_, Report::Uncertain(why)) => self.set(number, PromptState::Uncertain, Some(&why)),
        }
        Some(session)
    }
}

impl Prompt {
    /// Why this session is no longer the one that the prompt was written for, if that is certain.
    fn mismatch(&self, readiness: &QueueReadiness) -> Option<&'static str> {
        let target = match readiness {
            QueueReadiness::Unclear(_) => return None,
            QueueReadiness::Gone(why) => return Some(why),
            QueueReadiness::Agent { target, .. } => target,
        };
        let conversations = self.target.conversation.as_ref().zip(target.conversation.as_ref());
        if target.process != self.target.process {
            Some("its agent has exited, and another runs there now")
        } else if conversations.is_some_and(|(ours, shown)| ours != shown) {
            Some("its session has moved to another conversation")
        } else {
            None
        }
    }
}
