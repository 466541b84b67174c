//! The handlers for what stands in a prompt's way: a dialog, or text in the agent's input box.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use holdfast_protocol::operations::{Answer, ClearDraft, ReadDraft};
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Body, Reply, Shared, Strict};
use crate::client;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/sessions/{session}/answer", post(answer))
        .route("/sessions/{session}/draft", get(draft))
        .route("/sessions/{session}/clear-draft", post(clear_draft))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    ask: String,
    choice: Option<String>,
    positions: Option<Vec<usize>>,
    #[serde(default)]
    allow_cut: bool,
    text: Option<String>,
    #[serde(default)]
    cancel: bool,
}

async fn answer(State(api): Shared, Path(session): Path<String>, body: Body<Answering>) -> Reply {
    let Answering { ask, choice, positions, allow_cut, text, cancel } = body?.0;
    let response = client::steering::response(choice, positions, text, cancel, allow_cut)?;
    api.call_for_caller(move |service, caller| {
        Ok(json!(client::steering::run(service, &session, Answer { ask, response }, caller)?))
    })
    .await
}

async fn draft(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| Ok(json!(service.run(&session, ReadDraft)?.1))).await
}

/// The body may be left out.
async fn clear_draft(
    State(api): Shared,
    Path(session): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Reply {
    let operation = match &*body? {
        [] => ClearDraft::default(),
        body => Json::<Strict<ClearDraft>>::from_bytes(body)?.0.0,
    };
    api.steer(session, operation).await
}
