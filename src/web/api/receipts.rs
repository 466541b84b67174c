//! What became of recent requests, for a page that was reloaded before it heard.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use axum::Json;
use holdfast_protocol::session::short_hash;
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

struct Receipt {
    id: String,
    /// A hash of its request. There is none if it was asked for before any request came.
    request: Option<String>,
    outcome: Outcome,
}

#[derive(Default)]
pub struct Receipts(Mutex<VecDeque<Receipt>>);

impl Receipts {
    /// The outcome under `id`. If there is none yet, `work` makes it, and goes on if the caller leaves.
    async fn once(
        &self,
        id: String,
        request: Option<String>,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Reply {
        if id.len() > MAX_ID_BYTES {
            return Err(usage(format!("a receipt has at most {MAX_ID_BYTES} bytes")));
        }
        let mut outcome = self.find_or_start(id, request, work)?;
        let done = outcome.wait_for(Option::is_some).await.ok().and_then(|done| done.clone());
        done.unwrap_or_else(|| Err(Failure::failed("sending was cut off").into())).map(Json)
    }

    /// The same for a request that has a receipt. One that has none is simply carried out.
    pub async fn once_if_named(
        &self,
        id: Option<String>,
        request: String,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Reply {
        match id {
            Some(id) => self.once(id, Some(short_hash(&request)), work).await,
            None => work.await,
        }
    }

    /// The same outcome. A reply that has not arrived by now is refused if it still does.
    pub async fn ask(&self, id: String) -> Reply {
        let message =
            "this server has no record of that reply; look at the session before you send it again";
        self.once(id, None, async move { Err(Failure::new(FailureKind::NotFound, message).into()) })
            .await
    }

    fn find_or_start(
        &self,
        id: String,
        request: Option<String>,
        work: impl Future<Output = Reply> + Send + 'static,
    ) -> Result<Outcome, ApiError> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.iter().find(|known| known.id == id) {
            let is_another =
                known.request.as_ref().zip(request).is_some_and(|(own, new)| *own != new);
            return if is_another {
                Err(usage("that receipt is another request's"))
            } else {
                Ok(known.outcome.clone())
            };
        }
        let (tell, outcome) = watch::channel(None);
        Task::spawn(async move { drop(tell.send(Some(work.await.map(|reply| reply.0)))) }).detach();
        kept.truncate(MAX_KEPT - 1);
        kept.push_front(Receipt { id, request, outcome: outcome.clone() });
        Ok(outcome)
    }
}
