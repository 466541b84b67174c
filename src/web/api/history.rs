//! The routes for conversations that have ended, for sleep, and for what agents spend and need.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use holdfast_protocol::operations::{CountUsage, Sleep};
use holdfast_protocol::session::SessionId;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Body, Parameters, Reply, Shared, without_body};
use crate::client::{agents, history, sleep};
use crate::present::words;

const MAX_LIMIT: u32 = 500;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/history", get(list))
        .route("/usage", get(usage))
        .route("/sessions/{session}/integrate", post(integrate))
        .route("/conversations/{conversation}/resume", post(resume))
        .route("/cut-off/resume", post(resume_all))
        .route("/cut-off/dismiss", post(dismiss))
        .route("/sessions/{session}/sleep", without_body(Sleep))
        .route("/sessions/{session}/memory", get(memory))
}

#[derive(Deserialize)]
struct Searching {
    #[serde(default)]
    q: String,
    limit: Option<u32>,
}

async fn list(State(api): Shared, parameters: Parameters<Searching>) -> Reply {
    let Searching { q, limit } = parameters?.0;
    let query = history::query(&q, limit.unwrap_or(history::DEFAULT_LIMIT).min(MAX_LIMIT));
    api.call(move |service| {
        let worded = history::list(service, query)?.into_iter().map(|one| {
            let mut shown = json!(one);
            shown["facts"] = json!(words::conversation_facts(&one, Timestamp::now()));
            shown["line"] = json!(words::conversation_line(&one));
            shown
        });
        Ok(json!({"conversations": worded.collect::<Vec<_>>(), "unreadable": agents::unreadable(service)}))
    })
    .await
}

async fn resume(State(api): Shared, Path(conversation): Path<String>) -> Reply {
    api.call(move |service| {
        let row = history::resume_from_board(
            service,
            &conversation,
            history::placement(service, None, false),
        )?;
        Ok(json!({"session": row.id, "message": format!("resumed {}", row.name)}))
    })
    .await
}

async fn resume_all(State(api): Shared) -> Reply {
    api.call(|service| {
        let results = history::resume_all(service, &history::placement(service, None, false))?;
        anyhow::ensure!(
            results.iter().all(|(_, one)| one.is_ok()),
            "{}",
            history::sentences(&results)
        );
        Ok(json!({"message": history::sentences(&results)}))
    })
    .await
}

async fn dismiss(State(api): Shared) -> Reply {
    api.call(|service| {
        history::dismiss_cut_off(service, None).map(|()| json!({"message": "they stay under Past"}))
    })
    .await
}

async fn memory(State(api): Shared, Path(session): Path<SessionId>) -> Reply {
    api.call(move |service| Ok(json!({"bytes": sleep::memory(service, &session)}))).await
}

#[derive(Deserialize)]
struct Adding {
    #[serde(default)]
    by: holdfast_protocol::usage::By,
    since: Option<Timestamp>,
}

async fn usage(State(api): Shared, parameters: Parameters<Adding>) -> Reply {
    let Adding { by, since } = parameters?.0;
    api.call(move |service| {
        let rows = service.run_on(None, CountUsage { by, since })?;
        Ok(json!({"rows": rows, "unreadable": agents::unreadable(service)}))
    })
    .await
}

#[derive(Deserialize)]
struct Integrating {
    dry_run: bool,
}

async fn integrate(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Integrating>,
) -> Reply {
    let dry_run = body?.0.dry_run;
    api.call(move |service| {
        Ok(json!({"message": agents::integrate(&service.find(&session)?, dry_run)?}))
    })
    .await
}
