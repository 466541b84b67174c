//! What became of recent requests, for a page that was reloaded before it heard.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use axum::Json;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::task::Task;
use serde_json::Value;
use tokio::sync::watch;

use super::calls::{Reply, usage};
use crate::web::error::ApiError;

/// Far more than are sent while a page reloads.
const MAX_KEPT: usize = 256;
const MAX_ID_BYTES: usize = 128;

type Outcome = watch::Receiver<Option<Result<Value, ApiError>>>;

#[derive(Default)]
pub struct Receipts(Mutex<VecDeque<(String, Outcome)>>);

impl Receipts {
    /// The outcome under `id`. If there is none yet, `work` makes it, and goes on if the caller leaves.
    pub async fn once(
        &self,
        id: String,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Reply {
        if id.len() > MAX_ID_BYTES {
            return Err(usage(format!("a receipt has at most {MAX_ID_BYTES} bytes")));
        }
        let mut outcome = self.find_or_start(id, work);
        let done = outcome.wait_for(Option::is_some).await.ok().and_then(|done| done.clone());
        done.unwrap_or_else(|| Err(Failure::failed("sending was cut off").into())).map(Json)
    }

    /// The same for a request that has a receipt. One that has none is simply carried out.
    pub async fn once_if_named(
        &self,
        id: Option<String>,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Reply {
        match id {
            Some(id) => self.once(id, work).await,
            None => work.await,
        }
    }

    /// The same outcome. A reply that has not arrived by now is refused if it still does.
    pub async fn ask(&self, id: String) -> Reply {
        let message =
            "this server has no record of that reply; look at the session before you send it again";
        self.once(id, async move { Err(Failure::new(FailureKind::NotFound, message).into()) }).await
    }

    fn find_or_start(
        &self,
        id: String,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Outcome {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, outcome)) = kept.iter().find(|(known, _)| *known == id) {
            return outcome.clone();
        }
        let (tell, outcome) = watch::channel(None);
        Task::spawn(async move { drop(tell.send(Some(work.await.map(|reply| reply.0)))) }).detach();
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((id, outcome.clone()));
        outcome
    }
}
