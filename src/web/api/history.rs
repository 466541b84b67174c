//! The handlers for conversations that have ended, for sleep, and for what agents spend and need.

use axum::extract::{Path, State};
use holdfast_protocol::operations::CountUsage;
use holdfast_protocol::session::SessionId;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Parameters, Reply, Shared};
use crate::client::{agents, cut_off, history, sleep};
use crate::present::past;

const MAX_LIMIT: u32 = 500;

#[derive(Deserialize)]
pub struct Searching {
    #[serde(default)]
    q: String,
    limit: Option<u32>,
}

pub async fn list(State(api): Shared, parameters: Parameters<Searching>) -> Reply {
    let Searching { q, limit } = parameters?.0;
    let query = history::query(&q, limit.unwrap_or(history::DEFAULT_LIMIT).min(MAX_LIMIT));
    api.call(move |service| {
        let worded = history::list(service, query)?.into_iter().map(|one| {
            let mut shown = json!(one);
            shown["heading"] = json!(past::heading(&one));
            shown["facts"] = json!(past::facts(&one, Timestamp::now()));
            shown["line"] = json!(past::line(&one));
            shown
        });
        Ok(json!({"conversations": worded.collect::<Vec<_>>(), "unreadable": agents::unreadable(service)}))
    })
    .await
}

pub async fn resume(State(api): Shared, Path(conversation): Path<String>) -> Reply {
    api.call(move |service| {
        let placement = history::placement(service, None, false);
        let row = history::resume_from_board(service, &conversation, placement)?;
        Ok(json!({"session": row.id, "message": format!("resumed {}", row.name)}))
    })
    .await
}

pub async fn resume_all(State(api): Shared) -> Reply {
    api.call(|service| {
        let resumed = cut_off::resume_all(service, &history::placement(service, None, false))?;
        Ok(json!({"message": resumed.outcome()?}))
    })
    .await
}

pub async fn dismiss(State(api): Shared) -> Reply {
    api.call(|service| {
        cut_off::dismiss(service).map(|()| json!({"message": "they stay under Past"}))
    })
    .await
}

pub async fn memory(State(api): Shared, Path(session): Path<SessionId>) -> Reply {
    api.call(move |service| Ok(json!({"bytes": sleep::memory(service, &session)}))).await
}

#[derive(Deserialize)]
pub struct Adding {
    #[serde(default)]
    by: holdfast_protocol::usage::By,
    since: Option<Timestamp>,
}

pub async fn usage(State(api): Shared, parameters: Parameters<Adding>) -> Reply {
    let Adding { by, since } = parameters?.0;
    api.call(move |service| {
        let rows = service.run_on(None, CountUsage { by, since })?;
        let today = jiff::tz::TimeZone::system().to_datetime(Timestamp::now()).date();
        Ok(json!({"rows": rows, "today": today, "unreadable": agents::unreadable(service)}))
    })
    .await
}

#[derive(Deserialize)]
pub struct Integrating {
    dry_run: bool,
}

pub async fn integrate(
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
