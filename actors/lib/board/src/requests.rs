//! Users' requests: each is applied once what it needs is loaded, and answered once it is stored.

use holdfast_protocol::operations::{SendPrompt, Slept, Stored};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::Delivery;
use holdfast_protocol::{Failure, FailureKind};

use crate::cut_off::CutOffs;
use crate::forgetting::Deletion;
use crate::interface::{Effect, Now, ReplyTo};
use crate::names::Names;
use crate::queueing::Queueing;
use crate::row::{Row, Rows};
use crate::seats::Seats;
use crate::storage::Storage;

/// A change to make to the board, with the way to answer it.
pub struct Request {
    /// Empty for a request that is about no session.
    session: SessionId,
    /// A prompt or a sleep is bound to the conversation, which is not known while the row settles.
    needs_settled_row: bool,
    apply: Apply,
}

type Apply = Box<dyn FnOnce(&mut Parts, &mut Requests) + Send + Sync>;

/// The parts of the board that a request may change.
pub struct Parts<'a> {
    pub(crate) session: SessionId,
    /// The key whose write the request's reply waits for.
    pub(crate) written: Option<String>,
    pub(crate) rows: &'a mut Rows,
    pub(crate) storage: &'a mut Storage,
    pub(crate) names: &'a mut Names,
    pub(crate) queue: &'a mut Queueing,
    pub(crate) seats: &'a mut Seats,
    pub(crate) cut_offs: &'a mut CutOffs,
    pub(crate) now: Now,
}

/// Makes a reply, given whether its change is on disk.
type Reply = Box<dyn FnOnce(bool) -> Effect + Send + Sync>;

#[derive(Default)]
pub(crate) struct Requests {
    asked: Vec<Request>,
    /// The replies that are due, each with the key whose write it waits for.
    applied: Vec<(Option<String>, Reply)>,
}

impl Request {
    fn new(
        session: SessionId,
        apply: impl FnOnce(&mut Parts, &mut Requests) + Send + Sync + 'static,
    ) -> Request {
        Request { session, needs_settled_row: false, apply: Box::new(apply) }
    }

    /// Makes a change, and answers once it is on disk or the store is failing.
    pub fn change<T: Send + Sync + 'static>(
        session: SessionId,
        change: impl FnOnce(&mut Parts) -> Result<T, Failure> + Send + Sync + 'static,
        to: ReplyTo<Stored<T>>,
    ) -> Request {
        Request::new(session, |parts, requests| {
            let outcome = change(parts);
            requests.answer_when_stored(parts.written.take(), outcome, to);
        })
    }

    pub fn once_settled(self) -> Request {
        Request { needs_settled_row: true, ..self }
    }

    /// Answers once the session's agent has exited.
    pub fn sleep(session: SessionId, to: ReplyTo<Slept>) -> Request {
        let apply = |parts: &mut Parts, requests: &mut Requests| match parts.row() {
            Ok(row) => requests.answer(row.begin_sleep(to)),
            Err(failure) => requests.answer(Some(Effect::reply(to, Err(failure)))),
        };
        Request::new(session, apply).once_settled()
    }

    /// Answers once the prompt has been typed under this ticket, or will not be.
    pub fn send(
        session: SessionId,
        prompt: SendPrompt,
        images: Vec<crate::queue::StoredImage>,
        ticket: u64,
        to: ReplyTo<Delivery>,
    ) -> Request {
        Request::new(session, move |parts, requests| {
            let is_open = parts.check_not_ending();
            let Parts { session, rows, queue, storage, now, .. } = parts;
            let row = is_open.and(rows.get(session).ok_or_else(ended));
            match row
                .and_then(|row| queue.add_awaited(row, &prompt, images, storage.is_failing(), *now))
            {
                Ok(number) => {
                    queue.set_owner(number, &prompt, ticket, to, *now);
                    let session = session.clone();
                    parts.wake_if_stopped(&session);
                }
                Err(failure) => requests.answer(Some(Effect::reply(to, Err(failure)))),
            }
        })
    }

    /// Deletes the board's part of what is being forgotten.
    pub fn forget(deletion: Deletion, to: ReplyTo<Stored>) -> Request {
        Request::new(SessionId::default(), |parts, requests| {
            let Parts { rows, seats, storage, queue, cut_offs, .. } = parts;
            match deletion.prepare(rows, seats, storage, queue) {
                Ok(false) => requests.add(Request::forget(deletion, to)),
                Ok(true) => {
                    deletion.apply(rows, storage, queue, cut_offs);
                    requests.answer_when_stored(Some(storage.last_write()), Ok(()), to);
                }
                Err(failure) => requests.answer_when_stored(None, Err(failure), to),
            }
        })
    }
}

impl Requests {
    pub fn add(&mut self, request: Request) {
        self.asked.push(request);
    }

    pub fn apply(&mut self, mut parts: Parts) {
        for request in std::mem::take(&mut self.asked) {
            let is_unready = |row: &Row| {
                row.is_loading(parts.storage)
                    || request.needs_settled_row
                        && (row.observation.is_settling || row.awaited_checkpoints > 0)
            };
            let awaits_queue = !parts.queue.is_loaded && parts.storage.is_loading();
            if awaits_queue || parts.rows.get(&request.session).is_some_and(is_unready) {
                self.asked.push(request);
            } else {
                parts.session = request.session;
                (request.apply)(&mut parts, self);
            }
        }
    }

    fn answer(&mut self, reply: Option<Effect>) {
        self.applied.extend(reply.map(|reply| (None, Box::new(|_| reply) as Reply)));
    }

    fn answer_when_stored<T: Send + Sync + 'static>(
        &mut self,
        key: Option<String>,
        outcome: Result<T, Failure>,
        to: ReplyTo<Stored<T>>,
    ) {
        let key = key.filter(|_| outcome.is_ok());
        let reply = |durable| Effect::reply(to, outcome.map(|value| Stored { value, durable }));
        self.applied.push((key, Box::new(reply)));
    }

    /// Answers the requests whose change has been stored, or cannot be.
    pub fn reply(&mut self, storage: &Storage, effects: &mut Vec<Effect>) {
        let is_durable =
            |key: &Option<String>| key.as_ref().is_none_or(|key| storage.is_durable(key));
        let due = self.applied.extract_if(.., |(key, _)| is_durable(key) || storage.is_failing());
        effects.extend(due.map(|(key, reply)| reply(is_durable(&key))));
    }
}

pub(crate) fn ended() -> Failure {
    Failure::new(FailureKind::NotFound, "the session has ended")
}

impl Parts<'_> {
    /// The request's row, which is then published again.
    pub(crate) fn row(&mut self) -> Result<&mut Row, Failure> {
        let row = self.rows.get_mut(&self.session).ok_or_else(ended)?;
        row.is_outdated = true;
        Ok(row)
    }
}
