//! Answering an ask.

use holdfast_protocol::session::{Session, SessionId};
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::publisher::{Choice, Outcome, Typing};
use serde::Serialize;

use super::acting;
use super::acting::Caller;
use super::service::Service;

#[derive(Serialize)]
pub struct Answered {
    session: SessionId,
    pub label: String,
    pub confirmed: bool,
}

pub fn answer(
    service: &Service,
    row: &Session,
    typing: Typing,
    caller: Caller,
) -> Result<Answered, Failure> {
    match acting::type_into(&service.home, row.id.as_str(), typing, caller)? {
        (_, Outcome::Answered { label, confirmed }) => {
            Ok(Answered { session: row.id.clone(), label, confirmed })
        }
        _ => Err(Failure::unexpected_reply()),
    }
}

/// What an API's caller wants done with an ask. Exactly one of the fields must say it.
#[derive(Default)]
pub struct Response {
    pub choice: Option<String>,
    pub positions: Option<Vec<usize>>,
    pub text: Option<String>,
    pub cancel: bool,
}

impl Response {
    pub fn typing(self, ask: String, allow_cut: bool) -> Result<Typing, Failure> {
        let choose = |choice| Typing::Answer { ask: ask.clone(), choice, allow_cut };
        match (self.choice, self.positions, self.text, self.cancel) {
            (Some(words), None, None, false) => Ok(choose(Choice::Words(words))),
            (None, Some(positions), None, false) => Ok(choose(Choice::Positions(positions))),
            (None, None, Some(text), false) => Ok(Typing::Words { ask, text }),
            (None, None, None, true) => Ok(Typing::Cancel { ask }),
            _ => Err(Failure::new(
                FailureKind::Usage,
                "give either `choice` or `positions`, or else `text` or `cancel`",
            )),
        }
    }
}
