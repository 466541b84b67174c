//! Running an operation on a session, and saying what came of it. Every front end shows that.

use holdfast_protocol::operations::{
    Answer, ClearDraft, ClearError, Dismiss, Interrupt, Kind, MarkRead, Operation, Pin, PressKeys,
    Rename, SessionOperation, SetPr, Sleep,
};
use holdfast_protocol::session::SessionId;
use holdfast_protocol::steering::{Choice, Response};
use holdfast_protocol::{Failure, FailureKind};
use serde::Serialize;

use super::service::Service;
use super::typing::{self, Caller};
use crate::present::words::{self, durability};

/// An operation whose outcome is one sentence.
pub trait Worded: Operation + Into<SessionOperation> + Clone + Send + 'static {
    /// Whether a position that has changed owner is refused, as it is for typing.
    const NEEDS_SURE_TARGET: bool = matches!(Self::KIND, Kind::Typing);

    /// What was done to the session called `name`. An error says what fell short.
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String>;
}

/// What was done with a session.
#[derive(Serialize)]
pub struct Done<T> {
    pub session: SessionId,
    pub name: String,
    #[serde(flatten)]
    pub reply: T,
    pub message: String,
    #[serde(skip)]
    pub went_well: bool,
}

impl<T> Done<T> {
    /// Fails if it was carried out, and was not seen to have its effect.
    pub fn confirmed(self) -> anyhow::Result<Done<T>> {
        if self.went_well { Ok(self) } else { Err(anyhow::Error::msg(self.message)) }
    }
}

pub fn run<O: Worded>(
    service: &Service,
    query: &str,
    operation: O,
    caller: Caller,
) -> anyhow::Result<Done<O::Reply>> {
    // The name that `query` gives may be gone by the time that the request is repeated.
    let row = match O::KIND {
        Kind::Slow if O::NEEDS_SURE_TARGET => service.target(query)?,
        _ if O::NEEDS_SURE_TARGET => typing::target(service, query)?,
        _ => service.find(query)?,
    };
    let reply = match O::KIND {
        Kind::Typing => typing::run(service, &row.id, operation.clone(), caller)?,
        _ => service.run(row.id.as_str(), operation.clone())?.1,
    };
    let sentence = operation.sentence(&row.name, &reply);
    let (went_well, message) = (sentence.is_ok(), sentence.unwrap_or_else(|shortfall| shortfall));
    let name = match operation.into() {
        SessionOperation::Rename(Rename { name }) => name.trim().to_owned(),
        _ => row.name,
    };
    Ok(Done { session: row.id, name, reply, message, went_well })
}

fn unsaved(durable: bool) -> &'static str {
    if durable { "" } else { ", but that is not yet saved: the store is failing" }
}

impl Worded for Answer {
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        match reply.confirmed {
            true if let Some(note) = &reply.note => {
                Ok(format!("answered {name}: {} ({note})", reply.label))
            }
            true => Ok(format!("answered {name}: {}", reply.label)),
            false => {
                Err(format!("{:?} was chosen, but {name}'s dialog is still there", reply.label))
            }
        }
    }
}

impl Worded for Interrupt {
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        match reply.confirmed {
            true if reply.left_running => {
                Ok(format!("interrupted {name}, which has left a command running"))
            }
            true => Ok(format!("interrupted {name}")),
            false => Err(format!("{name} was told to stop, but its turn has not ended")),
        }
    }
}

impl Worded for PressKeys {
    fn sentence(&self, name: &str, (): &()) -> Result<String, String> {
        Ok(format!("pressed {} in {name}", self.keys.join(" ")))
    }
}

impl Worded for ClearDraft {
    fn sentence(&self, name: &str, (): &()) -> Result<String, String> {
        Ok(format!("cleared the draft in {name}"))
    }
}

impl Worded for Rename {
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(format!("renamed {name} to {}{}", self.name.trim(), unsaved(reply.durable)))
    }
}

impl Worded for Pin {
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        let verb = if self.pinned { "pinned" } else { "unpinned" };
        Ok(format!("{verb} {name}{}", unsaved(reply.durable)))
    }
}

impl Worded for ClearError {
    fn sentence(&self, name: &str, _: &Self::Reply) -> Result<String, String> {
        Ok(format!("cleared the error of {name}"))
    }
}

impl Worded for Dismiss {
    fn sentence(&self, _: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(format!("dismissed {:?}{}", reply.value.item, durability(reply.durable)))
    }
}

impl Worded for SetPr {
    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        let pr = &reply.value.pr;
        Ok(format!("{} is {} in {name}{}", pr.key(), pr.status, durability(reply.durable)))
    }
}

impl Worded for Sleep {
    const NEEDS_SURE_TARGET: bool = true;

    fn sentence(&self, name: &str, reply: &Self::Reply) -> Result<String, String> {
        Ok(format!("{name} is asleep, which freed {}", words::bytes(reply.freed_bytes)))
    }
}

/// What an API's caller wants done with an ask. Only `text` may go with an option.
pub fn response(
    choice: Option<String>,
    positions: Option<Vec<usize>>,
    text: Option<String>,
    cancel: bool,
    allow_cut: bool,
) -> Result<Response, Failure> {
    let choose = |choice| Response::Choose { choice, allow_cut };
    match (choice, positions, text, cancel) {
        (Some(words), None, None, false) => Ok(choose(Choice::Words(words))),
        (None, Some(positions), None, false) => Ok(choose(Choice::Positions(positions))),
        (Some(label), None, Some(words), false) => {
            Ok(Response::ChooseAndAdd { choice: Choice::Words(label), words })
        }
        (None, Some(positions), Some(words), false) => {
            Ok(Response::ChooseAndAdd { choice: Choice::Positions(positions), words })
        }
        (None, None, Some(text), false) => Ok(Response::Words(text)),
        (None, None, None, true) => Ok(Response::Cancel),
        _ => Err(Failure::new(
            FailureKind::Usage,
            "give either `choice` or `positions`, or `text` with or without one of them, or else `cancel`",
        )),
    }
}

#[derive(Serialize)]
pub struct MarkedRead {
    pub sessions: Vec<SessionId>,
}

impl MarkedRead {
    pub fn sentence(&self) -> String {
        format!("marked {} read", words::count(self.sessions.len(), "session"))
    }
}

/// Marks one session as read, or else all that are unread.
pub fn mark_read(service: &Service, query: Option<&str>) -> anyhow::Result<MarkedRead> {
    let sessions = match query {
        Some(query) => vec![service.run(query, MarkRead)?.0.id.clone()],
        None => {
            let mut unread = service.board(false, false)?.sessions;
            // One that has ended meanwhile needs no mark.
            unread.retain(|row| row.unread && service.run(row.id.as_str(), MarkRead).is_ok());
            unread.iter().map(|row| row.id.clone()).collect()
        }
    };
    Ok(MarkedRead { sessions })
}
