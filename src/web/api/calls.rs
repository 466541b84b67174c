//! What every handler has: the service, and a limited number of threads to call it on.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::routing::{MethodRouter, post};
use holdfast_protocol::{Failure, FailureKind};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::client::service::Service;
use crate::client::steering::{self, Worded};
use crate::client::typing::Caller;
use crate::web::access::Access;
use crate::web::error::ApiError;
use crate::web::live::Live;
use crate::web::notices;

/// Each holds a thread. One more is refused and not queued, lest it be typed long afterwards.
const MAX_CALLS: usize = 16;

pub struct Api {
    pub service: Service,
    pub live: Arc<Live>,
    pub access: Access,
    calls: Arc<Semaphore>,
}

pub type Shared = State<Arc<Api>>;
pub type Body<T> = Result<Json<T>, JsonRejection>;
pub type Parameters<T> = Result<Query<T>, QueryRejection>;
pub type Reply = Result<Json<Value>, ApiError>;
/// Boxed, so that the code that runs it is compiled once, and not for each route.
type Call = dyn FnOnce(&Service, Caller) -> anyhow::Result<Value> + Send;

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
        self.call_boxed(Box::new(call)).await
    }

    async fn call_boxed(&self, call: Box<Call>) -> Reply {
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
            call(&service, Caller { has_gone: &|| caller.strong_count() == 0, ..Caller::default() })
        });
        let mut reply = done.await.map_err(Failure::failed)??;
        notices::add(&mut reply);
        Ok(Json(reply))
    }

    /// Runs an operation on one session.
    pub async fn steer(&self, session: String, operation: impl Worded) -> Reply {
        self.call_for_caller(move |service, caller| {
            Ok(json!(steering::run(service, &session, operation, caller)?.confirmed()?))
        })
        .await
    }
}

/// The handler of an operation whose fields are the request's body.
pub async fn with_body<O: Worded>(
    State(api): Shared,
    Path(session): Path<String>,
    body: Body<Strict<O>>,
) -> Reply {
    api.steer(session, body?.0.0).await
}

/// The handler of an operation that has no fields.
pub fn without_body(operation: impl Worded + Sync) -> MethodRouter<Arc<Api>> {
    post(|State(api): Shared, Path(session): Path<String>| async move {
        api.steer(session, operation).await
    })
}

/// A body that has no field but those of `T`.
pub struct Strict<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Strict<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Strict<T>, D::Error> {
        let mut unknown = None;
        let value = serde_ignored::deserialize(from, |path| unknown = Some(path.to_string()))?;
        unknown.map_or(Ok(Strict(value)), |field| Err(serde::de::Error::unknown_field(&field, &[])))
    }
}

pub fn usage(message: impl ToString) -> ApiError {
    Failure::new(FailureKind::Usage, message.to_string()).into()
}
