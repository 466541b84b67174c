//! The handlers for what stands in a prompt's way: a dialog, or text in the agent's input box.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::post;
use holdfast_protocol::operations::{Answer, ClearDraft};
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Body, Reply, Shared, without_body};
use crate::client;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/sessions/{session}/answer", post(answer))
        .route("/sessions/{session}/clear-draft", without_body(ClearDraft))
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
