//! The JSON API. Each action is the command's own, with its routing and its refusals.

mod asks;
mod calls;
mod changes;
mod choices;
mod history;
pub mod pairing;
mod pictures;
mod push;
mod receipts;
mod sending;
mod steering;
mod terminal;
mod work;

use std::cmp::Reverse;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use holdfast_protocol::operations::{
    AddComment, Capture, ClearError, DeleteComment, Dismiss, Interrupt, MarkRead, MarkReviewed,
    Pin, PressKeys, Rename, SendReview, SetPr, Sleep, Undo,
};
use holdfast_protocol::queue::MAX_PROMPT_BYTES;
use holdfast_protocol::{Failure, FailureKind, prs};
use serde::Deserialize;
use serde_json::json;

use self::calls::{Api, Body, Parameters, Reply, Shared, usage, with_body, without_body};
use self::receipts::Receipts;
use super::access::Access;
use super::error::ApiError;
use super::live::Live;
use super::{guard, live};
use crate::client;
use crate::client::report::Report;
use crate::client::service::Service;
use crate::present::search::Search;

/// The longest prompt, were JSON to spell every byte as `\u0000`, and the fields around it.
const MAX_BODY_BYTES: usize = 6 * MAX_PROMPT_BYTES + 4096;
/// A search runs on the thread that serves everyone.
const MAX_QUERY_BYTES: usize = 512;
/// A tall screen.
const DEFAULT_CAPTURE_LINES: u32 = 100;
/// `holdfast capture` gives more.
const MAX_CAPTURE_LINES: u32 = 2000;

pub fn routes(service: Service, live: Arc<Live>, access: Access) -> Router {
    let unknown = || async { ApiError::from(Failure::new(FailureKind::NotFound, "no such path")) };
    let receipts = Receipts::new();
    Router::new()
        .route("/board", get(board))
        .route("/events", get(events))
        .route("/search", get(search))
        .route("/route", get(route))
        .route("/send", post(sending::send))
        .route("/receipts/{id}", get(receipts::ask).with_state(receipts.clone()))
        .route("/sessions/{session}", get(show))
        .route("/sessions/{session}/capture", get(capture))
        .route("/sessions/{session}/dismiss", post(with_body::<Dismiss>))
        .route("/sessions/{session}/pr", post(set_pr))
        .route("/sessions/{session}/read", post(mark_read))
        .route("/sessions/{session}/clear-error", post(with_body::<ClearError>))
        .route("/queue", get(steering::list_queue))
        .route("/queue/{id}/cancel", post(steering::cancel))
        .route("/queue/{id}/retry", post(steering::retry))
        .route("/read", post(steering::mark_all_read))
        .route("/sessions/{session}/transcript", get(steering::transcript))
        .route("/sessions/{session}/interrupt", without_body(Interrupt))
        .route("/sessions/{session}/keys", post(with_body::<PressKeys>))
        .route("/sessions/{session}/rename", post(with_body::<Rename>))
        .route("/sessions/{session}/pin", post(with_body::<Pin>))
        .route("/sessions/{session}/end", post(steering::end))
        .route("/history", get(history::list))
        .route("/usage", get(history::usage))
        .route("/sessions/{session}/integrate", post(history::integrate))
        .route("/conversations/{conversation}/resume", post(history::resume))
        .route("/cut-off/resume", post(history::resume_all))
        .route("/cut-off/dismiss", post(history::dismiss))
        .route("/sessions/{session}/sleep", without_body(Sleep))
        .route("/sessions/{session}/memory", get(history::memory))
        .route("/start", post(work::start))
        .route("/feedback", post(work::feedback))
        .route("/sessions/{session}/turns", get(changes::turns))
        .route("/sessions/{session}/diff", get(changes::show_diff))
        .route("/sessions/{session}/undo", post(with_body::<Undo>))
        .route("/sessions/{session}/review", get(changes::review))
        .route("/sessions/{session}/review/comment", post(with_body::<AddComment>))
        .route("/sessions/{session}/review/delete", post(with_body::<DeleteComment>))
        .route("/sessions/{session}/review/send", post(with_body::<SendReview>))
        .route("/sessions/{session}/review/done", post(with_body::<MarkReviewed>))
        .route("/sessions/{session}/comments", post(changes::send_comments))
        .route("/sessions/{session}/update", post(work::update))
        .route("/sessions/{session}/land", post(work::land))
        .route("/sessions/{session}/handoff", post(work::hand_off))
        .route("/sessions/{session}/finish", post(work::finish))
        .merge(asks::routes())
        .merge(choices::routes())
        .merge(pictures::routes())
        .merge(push::routes())
        .merge(terminal::routes())
        .fallback(unknown)
        .layer(from_fn_with_state(receipts, receipts::keep))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(Api::new(service, live, access)))
}

async fn board(State(api): Shared) -> Reply {
    api.live.read(live::state).map(Json)
}

async fn events(State(api): Shared, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    let body = Arc::clone(&api.live).stream(guard::bearer(&headers), api.access.clone())?;
    // The second keeps nginx from holding events back.
    Ok(([(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")], body))
}

#[derive(Deserialize)]
struct Searching {
    q: String,
    #[serde(default)]
    history: bool,
}

async fn search(State(api): Shared, parameters: Parameters<Searching>) -> Reply {
    let Searching { q, history } = parameters?.0;
    if q.len() > MAX_QUERY_BYTES {
        return Err(usage(format!("a search has at most {MAX_QUERY_BYTES} bytes")));
    }
    let mut search =
        Search::new(&q, history).ok_or_else(|| usage("there is nothing to search for"))?;
    api.live.read(|board| {
        let prs = prs::search(&board.sessions, &q, history);
        let rows = board.sessions.iter();
        let mut found: Vec<_> =
            rows.filter_map(|row| Some((Reverse(search.score(row)?), &row.id))).collect();
        found.sort_by_key(|&(rank, _)| rank);
        let sessions: Vec<_> = found.into_iter().map(|(_, id)| id).collect();
        Json(json!({"sessions": sessions, "prs": prs}))
    })
}

#[derive(Deserialize)]
struct Routing {
    pr: String,
}

async fn route(State(api): Shared, parameters: Parameters<Routing>) -> Reply {
    let reference = parameters?.0.pr;
    api.call(move |service| Ok(json!(client::prs::Routed::of(service, &reference)?))).await
}

async fn show(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| Ok(json!(Report::of(service, &session)?))).await
}

async fn capture(
    State(api): Shared,
    Path(session): Path<String>,
    parameters: Parameters<Capture>,
) -> Reply {
    let lines = parameters?.lines.unwrap_or(DEFAULT_CAPTURE_LINES);
    if lines > MAX_CAPTURE_LINES {
        return Err(usage(format!("`lines` is at most {MAX_CAPTURE_LINES}")));
    }
    api.call(move |service| {
        let (row, screen) = service.run(&session, Capture { lines: Some(lines) })?;
        Ok(json!({"session": row.id, "text": screen.text}))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Correcting {
    pr: String,
    /// Not a `PrStatus`, which would take a misspelt word for `removed`.
    status: String,
    context: Option<String>,
}

async fn set_pr(State(api): Shared, Path(session): Path<String>, body: Body<Correcting>) -> Reply {
    let Correcting { pr: reference, status, context } = body?.0;
    client::prs::parse_reference(&reference)?;
    let status = status.to_lowercase().parse().map_err(usage)?;
    let context = context.map(|text| text.parse()).transpose().map_err(usage)?;
    api.steer(session, SetPr { reference, status, context }).await
}

async fn mark_read(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| Ok(json!({"session": service.run(&session, MarkRead)?.0.id}))).await
}
