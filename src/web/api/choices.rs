//! The handler for what the form that starts a task offers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use holdfast_protocol::work::ListChoices;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Parameters, Reply, Shared};
use crate::client::work;

pub fn routes() -> Router<Arc<Api>> {
    Router::new().route("/choices", get(list))
}

/// A browser is in no folder, so a relative path starts at the home folder. A blank one names none.
pub fn from_home(folder: PathBuf) -> Option<PathBuf> {
    match folder.to_string_lossy().trim_start() {
        "" => None,
        _ if work::is_rooted(&folder) => Some(folder.clone()),
        relative => Some(Path::new("~").join(relative)),
    }
}

#[derive(Deserialize)]
struct Choosing {
    folder: Option<PathBuf>,
}

async fn list(State(api): Shared, parameters: Parameters<Choosing>) -> Reply {
    let asked = ListChoices { folder: parameters?.0.folder.and_then(from_home), search_path: None };
    api.call(move |service| Ok(json!(service.run_on(None, asked)?))).await
}
