//! What every handler has: the service, and a limited number of threads to call it on.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Query, State};
use holdfast_protocol::session::Session;
use holdfast_protocol::{Failure, FailureKind};
use holdfast_wire::publisher::{Action, Outcome};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::client::acting::Caller;
use crate::client::service::Service;
use crate::web::access::Access;
use crate::web::error::ApiError;
use crate::web::live::Live;

/// Each holds a thread. One more is refused and not queued, lest it be typed long afterwards.
const MAX_CALLS: usize = 16;

pub struct Api {
    service: Service,
    pub live: Arc<Live>,
    pub access: Access,
    calls: Arc<Semaphore>,
}

pub type Shared = State<Arc<Api>>;
pub type Body<T> = Result<Json<T>, JsonRejection>;
pub type Parameters<T> = Result<Query<T>, QueryRejection>;
pub type Reply = Result<Json<Value>, ApiError>;

impl Api {
    pub fn new(service: Service, live: Arc<Live>, access: Access) -> Api {
        Api { service, live, access, calls: Semaphore::new(MAX_CALLS).into() }
    }

    /// Runs a blocking call to the service.
    pub async fn call(
        &self,
        call: impl FnOnce(&Service) -> anyhow::Result<Value> + Send + 'static,
    ) -> Reply {
        self.call_for_caller(|service, _| call(service)).await
    }

    /// The same, for a call that must know when the browser has hung up.
    pub async fn call_for_caller(
        &self,
        call: impl FnOnce(&Service, Caller) -> anyhow::Result<Value> + Send + 'static,
    ) -> Reply {
        // A call would start the service, and an open page must not undo `service stop`.
        self.live.read(|_| ())?;
        let place = Arc::clone(&self.calls)
            .try_acquire_owned()
            .map_err(|_| ApiError::unavailable("too many requests are under way; try again"))?;
        let service = self.service.clone();
        // The server drops this future, and `waiting` with it, when the connection closes.
        let waiting = Arc::new(());
        let caller = Arc::downgrade(&waiting);
        let done = tokio::task::spawn_blocking(move || {
            let _place = place;
            call(&service, Caller { deadline: None, has_gone: &|| caller.strong_count() == 0 })
        });
        Ok(Json(done.await.map_err(Failure::failed)??))
    }

    pub async fn act(&self, session: String, action: Action) -> Reply {
        self.call(move |service| {
            let (row, outcome) = service.act(&session, action)?;
            reply(&row, outcome)
        })
        .await
    }
}

pub fn reply(row: &Session, outcome: Outcome) -> anyhow::Result<Value> {
    let mut reply = match outcome {
        Outcome::Done => json!({}),
        Outcome::Text { text } => json!({"text": text}),
        Outcome::Recorded { pr, durable } => json!({"pr": pr, "durable": durable}),
        Outcome::Dismissed { item, durable } => json!({"item": item, "durable": durable}),
        _ => return Err(Failure::unexpected_reply().into()),
    };
    reply["session"] = json!(row.id);
    Ok(reply)
}

pub fn usage(message: impl ToString) -> ApiError {
    Failure::new(FailureKind::Usage, message.to_string()).into()
}
