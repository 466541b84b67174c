//! A browser turns pushes on and off, and says when it has the board in view. The publisher sends them.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use holdfast_devices::{Browser, Subscription};
use holdfast_protocol::{Failure, FailureKind};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Body, Reply, Shared};
use crate::web::guard::bearer;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/push", get(show))
        .route("/push/on", post(turn_on))
        .route("/push/off", post(turn_off))
        .route("/push/in-view", post(set_in_view))
}

fn caller(api: &Api, headers: &HeaderMap) -> Result<Browser, Failure> {
    let not_paired = || Failure::new(FailureKind::Refused, "this browser is not paired");
    api.access.devices.holder_of(bearer(headers)).ok_or_else(not_paired)
}

async fn show(State(api): Shared, headers: HeaderMap) -> Reply {
    let (devices, browser) = (&api.access.devices, caller(&api, &headers).ok());
    let subscription = browser.as_ref().and_then(|browser| devices.subscription(&browser.id));
    Ok(Json(json!({
        "key": devices.push_key()?.public(),
        "device": browser.map(|browser| browser.name),
        "endpoint": subscription.map(|subscription| subscription.endpoint),
    })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TurningOn {
    subscription: Subscription,
    name: Option<String>,
}

async fn turn_on(State(api): Shared, headers: HeaderMap, body: Body<TurningOn>) -> Reply {
    let TurningOn { subscription, name } = body?.0;
    let (devices, now) = (&api.access.devices, Timestamp::now());
    if api.access.is_shared(bearer(&headers)) {
        let browser = devices.subscribe_unpaired(name.as_deref(), &subscription, now)?;
        return Ok(Json(json!({"device": browser.name, "token": browser.token})));
    }
    let browser = caller(&api, &headers)?;
    devices.subscribe(&browser.id, &subscription)?;
    Ok(Json(json!({"device": browser.name})))
}

async fn turn_off(State(api): Shared, headers: HeaderMap) -> Reply {
    let browser = caller(&api, &headers)?;
    api.access.devices.unsubscribe(&browser.id)?;
    Ok(Json(json!({"device": browser.name})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Viewing {
    page: String,
    visible: bool,
}

async fn set_in_view(State(api): Shared, headers: HeaderMap, body: Body<Viewing>) -> Reply {
    let (Viewing { page, visible }, browser) = (body?.0, caller(&api, &headers)?);
    let devices = &api.access.devices;
    devices.set_in_view(&browser.id, page, visible, Timestamp::now())?;
    Ok(Json(json!({"subscribed": devices.subscription(&browser.id).is_some()})))
}
