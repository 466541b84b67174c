//! The one route that needs no token: a device trades a pairing code for its own.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use holdfast_devices::{Paired, PairingRequest};
use jiff::Timestamp;
use serde_json::json;

use super::calls::{Body, Reply};
use crate::web::access::Access;
use crate::web::error::ApiError;
use crate::web::guard::bearer;

/// Counted over all callers, since behind a proxy they have one address.
const MAX_WRONG_CODES: usize = 5;
const WRONG_CODE_WINDOW: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: usize = 1024;

struct Pairing {
    access: Access,
    wrong_at: Mutex<Vec<Instant>>,
}

pub fn routes(access: Access) -> Router {
    Router::new()
        .route("/pair", post(pair))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(Pairing { access, wrong_at: Mutex::default() }))
}

async fn pair(
    State(pairing): State<Arc<Pairing>>,
    headers: HeaderMap,
    body: Body<PairingRequest>,
) -> Reply {
    let request = body?.0;
    let mut wrong_at = pairing.wrong_at.lock().unwrap_or_else(PoisonError::into_inner);
    wrong_at.retain(|at| at.elapsed() < WRONG_CODE_WINDOW);
    if wrong_at.len() >= MAX_WRONG_CODES {
        let message = "too many wrong pairing codes were tried; wait a minute";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message));
    }
    match pairing.access.devices.pair(request, bearer(&headers), Timestamp::now())? {
        Paired::As(browser) => {
            Ok(Json(json!({"id": browser.id, "name": browser.name, "token": browser.token})))
        }
        Paired::NameIsTaken { namesakes, free_name } => {
            Ok(Json(json!({"namesakes": namesakes, "free_name": free_name})))
        }
        Paired::WrongCode => {
            wrong_at.push(Instant::now());
            let message = "this pairing code is wrong, used or expired; make a new one";
            Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
        }
    }
}
