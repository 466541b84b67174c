//! Users' requests: each is applied once what it needs is loaded, and answered once it is stored.

use holdfast_protocol::order::Order;
use holdfast_protocol::session::SessionId;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::publisher::{Action, Outcome};
use holdfast_wire::store::session_key;
use holdfast_wire::watcher::PrNews;

use crate::corrections::correct;
use crate::cut_off::CutOffs;
use crate::forgetting::Deletion;
use crate::interface::{Caller, Effect, FirstPrompt, Now};
use crate::names::Names;
use crate::queueing::Queueing;
use crate::row::Rows;
use crate::seats::Seats;
use crate::storage::Storage;

pub enum Request {
    Act(SessionId, Action),
    Order(Order),
    Told(SessionId, PrNews),
    FirstPrompt(SessionId, FirstPrompt),
    /// See [`crate::interface::Input::Forget`].
    Forget(Box<Deletion>),
}

/// The parts of the board that a request may change.
pub struct Parts<'a> {
    pub rows: &'a mut Rows,
    pub storage: &'a mut Storage,
    pub names: &'a mut Names,
    pub queue: &'a mut Queueing,
    pub seats: &'a mut Seats,
    pub cut_offs: &'a mut CutOffs,
}

/// An outcome, and the key whose write its reply waits for.
type Answer = Result<(Outcome, Option<String>), Failure>;

#[derive(Default)]
pub struct Requests {
    asked: Vec<(Caller, Request)>,
    applied: Vec<(Caller, Answer)>,
}

impl Requests {
    pub fn add(&mut self, caller: Caller, request: Request) {
        self.asked.push((caller, request));
    }

    pub fn apply(&mut self, mut parts: Parts, now: Now) {
        for (caller, request) in std::mem::take(&mut self.asked) {
            let answer = match request {
                _ if parts.must_wait(&request) => {
                    self.asked.push((caller, request));
                    continue;
                }
                Request::Act(id, Action::TakePlace { place }) => {
                    parts.queue.take_place(caller, id, place, now);
                    continue;
                }
                Request::Act(_, Action::LeavePlace { place }) => {
                    let left = || Ok((Outcome::Place { place, is_next: false }, None));
                    let callers = parts.queue.leave_place(place, now);
                    self.applied.extend(callers.into_iter().map(|caller| (caller, left())));
                    Ok((Outcome::Done, None))
                }
                Request::Act(id, Action::Sleep) => {
                    match parts
                        .rows
                        .get_mut(&id)
                        .ok_or_else(ended)
                        .and_then(|row| row.begin_sleep(Some(caller)))
                    {
                        Ok(()) => continue,
                        Err(failure) => Err(failure),
                    }
                }
                Request::Forget(deletion) => match parts.forget(&deletion) {
                    Some(answer) => answer,
                    None => {
                        self.asked.push((caller, Request::Forget(deletion)));
                        continue;
                    }
                },
                Request::Act(id, action) => parts.act(&id, action, now),
                Request::FirstPrompt(id, prompt) => parts.queue.add_first(id, prompt, now),
                Request::Told(id, news) => parts.take_news(&id, news, now),
                Request::Order(order) => parts.order(order, now),
            };
            self.applied.push((caller, answer));
        }
    }

    /// Answers the requests whose change has been stored, or cannot be.
    pub fn reply(&mut self, storage: &Storage, effects: &mut Vec<Effect>) {
        let is_durable = |answer: &Answer| match answer {
            Ok((_, Some(key))) => storage.is_durable(key),
            _ => true,
        };
        let is_settled = |(_, answer): &mut (_, Answer)| is_durable(answer) || storage.is_failing();
        for (caller, answer) in self.applied.extract_if(.., is_settled) {
            let is_stored = is_durable(&answer);
            let mut outcome = answer.map(|(outcome, _)| outcome);
            if let Ok(
                Outcome::Recorded { durable, .. }
                | Outcome::Dismissed { durable, .. }
                | Outcome::Queued { durable, .. }
                | Outcome::Stored { durable },
            ) = &mut outcome
            {
                *durable = is_stored;
            }
            effects.push(Effect::Reply(caller, outcome));
        }
    }
}

fn ended() -> Failure {
    Failure::new(FailureKind::NotFound, "the session has ended")
}

impl Parts<'_> {
    fn must_wait(&self, request: &Request) -> bool {
        let awaits_queue = !self.queue.is_loaded() && self.storage.is_loading();
        let Request::Act(id, action) = request else { return awaits_queue };
        let row = self.rows.get(id);
        // A prompt is bound to the conversation, which is not known while the row settles.
        let awaits_row = matches!(action, Action::Queue { .. } | Action::Sleep)
            && row.is_some_and(|row| row.observation.is_settling);
        awaits_queue || awaits_row || row.is_some_and(|row| row.is_loading(self.storage))
    }

    fn act(&mut self, id: &SessionId, action: Action, now: Now) -> Answer {
        let row = self.rows.get_mut(id).ok_or_else(ended)?;
        row.is_outdated = true;
        let stored = (Outcome::Stored { durable: false }, Some(session_key(id)));
        match action {
            Action::Queue { id, text } => self.queue.add(row, id, &text, None, now),
            Action::Rename { name } => self.names.rename(id, &name, self.rows).map(|()| stored),
            Action::Pin { pinned } => {
                (row.is_pinned, row.naming.is_fixed) = (pinned, true);
                Ok(stored)
            }
            Action::Wake => {
                row.begin_waking(now);
                Ok((Outcome::Done, None))
            }
            Action::Remove if !row.is_asleep() => Err(Failure::failed("it is not asleep")),
            Action::Remove => {
                self.seats.remove(id, self.rows);
                Ok((Outcome::Done, stored.1))
            }
            action => {
                let outcome = correct(row, action, self.storage, now)?;
                let is_stored =
                    matches!(outcome, Outcome::Recorded { .. } | Outcome::Dismissed { .. });
                let scope = row.tracker.scope().filter(|_| is_stored);
                Ok((outcome, scope.map(|scope| scope.key().to_owned())))
            }
        }
    }

    fn take_news(&mut self, id: &SessionId, news: PrNews, now: Now) -> Answer {
        let row = self.rows.get_mut(id).ok_or_else(ended)?;
        row.is_outdated = true;
        match news {
            PrNews::Queue { id, text, duty } => {
                return self.queue.add(row, id, &text, Some(duty), now);
            }
            PrNews::Branch { url } => row.branch_pr = url,
            PrNews::Flag { text } => row
                .marks
                .iter_mut()
                .for_each(|marks| (marks.unread, marks.pr_news) = (true, Some(text.clone()))),
        }
        Ok((Outcome::Done, Some(session_key(id))))
    }

    fn order(&mut self, order: Order, now: Now) -> Answer {
        match order {
            Order::ListQueue { session } => self.queue.list(session.as_deref(), self.rows, now),
            Order::CancelPrompt { id } => self.queue.cancel(&id),
            Order::RetryPrompt { id } => self.queue.retry(&id, self.rows),
            Order::DismissCutOff { session } => {
                self.cut_offs.clear(self.storage, |_, id| {
                    session.as_ref().is_none_or(|one| one == id.as_str())
                });
                Ok((Outcome::Done, None))
            }
            _ => Err(Failure::unknown_request()),
        }
    }

    /// Gives `None` if it has to be tried again after the next input.
    fn forget(&mut self, deletion: &Deletion) -> Option<Answer> {
        let is_ready = deletion.prepare(self.rows, self.seats, self.storage, self.queue);
        is_ready.map(|is_ready| is_ready.then_some(())).transpose().map(|prepared| {
            prepared?;
            deletion.apply(self.rows, self.storage, self.queue, self.cut_offs);
            Ok((Outcome::Stored { durable: false }, Some(self.storage.last_write())))
        })
    }
}
