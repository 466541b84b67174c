//! Tracks one session as its conversation changes: restores each scope, allows one model call at a
//! time, and says what to publish.

use std::time::Instant;

use holdfast_protocol::prs::{Context, Pr, PrStatus, Reference};
use holdfast_protocol::session::{Status, Summary, Warning};
use holdfast_protocol::{Failure, FailureKind, text};
use holdfast_wire::classifier::{Prompt, Unanswered};
use jiff::Timestamp;

use crate::corrections::{all_items, choose, gone, resolve};
use crate::evidence::{Gathering, Plan};
use crate::ledger::{Record, Update};
use crate::scope::{Scope, Situation};
use crate::summary;
use crate::tracker::{PendingCall, Stored, Tracker};

/// How many scopes a session keeps its place in. Returning to an older one takes a new baseline.
const MAX_SCOPES: usize = 8;

/// What the store has for a scope.
pub enum Lookup {
    /// It cannot be read yet, which is not the same as there being nothing.
    Unreadable,
    Nothing,
    Found(Box<Stored>),
}

/// Where scopes are stored.
pub trait ScopeStore {
    fn load(&self, scope: &Scope) -> Lookup;

    fn save(&mut self, scope: &Scope, stored: &Stored);

    /// Whether what was saved is on disk, or the store is known to be failing.
    fn is_settled(&self, scope: &Scope) -> bool;
}

/// What a model, and the user's corrections, add to a row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tracked {
    pub summary: Option<Summary>,
    pub title: Option<String>,
    /// Active, then done.
    pub prs: Vec<Pr>,
    pub removed: Vec<Pr>,
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
enum Call {
    #[default]
    None,
    Gathering {
        situation: Situation,
        epoch: u32,
    },
    Out(Box<PendingCall>),
    /// Still under way, for a scope that has since been left.
    Abandoned,
}

#[derive(Default)]
pub struct SessionTracker {
    /// The last is the current scope, unless the conversation is unverified.
    scopes: Vec<(Scope, Tracker)>,
    /// Absent while the conversation is unverified.
    situation: Option<Situation>,
    call: Call,
}

impl SessionTracker {
    /// Records the session's current scope and situation, or `None` while it is unverified.
    pub fn observe(
        &mut self,
        seen: Option<(Scope, Situation)>,
        store: &impl ScopeStore,
        now: Instant,
    ) {
        let stays = seen.as_ref().is_some_and(|(scope, situation)| {
            self.scope() == Some(scope) && !situation.awaits_baseline
        });
        if !stays && !matches!(self.call, Call::None) {
            self.call = Call::Abandoned;
        }
        self.situation = seen.map(|(scope, situation)| {
            let known = self.scopes.extract_if(.., |(known, _)| *known == scope).next();
            let mut tracker =
                known.map_or_else(|| Tracker::new(&situation, now), |(_, tracker)| tracker);
            if situation.awaits_baseline {
                tracker.awaits_baseline = true;
            } else if tracker.awaits_baseline {
                // What the screen first shows is history, and must not undo a correction.
                let before = std::mem::replace(&mut tracker, Tracker::new(&situation, now));
                if before.is_restored {
                    tracker.restore(before.stored, &situation.host);
                }
            }
            if !tracker.is_restored {
                match store.load(&scope) {
                    Lookup::Unreadable => {}
                    Lookup::Nothing => tracker.restore(Stored::default(), &situation.host),
                    Lookup::Found(stored) => tracker.restore(*stored, &situation.host),
                }
            }
            tracker.follow(&situation.timeline);
            self.scopes.push((scope, tracker));
            self.scopes.drain(..self.scopes.len().saturating_sub(MAX_SCOPES));
            situation
        });
    }

    /// Drops what is held of the scope with this key, so that it is next read from the store.
    pub fn forget(&mut self, key: &str) {
        if self.scope().is_some_and(|current| current.key() == key) {
            self.situation = None;
        }
        self.scopes.retain(|(scope, _)| scope.key() != key);
    }

    /// The current scope, unless the conversation is unverified.
    pub fn scope(&self) -> Option<&Scope> {
        self.situation.as_ref().and(self.scopes.last()).map(|(scope, _)| scope)
    }

    fn current(&mut self) -> Result<(&Scope, &mut Tracker, &Situation), Failure> {
        let (situation, (scope, tracker)) = (self.situation.as_ref().zip(self.scopes.last_mut()))
            .ok_or_else(|| {
            Failure::failed("its conversation is not verified; `holdfast show` says why")
        })?;
        if !tracker.is_restored {
            return Err(Failure::failed(
                "its saved records cannot be read yet; see `holdfast service status`",
            ));
        }
        Ok((scope, tracker, situation))
    }

    fn may_call(&self) -> bool {
        matches!(self.call, Call::None)
            && self.situation.as_ref().is_some_and(|situation| !situation.awaits_baseline)
    }

    pub fn is_due(&mut self, now: Instant) -> bool {
        self.may_call()
            && self.current().is_ok_and(|(_, tracker, situation)| tracker.is_due(situation, now))
    }

    /// Starts a call if one is due. [`SessionTracker::ask`] must follow.
    pub fn plan(&mut self, now: Instant) -> Option<Plan> {
        self.may_call().then_some(())?;
        let (_, tracker, situation) = self.current().ok()?;
        let plan = tracker.plan(situation, now)?;
        self.call = Call::Gathering { situation: situation.clone(), epoch: tracker.epoch };
        Some(plan)
    }

    /// The prompt for what was gathered, if it needs one. Then [`SessionTracker::answered`] must follow.
    pub fn ask(
        &mut self,
        Gathering(gathered): Gathering,
        store: &mut impl ScopeStore,
        now: Instant,
    ) -> Option<Prompt> {
        let Call::Gathering { situation, epoch } = std::mem::take(&mut self.call) else {
            return None;
        };
        let (scope, tracker, _) =
            self.current().ok().filter(|(_, tracker, _)| tracker.epoch == epoch)?;
        let asked = tracker.ask(situation, gathered, now);
        if asked.is_none() {
            store.save(scope, &tracker.stored);
        }
        let (prompt, pending) = asked?;
        self.call = Call::Out(pending.into());
        Some(prompt)
    }

    /// Ends the call, with the model's JSON or the reason that there is none.
    pub fn answered(
        &mut self,
        answer: Result<&str, &Unanswered>,
        store: &mut impl ScopeStore,
        now: Instant,
        wall: Timestamp,
    ) {
        if let Call::Out(pending) = std::mem::take(&mut self.call)
            && let Ok((scope, tracker, _)) = self.current()
        {
            tracker.answered(*pending, answer, now, wall);
            store.save(scope, &tracker.stored);
        }
    }

    /// Whether the session is active on this pull request. `None` while its records are not known.
    pub fn is_active_on(&self, reference: &Reference) -> Option<bool> {
        let (_, tracker) = self.situation.as_ref().and(self.scopes.last())?;
        tracker.is_restored.then_some(())?;
        Some(tracker.stored.ledger.records().iter().any(|record| {
            record.said.status == PrStatus::Active && reference.matches(&record.said.key)
        }))
    }

    /// Whether a change to a record has yet to be published.
    pub fn awaits_store(&self) -> bool {
        self.scopes.last().is_some_and(|(_, tracker)| tracker.published != tracker.stored.ledger)
    }

    /// Lets a scope whose last call failed try again at once.
    pub fn wake(&mut self) {
        self.scopes.iter_mut().for_each(|(_, tracker)| tracker.cadence.wake());
    }

    /// The user's correction of one record.
    pub fn set_pr(
        &mut self,
        reference: &Reference,
        (status, context): (PrStatus, Option<Context>),
        store: &mut impl ScopeStore,
        wall: Timestamp,
    ) -> Result<Pr, Failure> {
        let (scope, tracker, situation) = self.current()?;
        let key = resolve(reference, tracker.stored.ledger.records(), situation)?;
        let old = tracker.stored.ledger.get(&key).map(|record| &record.said);
        let is_merge_request =
            reference.is_merge_request() || old.is_some_and(|old| old.is_merge_request);
        let context = context.or_else(|| Some(old?.context.clone()));
        let context = context.ok_or_else(|| {
            Failure::new(FailureKind::Usage, format!("{key} is new here, so it needs a context"))
        })?;
        let update = Update { key: key.clone(), status, context, is_merge_request };
        tracker.set(update, wall).map_err(Failure::failed)?;
        store.save(scope, &tracker.stored);
        tracker.stored.ledger.get(&key).map(Record::published).ok_or_else(Failure::unexpected_reply)
    }

    /// Takes an item off the summary for good, by its number or any unique part of its text.
    pub fn dismiss(
        &mut self,
        wanted: &str,
        store: &mut impl ScopeStore,
    ) -> Result<String, Failure> {
        self.dismiss_by(store, |summary, dismissed| choose(wanted, summary, dismissed))
    }

    /// Takes off the item with exactly this text, as a board showed it.
    pub fn dismiss_exact(
        &mut self,
        text: &str,
        store: &mut impl ScopeStore,
    ) -> Result<String, Failure> {
        self.dismiss_by(store, |summary, _| {
            let item = all_items(summary).find(|item| !item.is_empty() && *item == text);
            item.map(str::to_owned).ok_or_else(|| gone(text))
        })
    }

    fn dismiss_by(
        &mut self,
        store: &mut impl ScopeStore,
        choose: impl FnOnce(&Summary, &[String]) -> Result<String, Failure>,
    ) -> Result<String, Failure> {
        let (scope, tracker, situation) = self.current()?;
        let shown = shown_summary(&tracker.stored, situation).unwrap_or_default();
        let item = choose(&shown, &tracker.stored.dismissed)?;
        tracker.dismiss(item.clone());
        store.save(scope, &tracker.stored);
        Ok(item)
    }

    /// What to publish. A change to a record waits until the store has it, or is failing, and the
    /// summary from the same answer waits with it.
    pub fn tracked(&mut self, store: &impl ScopeStore) -> Tracked {
        let is_verified = self.scope().is_some();
        let (scope, tracker, situation) = match self.current() {
            Ok(current) => current,
            Err(why) => {
                let warning = is_verified.then(|| Warning::new("records_unread", why.message));
                return Tracked { warnings: Vec::from_iter(warning), ..Tracked::default() };
            }
        };
        if store.is_settled(scope) && tracker.published != tracker.stored.ledger {
            tracker.published = tracker.stored.ledger.clone();
        }
        if tracker.published == tracker.stored.ledger {
            tracker.published_summary = shown_summary(&tracker.stored, situation);
        }
        let mut prs = tracker.published.published();
        let removed = prs.split_off(prs.partition_point(|pr| pr.status != PrStatus::Removed));
        let clean =
            |warning: &Warning| Warning::new(&warning.code, text::line(&warning.message, 300));
        let warnings = tracker.failure.iter().chain(&tracker.refusal).map(clean).collect();
        Tracked {
            summary: tracker.published_summary.clone(),
            title: tracker.stored.title.clone(),
            prs,
            removed,
            warnings,
        }
    }
}

/// The summary's rules are applied again here, because a turn may end or a job start between calls.
fn shown_summary(stored: &Stored, situation: &Situation) -> Option<Summary> {
    let summary = stored.summary.clone().filter(|_| situation.wants_summary)?;
    let is_idle = situation.status == Status::Idle;
    Some(summary::enforce(summary, &stored.dismissed, &situation.jobs, is_idle))
}
