//! The handlers for pictures.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdfast_protocol::Failure;
use holdfast_protocol::image::{Image, MAX_IMAGE_BYTES};
use holdfast_protocol::operations::{ReadPicture, StorePicture};
use holdfast_protocol::session::SessionId;
use serde::Deserialize;
use serde_json::json;

use super::calls::{Api, Parameters, Reply, Shared};
use crate::client::service::Service;
use crate::web::error::ApiError;

pub fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/pictures", post(store).layer(DefaultBodyLimit::max(MAX_IMAGE_BYTES)))
        .route("/pictures/{id}", get(show))
}

async fn store(State(api): Shared, body: Result<Bytes, BytesRejection>) -> Reply {
    let bytes = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!("a picture has at most {} MiB", MAX_IMAGE_BYTES >> 20);
            ApiError::new(status, "usage", message)
        }
        _ => rejection.into(),
    })?;
    let image = Image::uploaded(bytes.into());
    api.call(move |service| Ok(json!({"id": service.run_on(None, StorePicture { image })?}))).await
}

#[derive(Deserialize)]
struct Showing {
    /// The id of the session that was sent it, which may be on another machine.
    session: Option<SessionId>,
}

async fn show(
    State(api): Shared,
    Path(id): Path<String>,
    parameters: Parameters<Showing>,
) -> Result<impl IntoResponse, ApiError> {
    let session = parameters?.0.session.unwrap_or_default();
    let read =
        api.call(move |service| Ok(service.run_on(session.machine(), ReadPicture { id })?.into()));
    let image = decoded(read.await?.as_str().unwrap_or_default())?;
    // The type is taken from the bytes, whatever the uploader or another machine has claimed.
    Ok(([(header::CONTENT_TYPE, format!("image/{}", image.format()?))], image.bytes))
}

fn decoded(base64: &str) -> Result<Image, Failure> {
    BASE64_STANDARD.decode(base64).map(Image::uploaded).map_err(Failure::failed)
}

/// The uploaded pictures with these ids. A prompt carries their bytes, since it may go to another machine.
pub fn read(service: &Service, ids: Vec<String>) -> anyhow::Result<Vec<Image>> {
    let mut images = Vec::new();
    for id in ids {
        images.push(decoded(&service.run_on(None, ReadPicture { id })?)?);
        Image::check_all(&images)?;
    }
    Ok(images)
}
