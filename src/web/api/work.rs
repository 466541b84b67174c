//! The handlers for starting a task, finishing it, and its pull request.

use axum::extract::{Path, State};
use holdfast_protocol::operations::{Finish, GetFeedback};
use holdfast_protocol::work::Start;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Reply, Shared};
use crate::client::work;

#[derive(Deserialize)]
pub struct Starting {
    folder: std::path::PathBuf,
    prompt: Option<String>,
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    worktree: bool,
    pr: Option<String>,
}

pub async fn start(State(api): Shared, body: Body<Starting>) -> Reply {
    let Starting { folder, prompt, agent, name, worktree, pr } = body?.0;
    let start = Start { folder, prompt, agent, name, worktree, pr, ..Start::default() };
    api.call(move |service| Ok(json!(work::start(service, start, None, false)?))).await
}

pub async fn finish(State(api): Shared, Path(session): Path<String>, body: Body<Finish>) -> Reply {
    let finish = body?.0;
    api.call(move |service| Ok(json!(work::finish(service, &session, finish)?))).await
}

pub async fn feedback(State(api): Shared, body: Body<GetFeedback>) -> Reply {
    let GetFeedback { pr, send } = body?.0;
    api.call(move |service| Ok(json!(crate::client::prs::feedback(service, &pr, send)?))).await
}
