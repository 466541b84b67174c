//! The handlers for reading a conversation, for the queue, and for steering a session.

use axum::extract::{Path, State};
use holdfast_protocol::operations::ListQueue;
use holdfast_protocol::transcript::{Author, Part};
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::{Parameters, Reply, Shared};
use crate::client::queue::{self, Queued};
use crate::client::{conversation, ending, steering};
use crate::present::markdown;

/// How much of the code in one page of a conversation is coloured, newest first.
const MAX_COLOURED_BYTES: usize = 64 << 10;

pub fn with_message(queued: &Queued) -> Value {
    let mut reply = json!(queued);
    reply["message"] = json!(queued.sentence());
    reply
}

#[derive(Deserialize)]
pub struct Paging {
    turns: Option<std::num::NonZeroU32>,
    before: Option<u64>,
    after: Option<u64>,
}

pub async fn transcript(
    State(api): Shared,
    Path(session): Path<String>,
    parameters: Parameters<Paging>,
) -> Reply {
    let Paging { turns, before, after } = parameters?.0;
    let count = turns.map_or(conversation::DEFAULT_TURNS, u32::from);
    let part = after.map_or(Part::Turns { count, before }, |offset| Part::After { offset });
    api.call(move |service| {
        let page = conversation::page(service, &session, part)?;
        let mut reply = json!(page);
        let mut room = MAX_COLOURED_BYTES;
        for (place, message) in page.messages.iter().enumerate().rev() {
            if message.role == Author::Agent && !page.from_screen {
                let mut blocks = markdown::parse(&message.text);
                blocks.iter_mut().for_each(|block| block.colour(&mut room));
                reply["messages"][place]["blocks"] = json!(blocks);
            }
        }
        Ok(reply)
    })
    .await
}

pub async fn list_queue(State(api): Shared, parameters: Parameters<ListQueue>) -> Reply {
    let session = parameters?.0.session;
    api.call(move |service| Ok(json!({"queue": queue::list(service, session.as_deref())?}))).await
}

pub async fn cancel(State(api): Shared, Path(id): Path<String>) -> Reply {
    api.call(move |service| Ok(with_message(&queue::cancel(service, &id)?))).await
}

pub async fn retry(State(api): Shared, Path(id): Path<String>) -> Reply {
    api.call(move |service| Ok(with_message(&queue::retry(service, &id)?))).await
}

pub async fn mark_all_read(State(api): Shared) -> Reply {
    api.call(|service| Ok(json!(steering::mark_read(service, None)?))).await
}

pub async fn end(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| Ok(json!(ending::kill(service, &session)?))).await
}
