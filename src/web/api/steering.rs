//! The routes for reading a conversation, for the queue, and for steering a session.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use holdfast_protocol::operations::{ClearDraft, Interrupt, Pin, PressKeys, Rename};
use holdfast_protocol::transcript::{Author, Part};
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::{Api, Parameters, Reply, Shared, with_body, without_body};
use crate::client::queue::{self, Queued};
use crate::client::{conversation, ending, steering};
use crate::present::markdown;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/queue", get(list_queue))
        .route("/queue/{id}/cancel", post(cancel))
        .route("/queue/{id}/retry", post(retry))
        .route("/read", post(mark_all_read))
        .route("/sessions/{session}/transcript", get(transcript))
        .route("/sessions/{session}/interrupt", without_body(Interrupt))
        .route("/sessions/{session}/keys", post(with_body::<PressKeys>))
        .route("/sessions/{session}/clear-draft", without_body(ClearDraft))
        .route("/sessions/{session}/rename", post(with_body::<Rename>))
        .route("/sessions/{session}/pin", post(with_body::<Pin>))
        .route("/sessions/{session}/end", post(end))
}

pub fn with_message(queued: &Queued) -> Value {
    let mut reply = json!(queued);
    reply["message"] = json!(queued.sentence());
    reply
}

#[derive(Deserialize)]
struct Paging {
    turns: Option<std::num::NonZeroU32>,
    before: Option<u64>,
    after: Option<u64>,
}

async fn transcript(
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
        for (place, message) in page.messages.iter().enumerate() {
            if message.role == Author::Agent && !page.from_screen {
                reply["messages"][place]["blocks"] = json!(markdown::parse(&message.text));
            }
        }
        Ok(reply)
    })
    .await
}

#[derive(Deserialize)]
struct Listing {
    session: Option<String>,
}

async fn list_queue(State(api): Shared, parameters: Parameters<Listing>) -> Reply {
    let session = parameters?.0.session;
    api.call(move |service| Ok(json!({"queue": queue::list(service, session.as_deref())?}))).await
}

async fn cancel(State(api): Shared, Path(id): Path<String>) -> Reply {
    api.call(move |service| Ok(with_message(&queue::cancel(service, &id)?))).await
}

async fn retry(State(api): Shared, Path(id): Path<String>) -> Reply {
    api.call(move |service| Ok(with_message(&queue::retry(service, &id)?))).await
}

async fn mark_all_read(State(api): Shared) -> Reply {
    api.call(|service| Ok(json!(steering::mark_read(service, None)?))).await
}

async fn end(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| Ok(json!(ending::kill(service, &session)?))).await
}
