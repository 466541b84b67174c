//! What became of recent requests, for a page that did not hear. Any POST with a body of JSON may
//! carry a `receipt`. It is then carried out once, and to its end, even if its caller leaves.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use holdfast_protocol::session::short_hash;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_runtime::task::Task;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::watch;

use super::calls::{Parameters, usage};
use crate::web::error::ApiError;

/// Far more than are sent while a page reloads.
const MAX_KEPT: usize = 256;
const MAX_ID_BYTES: usize = 128;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

type Outcome = watch::Receiver<Option<(StatusCode, Bytes)>>;

struct Receipt {
    id: String,
    /// A hash of its request. There is none if it was asked for before any request came.
    request: Option<String>,
    made_at: Timestamp,
    outcome: Outcome,
}

struct Kept {
    newest_first: VecDeque<Receipt>,
    /// Every receipt that has come since then is here.
    complete_since: Timestamp,
}

#[derive(Clone)]
pub struct Receipts(Arc<Mutex<Kept>>);

impl Receipts {
    pub fn new() -> Receipts {
        let kept = Kept { newest_first: VecDeque::new(), complete_since: Timestamp::now() };
        Receipts(Arc::new(Mutex::new(kept)))
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The response under `id`. If there is none yet, `work` makes it.
    async fn once(
        &self,
        id: String,
        request: Option<String>,
        work: impl Future<Output = Response> + Send + 'static,
    ) -> Result<Response, ApiError> {
        if id.len() > MAX_ID_BYTES {
            return Err(usage(format!("a receipt has at most {MAX_ID_BYTES} bytes")));
        }
        let mut outcome = self.find_or_start(id, request, work)?;
        let done = outcome.wait_for(Option::is_some).await.ok().and_then(|done| done.clone());
        let (status, body) = done.ok_or_else(|| Failure::failed("the request was cut off"))?;
        Ok((status, [(header::CONTENT_TYPE, JSON)], body).into_response())
    }

    fn find_or_start(
        &self,
        id: String,
        request: Option<String>,
        work: impl Future<Output = Response> + Send + 'static,
    ) -> Result<Outcome, ApiError> {
        let mut kept = self.lock();
        if let Some(known) = kept.newest_first.iter().find(|known| known.id == id) {
            return match known.request.as_ref().zip(request) {
                Some((own, new)) if *own != new => Err(usage("that receipt is another request's")),
                _ => Ok(known.outcome.clone()),
            };
        }
        let (tell, outcome) = watch::channel(None);
        Task::spawn(async move {
            let (head, body) = work.await.into_parts();
            // The body is a handler's own JSON, which is already in memory.
            if let Ok(body) = axum::body::to_bytes(body, usize::MAX).await {
                tell.send_replace(Some((head.status, body)));
            }
        })
        .detach();
        if let Some(oldest) = kept.newest_first.remove(MAX_KEPT - 1) {
            kept.complete_since = oldest.made_at;
        }
        let receipt = Receipt { id, request, made_at: Timestamp::now(), outcome: outcome.clone() };
        kept.newest_first.push_front(receipt);
        Ok(outcome)
    }
}

/// Takes the `receipt` out of a request's body, so that no handler need know of it.
pub async fn keep(
    State(receipts): State<Receipts>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let kind = request.headers().get(header::CONTENT_TYPE);
    let is_json = kind.is_some_and(|kind| kind.as_bytes().starts_with(JSON.as_bytes()));
    // A response is kept whole, and only a GET's can be a stream.
    if request.method() != Method::POST || !is_json {
        return Ok(next.run(request).await);
    }
    let (head, body) = request.into_parts();
    let bytes = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await?;
    let mut fields: Map<String, Value> = serde_json::from_slice(&bytes).unwrap_or_default();
    let receipt = fields.remove("receipt");
    let body = if receipt.is_some() { Value::Object(fields).to_string().into() } else { bytes };
    let hash = short_hash(&format!("{} {}", head.uri, String::from_utf8_lossy(&body)));
    let work = next.run(Request::from_parts(head, Body::from(body)));
    match receipt {
        None | Some(Value::Null) => Ok(work.await),
        Some(Value::String(id)) => receipts.once(id, Some(hash), work).await,
        Some(_) => Err(usage("`receipt` has the wrong kind of value")),
    }
}

#[derive(Deserialize)]
pub struct Asking {
    /// When the request was sent, or any time before.
    sent: Option<Timestamp>,
}

/// The response to a receipt's request. One that has not arrived by now is refused if it still does.
pub async fn ask(
    State(receipts): State<Receipts>,
    Path(id): Path<String>,
    parameters: Parameters<Asking>,
) -> Result<Response, ApiError> {
    let Query(Asking { sent }) = parameters?;
    let failure = if sent.is_some_and(|sent| sent > receipts.lock().complete_since) {
        Failure::new(FailureKind::Refused, "the request never arrived, so nothing was done")
    } else {
        let message = "this server has no record of that request; look before you try it again";
        Failure::new(FailureKind::NotFound, message)
    };
    receipts.once(id, None, async { ApiError::from(failure).into_response() }).await
}
