//! The handlers for a task, from its start until it has landed, and for its pull request.

use axum::extract::{Path, State};
use holdfast_protocol::operations::{Finish, GetFeedback, HandOff};
use holdfast_protocol::work::{Land, Start, Update};
use serde::Deserialize;
use serde_json::json;

use super::calls::{Body, Reply, Shared, usage};
use super::choices;
use crate::client::{handoff, landing, work};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Starting {
    folder: Option<std::path::PathBuf>,
    prompt: Option<String>,
    #[serde(default)]
    pictures: Vec<String>,
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    worktree: bool,
    pr: Option<String>,
    base: Option<String>,
    fork: Option<String>,
}

pub async fn start(State(api): Shared, body: Body<Starting>) -> Reply {
    let Starting { folder, prompt, pictures, agent, name, worktree, pr, base, fork } = body?.0;
    let folder = folder.and_then(choices::from_home);
    if folder.is_none() && fork.is_none() {
        return Err(usage("`folder` is missing"));
    }
    let worktree = worktree || base.is_some() || fork.is_some();
    api.call(move |service| {
        let fork = fork.map(|query| service.target(&query)).transpose()?;
        let folder = folder.or_else(|| Some(fork.as_ref()?.cwd.clone().into())).unwrap_or_default();
        let fork = fork.map(|row| row.id);
        let start = Start {
            folder,
            prompt,
            pictures,
            agent,
            name,
            worktree,
            pr,
            base,
            fork,
            ..Start::default()
        };
        Ok(json!(work::start(service, start, None, false)?))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Updating {
    ask_agent: bool,
}

pub async fn update(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Updating>,
) -> Reply {
    let Updating { ask_agent } = body?.0;
    let update = Update { ask_agent, ..Update::default() };
    api.call(move |service| Ok(json!(landing::update(service, &session, update)?))).await
}

/// Not a [`Land`], which would let a request choose the environment of git and the check.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Landing {
    message: Option<String>,
    squash: bool,
    pr: bool,
    draft: bool,
    stop: bool,
    ask_agent: bool,
}

pub async fn land(State(api): Shared, Path(session): Path<String>, body: Body<Landing>) -> Reply {
    let Landing { message, squash, pr, draft, stop, ask_agent } = body?.0;
    if draft && !pr {
        return Err(usage("`draft` needs `pr`"));
    }
    let land = Land { message, squash, pr, draft, stop, ask_agent, ..Land::default() };
    api.call(move |service| Ok(json!(landing::land(service, &session, land)?))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandingOff {
    agent: String,
    prompt: Option<String>,
}

pub async fn hand_off(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<HandingOff>,
) -> Reply {
    let HandingOff { agent, prompt } = body?.0;
    let asked = HandOff { agent, prompt, ..HandOff::default() };
    api.call(move |service| Ok(json!(handoff::hand_off(service, &session, asked, None, false)?)))
        .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Finishing {
    keep_branch: bool,
    dry_run: bool,
    stop: bool,
}

pub async fn finish(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Finishing>,
) -> Reply {
    let Finishing { keep_branch, dry_run, stop } = body?.0;
    let finish = Finish { keep_branch, dry_run, stop };
    api.call(move |service| Ok(json!(work::finish(service, &session, finish)?))).await
}

pub async fn feedback(State(api): Shared, body: Body<GetFeedback>) -> Reply {
    let GetFeedback { pr, send } = body?.0;
    api.call(move |service| Ok(json!(crate::client::prs::feedback(service, &pr, send)?))).await
}
