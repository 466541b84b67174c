//! The routes for starting a task, reviewing it and finishing it.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use holdfast_protocol::operations::{Finish, GetFeedback, ShowDiff};
use holdfast_protocol::{Failure, FailureKind};
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Body, Reply, Shared};
use super::steering::with_message;
use crate::client::{queue, work};
use crate::present::diff::{self, Comment};
use crate::present::words;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/start", post(start))
        .route("/feedback", post(feedback))
        .route("/sessions/{session}/diff", get(show_diff))
        .route("/sessions/{session}/comments", post(comment))
        .route("/sessions/{session}/finish", post(finish))
}

#[derive(Deserialize)]
struct Starting {
    folder: std::path::PathBuf,
    prompt: Option<String>,
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    worktree: bool,
    pr: Option<String>,
}

async fn start(State(api): Shared, body: Body<Starting>) -> Reply {
    let Starting { folder, prompt, agent, name, worktree, pr } = body?.0;
    api.call(move |service| {
        let mut start = work::request(service, &folder, false)?;
        (start.prompt, start.agent, start.name, start.worktree, start.pr) =
            (prompt, agent, name, worktree, pr);
        Ok(json!(work::start(service, start)?))
    })
    .await
}

async fn show_diff(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| {
        let changes = service.run(&session, ShowDiff)?.1;
        let shown = |file: &holdfast_protocol::work::FileDiff| json!({"title": diff::title(file), "path": file.path, "size": diff::size(file), "lines": diff::lines(file)});
        let files: Vec<_> = changes.files.iter().map(shown).collect();
        Ok(json!({"summary": words::checkout(&changes.git), "note": changes.cut.then_some(diff::CUT), "files": files}))
    })
    .await
}

#[derive(Deserialize)]
struct Commenting {
    comments: Vec<Comment>,
    id: Option<String>,
}

async fn comment(State(api): Shared, Path(session): Path<String>, body: Body<Commenting>) -> Reply {
    let Commenting { comments, id } = body?.0;
    if comments.is_empty() {
        return Err(Failure::new(FailureKind::Usage, "there are no comments").into());
    }
    api.call(move |service| {
        Ok(with_message(&queue::add(
            service,
            &service.target(&session)?,
            &diff::prompt(&comments),
            id,
        )?))
    })
    .await
}

async fn finish(State(api): Shared, Path(session): Path<String>, body: Body<Finish>) -> Reply {
    let Finish { keep_branch, dry_run } = body?.0;
    api.call(move |service| Ok(json!(work::finish(service, &session, keep_branch, dry_run)?))).await
}

async fn feedback(State(api): Shared, body: Body<GetFeedback>) -> Reply {
    let GetFeedback { pr, send } = body?.0;
    api.call(move |service| Ok(json!(crate::client::prs::feedback(service, &pr, send)?))).await
}
