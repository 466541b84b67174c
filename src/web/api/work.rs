//! The handlers for starting a task, reviewing it and finishing it.

use axum::extract::{Path, State};
use holdfast_protocol::operations::{Finish, GetFeedback, ShowDiff};
use holdfast_protocol::work::{FileDiff, Start};
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Reply, Shared, usage};
use super::steering::with_message;
use crate::client::{queue, work};
use crate::present::diff::{self, Comment};
use crate::present::words;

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

pub async fn show_diff(State(api): Shared, Path(session): Path<String>) -> Reply {
    api.call(move |service| {
        let changes = service.run(&session, ShowDiff)?.1;
        let shown = |file: &FileDiff| json!({"title": diff::title(file), "path": file.path, "size": diff::size(file), "lines": diff::lines(file)});
        let files: Vec<_> = changes.files.iter().map(shown).collect();
        Ok(json!({"summary": words::checkout(&changes.git), "note": changes.cut.then_some(diff::CUT), "files": files}))
    })
    .await
}

#[derive(Deserialize)]
pub struct Commenting {
    comments: Vec<Comment>,
    id: Option<String>,
}

pub async fn comment(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Commenting>,
) -> Reply {
    let Commenting { comments, id } = body?.0;
    if comments.is_empty() {
        return Err(usage("there are no comments"));
    }
    api.call(move |service| {
        let row = service.target(&session)?;
        Ok(with_message(&queue::add(service, &row, &diff::prompt(&comments), &[], id)?))
    })
    .await
}

pub async fn finish(State(api): Shared, Path(session): Path<String>, body: Body<Finish>) -> Reply {
    let finish = body?.0;
    api.call(move |service| Ok(json!(work::finish(service, &session, finish)?))).await
}

pub async fn feedback(State(api): Shared, body: Body<GetFeedback>) -> Reply {
    let GetFeedback { pr, send } = body?.0;
    api.call(move |service| Ok(json!(crate::client::prs::feedback(service, &pr, send)?))).await
}
